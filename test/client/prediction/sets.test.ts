import { describe, expect, test } from "vitest";
import { grid, Motion, predicted, predictedSet, Synchronisable, sync, t, toClient, World } from "../../../src/index.js";
import { memoryStorage } from "../../../src/storage/index.js";
import { failure, framesTo, play, sizeOf } from "../../support/game.js";
import { classes, Gem, LINK, Puck, playRink, rink, Shot, Skater } from "../../support/rink.js";
import { savedGame } from "../../support/saved-game.js";
import { mixed } from "../../support/versions.js";

describe("a predicted set", () => {
  test.each([30, 15, 10, 5])(
    "one player pushing a puck is never corrected or replayed, at %i sends a second",
    async (sendRate) => {
      for (const seed of [1, 2, 3]) {
        const { world, skater, tick, settle } = playRink({ sendRate, seed });
        const puck = world.spawn(new Puck());
        const ada = await skater();
        for (let i = 0; i < 300; i++) {
          ada.keys.move = [1, 1, 0.5, -1, 1, 0][Math.floor(i / 7) % 6];
          await tick();
        }
        expect(puck.x).toBeGreaterThan(300);
        expect(ada.since("frames")).toBeGreaterThan(9 * sendRate);
        expect([ada.since("corrections"), ada.since("replays"), ada.since("lateInputs")]).toEqual([0, 0, 0]);
        await settle();
      }
    },
  );

  test("the puck moves on the player's screen before it does on the server", async () => {
    const { world, skater, tick } = playRink();
    const puck = world.spawn(Object.assign(new Puck(), { x: 12 }));
    const ada = await skater();
    ada.keys.move = 1;
    await tick(3);
    expect([ada.motion.display(ada.see(puck)).x > 12, puck.x]).toEqual([true, 12]);
  });

  test("two players on keys: at most one correction for each change of the other's input", async () => {
    for (const seed of [1, 2, 3]) {
      const { world, skater, tick, settle } = playRink({ seed });
      world.spawn(new Puck());
      const bob = await skater(80);
      const ada = await skater();
      for (let change = 0; change < 20; change++) {
        bob.keys.move = change % 2 ? 1 : -1;
        for (let i = 0; i < 17; i++) {
          ada.keys.move = (change + i) % 9 < 5 ? 1 : -1;
          await tick();
        }
      }
      expect(ada.since("corrections")).toBeGreaterThan(15);
      expect(ada.since("corrections")).toBeLessThanOrEqual(20);
      await settle();
    }
  });

  test("a 200 ms stall upward corrects nothing with a key held, and leaves no lag", async () => {
    const { skater, tick } = playRink();
    const ada = await skater();
    const ticksToTurn = async () => {
      ada.keys.move *= -1;
      let ticks = 0;
      for (let last = ada.actual.x; ticks++ < 60; last = ada.actual.x) {
        await tick();
        if (Math.sign(ada.actual.x - last) === ada.keys.move) break;
      }
      return ticks;
    };
    ada.keys.move = 1;
    await tick(20);
    const before = await ticksToTurn();
    await tick(20);
    ada.network.stall("up");
    await tick(6);
    ada.network.unstall();
    await tick(6);
    expect(ada.since("lateInputs")).toBeGreaterThan(2);
    expect(await ticksToTurn()).toBeLessThanOrEqual(before + 1);
    await tick(20);
    expect(ada.since("corrections")).toBe(0);
  });

  test("presses in a stall each run once, with their effects and calls", async () => {
    const { skater, tick, settle } = playRink();
    const bob = await skater(500);
    const ada = await skater();
    ada.network.stall("up");
    ada.keys.presses = 2;
    await tick(6);
    ada.network.unstall();
    for (let i = 0; i < 20; i++) {
      await tick();
      expect(ada.mine.shots).toBe(2);
    }
    await settle();
    expect(ada.actual).toMatchObject({ shots: 2, effects: 2 });
    expect(ada.mine).toMatchObject({ shots: 2, effects: 2, bangs: 2 });
    expect(bob.see(ada.actual)).toMatchObject({ shots: 2, effects: 0, bangs: 2 });
  });

  test("without inputs the server repeats the last for 250 ms, and then uses the idle one", async () => {
    const { skater, tick } = playRink({ jitter: 0 });
    const ada = await skater();
    ada.keys.move = 1;
    await tick(20);
    const shown = ada.mine.x;
    ada.network.stall("up");
    const { steps } = ada.actual;
    await tick(40);
    // Two inputs were still on their way.
    expect(ada.actual.x - shown).toBeCloseTo((7 - 2) * 3);
    expect(ada.actual.steps - steps).toBe(40);
  });

  test("a client whose clock runs fast, or that floods, gets one step a tick", async () => {
    const { skater, tick, clock, takeErrors } = playRink();
    const ada = await skater();
    ada.keys.move = 1;
    const { session } = ada.client.connection;
    const { predictor } = ada.motion.current;
    const [{ steps, x }, started] = [{ ...ada.actual }, clock.now()];
    for (let i = 0; i < 60; i++) {
      for (let ahead = -3; ahead < 200; ahead += 5)
        predictor.sender.send(
          ada.client.connection.replica.objectOf(ada.mine),
          () => ({ move: 1, fire: true, aim: 0 }),
          session.outbox.seenTick + ahead,
        );
      await tick();
    }
    const ticks = Math.round(((clock.now() - started) * 30) / 1000);
    expect(ada.actual.steps - steps).toBe(ticks);
    expect(ada.actual.x - x).toBeLessThanOrEqual(3 * ticks);
    expect(ada.actual.shots).toBeLessThanOrEqual(ticks);
    takeErrors();
  });

  test("the input clock follows a link that gets slower, and one that gets quicker", async () => {
    const { skater, tick } = playRink();
    const ada = await skater();
    const lead = ada.motion.stats.ticksAhead;
    ada.network.delay = 400;
    await tick(120);
    const late = ada.since("lateInputs");
    await tick(60);
    expect(ada.since("lateInputs")).toBe(late);
    ada.network.delay = LINK.delay;
    await tick(150);
    expect(ada.motion.stats.ticksAhead).toBeLessThanOrEqual(lead + 2);
  });

  test("after a hitch of its own a client takes the missed ticks at once", async () => {
    const { world, skater, tick, clock } = playRink({ jitter: 0 });
    const ada = await skater();
    ada.keys.move = 1;
    await tick(10);
    const lead = ada.mine.steps - ada.actual.steps;
    for (let i = 0; i < 5; i++) {
      world.tick();
      clock.skip(1000 / 30);
    }
    await tick();
    expect(ada.mine.steps - ada.actual.steps).toBe(lead);
  });

  test("other players are sent neither presses nor secrets, and a held key costs them nothing", async () => {
    const { skater, tick } = playRink({ jitter: 0 });
    const ada = await skater();
    const bob = await skater(500);
    const bytes = async () => {
      const frames = framesTo(bob);
      for (let i = 0; i < 30; i++) {
        ada.keys.aim = aims ? i * 1e9 : 0;
        await tick();
      }
      return sizeOf(frames);
    };
    let aims = false;
    const plain = await bytes();
    aims = true;
    expect(await bytes()).toBeLessThanOrEqual(plain + 30);
  });

  test("two players take one gem: both see it at once, one keeps it, and the other is put right", async () => {
    const { world, skater, tick, settle } = playRink();
    const gem = world.spawn(Object.assign(new Gem(), { x: 100 }));
    const players = [await skater(91), await skater(109)];
    const seen = players.map(({ client, motion }) => {
      const log = [];
      client.each(Gem, () => () => log.push("each"));
      motion.each(Gem, () => () => log.push("motion"));
      return log;
    });
    players[0].keys.move = 1;
    players[1].keys.move = -1;
    await tick(3);
    expect(world.has(gem)).toBe(true);
    expect(players.map(({ mine, client }) => [mine.gems, client.all(Gem).size])).toEqual([
      [1, 0],
      [1, 0],
    ]);
    for (let i = 0; i < 20; i++) {
      await tick();
      for (const { mine } of players) expect(mine.gems).toBeLessThanOrEqual(1);
    }
    await settle();
    expect(players[0].mine.gems + players[1].mine.gems).toBe(1);
    expect(seen.map((log) => log.sort())).toEqual([
      ["each", "motion"],
      ["each", "motion"],
    ]);
  });

  test("a member that the server has kept comes back, as the same instance", async () => {
    const { world, skater, tick, settle } = playRink();
    const gem = world.spawn(Object.assign(new Gem(), { x: 10 }));
    const ada = await skater();
    const copy = ada.see(gem);
    const shown = new Set();
    ada.motion.each(Gem, (each) => shown.add(each) && (() => shown.delete(each)));
    ada.keys.move = 1;
    await tick(3);
    expect([ada.client.has(copy), shown.size]).toEqual([false, 0]);
    gem.x = -500;
    await tick(8);
    expect([ada.client.one(Gem), ...shown, ada.mine.gems]).toEqual([copy, copy, 0]);
    await settle();
  });

  test("a member that comes back is watched once", async () => {
    const { world, skater, tick } = playRink();
    const gem = world.spawn(Object.assign(new Gem(), { x: 10 }));
    const ada = await skater();
    const seen = [];
    ada.client.each(Gem, (each) => void ada.client.watch(each, "x", (x) => seen.push(x)));
    ada.keys.move = 1;
    await tick(3);
    gem.x = -500;
    await tick(8);
    seen.length = 0;
    gem.x = -600;
    await tick(8);
    expect(seen).toEqual([-600]);
  });

  test("when the last controlled member dies, the others never go back on the screen", async () => {
    const { world, skater, tick } = playRink();
    const ada = await skater();
    const shot = world.spawn(new Shot());
    await tick(10);
    world.despawn(ada.actual);
    for (let i = 0, last = 0; i < 40; i++) {
      const { x } = ada.motion.display(ada.see(shot));
      expect(x).toBeGreaterThan(last);
      last = x;
      await tick();
    }
    expect(ada.motion.display(ada.see(shot)).x).toBeLessThan(shot.x);
  });

  test("a value that a step spoils is reported by name, and gives way to the server's", async () => {
    const { skater, tick, takeErrors } = playRink();
    const ada = await skater();
    ada.mine.x = NaN;
    await tick(1);
    expect([ada.mine.x, ...takeErrors()]).toEqual([0, expect.stringMatching(/^wrong-type: Skater.x holds NaN/)]);
  });

  test("members neither sleep nor wait for a budget", async () => {
    const { world, skater, tick } = playRink({ limits: { bytesPerSecond: 300 } });
    const pucks = Array.from({ length: 20 }, (_, i) => world.spawn(Object.assign(new Puck(), { x: 30 + 25 * i })));
    for (const puck of pucks) world.sleep(puck);
    const ada = await skater();
    ada.keys.move = 1;
    await tick(120);
    expect([pucks[5].x > 160, ada.since("corrections")]).toEqual([true, 0]);
  });

  test("members come and go with the view", async () => {
    const { world, skater, tick, settle } = playRink({ interest: grid({ x: "x", y: "x", cell: 50 }) });
    const far = world.spawn(Object.assign(new Puck(), { x: 200 }));
    const ada = await skater();
    ada.peer.view = { follow: ada.actual, radius: 100 };
    ada.keys.move = 1;
    await tick(100);
    expect([far.x > 250, ada.since("corrections")]).toEqual([true, 0]);
    await settle();
  });

  test("the server can drive a member itself, and players predict that too", async () => {
    const { world, skater, tick, settle } = playRink();
    const bot = world.spawn(Object.assign(new Skater(), { x: 500 }));
    const stop = world.control(bot, () => ({ move: -1, fire: false, aim: 0 }));
    const ada = await skater();
    await tick(30);
    expect([ada.see(bot).x < bot.x, ada.since("corrections")]).toEqual([true, 0]);
    stop();
    const { x } = bot;
    await tick(5);
    expect(bot.x).toBe(x);
    await settle();
  });

  test("a handover drops the old owner's inputs, and prediction ends with the last control", async () => {
    const { world, skater, tick, settle } = playRink();
    const ada = await skater();
    Object.assign(ada.keys, { move: 1, presses: 1 });
    await tick(1);
    world.setOwner(ada.actual, null);
    await tick(20);
    expect([ada.actual.x, ada.mine.x, ada.client.all(Shot).size, ada.motion.stats.ticksAhead]).toEqual([0, 0, 0, 0]);
    world.setOwner(ada.actual, ada.peer);
    await tick(20);
    expect(ada.actual.x).toBeGreaterThan(0);
    ada.stop();
    await tick(30);
    expect([ada.mine.x, ada.motion.stats.ticksAhead]).toEqual([ada.actual.x, 0]);
    await settle();
  });

  test("control begins in a world that has been at rest for a long time", async () => {
    class Cart extends Synchronisable {
      @sync(toClient, t.int()) x = 0;
      @predicted(t.int()) roll(by) {
        this.x += by;
      }
    }
    const carts = predictedSet({ classes: [Cart] });
    const { world, join, tick, settle } = play({ classes: { Cart }, predict: carts, ...LINK });
    const { client, peer, see } = await join();
    const cart = world.spawn(new Cart(), { owner: peer });
    await tick(600);
    const motion = new Motion(client);
    motion.control(see(cart), () => 1);
    motion.predict(carts);
    await tick(1);
    expect(see(cart).x).toBeGreaterThan(0);
    await tick(200);
    expect(motion.stats).toMatchObject({ corrections: 0, lateInputs: 0 });
    await settle();
  });

  test("a tab that has slept in a world at rest takes control again", async () => {
    class Cart extends Synchronisable {
      @sync(toClient, t.int()) x = 0;
      @predicted(t.int()) roll(by) {
        this.x += by;
      }
    }
    const carts = predictedSet({ classes: [Cart] });
    const { world, join, tick } = play({ classes: { Cart }, predict: carts, ...LINK });
    const { client, peer, see } = await join();
    const cart = world.spawn(new Cart(), { owner: peer });
    await tick(10);
    const motion = new Motion(client);
    let by = 0;
    motion.predict(carts);
    motion.control(see(cart), () => by);
    await tick(30);
    const { timer } = motion.current.predictor.set;
    timer.stop();
    await tick(300);
    timer.start(0);
    by = 1;
    await tick(30);
    expect(cart.x).toBeGreaterThan(20);
  });

  test("control, and a shot in flight, outlast a restart of the server", async () => {
    const game = await savedGame(memoryStorage(), { classes, predict: rink, ...LINK });
    const { client, peer, see } = await game.join();
    const { objectID } = game.world.spawn(new Skater(), { owner: peer });
    await game.tick(10);
    const [motion, mine] = [new Motion(client), see({ objectID })];
    let presses = 1;
    motion.predict(rink);
    motion.control(mine, () => ({ move: 1, fire: presses-- > 0, aim: 0 }));
    await game.tick(15);
    const shot = client.one(Shot);
    await game.deploy();
    const { x } = game.world.get(objectID);
    await game.tick(45);
    expect([
      game.world.get(objectID).x > x + 30,
      client.has(mine),
      client.one(Shot) === shot,
      motion.stats.ticksAhead > 0,
    ]).toEqual([true, true, true, true]);
    await game.settle();
  });

  test("a page of another version predicts the set and its shots", async () => {
    class Added extends Synchronisable {
      @sync(toClient) x = 0;
    }
    const game = mixed({ classes: { ...classes, Added }, predict: rink, ...LINK }, { classes });
    const { client, peer, see } = await game.join();
    const skater = game.world.spawn(new Skater(), { owner: peer });
    await game.tick(10);
    const motion = new Motion(client);
    const shots = [];
    client.each(Shot, (shot) => void shots.push(shot));
    motion.predict(rink);
    motion.control(see(skater), () => ({ move: 1, fire: game.world.tickNumber === 60, aim: 0 }));
    await game.tick(70);
    expect([shots.length, shots[0].objectID > 0, skater.shots, motion.stats.corrections]).toEqual([1, true, 1, 0]);
    await game.settle();
  });

  test("control that begins with the first state is on time from its first input", async () => {
    const { world, join, tick } = playRink({ delay: 150, jitter: 0 });
    world.on("join", (peer) => world.spawn(new Skater(), { owner: peer }));
    const { client } = await join();
    const motion = new Motion(client);
    motion.predict(rink);
    motion.control(client.one(Skater), () => ({ move: Math.sin(world.tickNumber), fire: false, aim: 0 }));
    await tick(60);
    expect([motion.stats.frames > 30, motion.stats.lateInputs, motion.stats.corrections]).toEqual([true, 0, 0]);
  });

  test("seenBy gives a predicting peer's members as they are", async () => {
    const { world, skater, tick } = playRink({ rewindMs: 500 });
    const puck = world.spawn(new Puck());
    const ada = await skater();
    ada.keys.move = 1;
    await tick(20);
    expect(world.seenBy(ada.peer).display(puck)).toBe(puck);
  });
});

describe("mispredicted names the field and the likely cause", () => {
  async function errorsOf(step, { onTick = (_ball) => {}, audience = "everyone" } = {}) {
    class Ball extends Synchronisable {
      @sync(toClient, t.fixed(0.01), { smooth: "interpolate", audience: audience as "everyone" }) x = 0;
      spin = 0;
      @predicted(t.int()) push() {}
    }
    const set = predictedSet({ classes: [Ball], step: ([ball], { side }) => ball && step(ball, side) });
    const { world, join, tick, takeErrors } = play({ classes: { Ball }, predict: set, ...LINK });
    const { client, peer, see } = await join();
    const ball = world.spawn(new Ball(), { owner: peer });
    world.on("tick", () => onTick(ball));
    await tick(10);
    const motion = new Motion(client);
    motion.predict(set);
    motion.control(see(ball), () => 0);
    await tick(150);
    return takeErrors();
  }
  const once = (text) => [expect.stringMatching(text)];

  test("a member without @sync", async () => {
    expect(await errorsOf((ball) => (ball.x += ++ball.spin))).toEqual(
      once(/^mispredicted: Ball.x .* change Ball.spin, without @sync/),
    );
  });

  test("chance", async () => {
    expect(await errorsOf((ball) => (ball.x += Math.random()))).toEqual(once(/^mispredicted: Ball.x .*Math.random/));
  });

  test("movement in the tick event", async () => {
    expect(await errorsOf(() => {}, { onTick: (ball) => ball.x++ })).toEqual(
      once(/^mispredicted: Ball.x .* not in the tick event/),
    );
  });

  test("a step that differs on the server", async () => {
    expect(await errorsOf((ball, side) => (ball.x += side === "server" ? 1 : 2))).toEqual(
      once(/^mispredicted: Ball.x .* outside the steps/),
    );
  });

  test("a stepped field with an audience", async () => {
    expect(await errorsOf((ball) => ball.x++, { audience: "owner" })).toEqual(
      once(/^mispredicted: Ball.x .* has an audience/),
    );
  });

  test("an occasional change by the server is none", async () => {
    let ticks = 0;
    expect(
      await errorsOf((ball) => ball.x++, { onTick: (ball) => ++ticks % 20 || Object.assign(ball, { x: 0 }) }),
    ).toEqual([]);
  });
});

describe("mistakes with sets", () => {
  test("controlling a member without motion.predict is reported, and sends nothing", async () => {
    const { world, join, tick, takeErrors } = playRink();
    const { client, peer, see } = await join();
    const skater = world.spawn(new Skater(), { owner: peer });
    await tick(10);
    new Motion(client).control(see(skater), () => ({ move: 1, fire: false, aim: 0 }));
    await tick(10);
    expect([skater.x, ...takeErrors()]).toEqual([0, expect.stringMatching(/^bad-option: Skater .* motion.predict/)]);
  });

  test("a world without the client's set is reported", async () => {
    const { join, takeErrors } = playRink({ predict: undefined });
    new Motion((await join()).client).predict(rink);
    expect(takeErrors()).toEqual([
      expect.stringMatching(/^schema-mismatch: .*Gem, Puck, Shot, Skater here, and none on the server/),
    ]);
  });

  test("a class that is not listed, a deep press, an unknown secret and a wrong idle input are refused", () => {
    expect(() => new World({ classes: { Skater }, predict: rink })).toThrow(
      failure("unlisted-class", "Puck is in the predicted set"),
    );
    const worldWith = (input, options?) => () => {
      class Odd extends Synchronisable {
        @predicted(input, options) step() {}
      }
      return new World({ classes: { ...classes, Odd } });
    };
    expect(worldWith(t.struct({ keys: t.array(t.press()) }))).toThrow(
      failure("bad-option", "Odd.step() may be a t.press()"),
    );
    expect(worldWith(t.struct({ a: t.int() }), { secret: ["b"] })).toThrow(
      failure("bad-option", "secret of Odd.step()"),
    );
    expect(worldWith(t.struct({ a: t.int() }), { idle: { a: "no" } })).toThrow(
      failure("wrong-type", "idle input of Odd.step()"),
    );
  });
});
