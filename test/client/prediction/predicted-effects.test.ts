import { Motion, predicted, rpc, Synchronisable, sync, t, toClient, toServer } from "synchronisable";
import { expect, test } from "vitest";
import { failure, play } from "../../support/game.js";

async function controlled(Class, read, prepare = (_object) => {}) {
  const game = play({ classes: { Class }, delay: 100 });
  const [alice, bob] = [await game.join(), await game.join()];
  const object = new Class();
  prepare(object);
  game.world.spawn(object, { owner: alice.peer });
  await game.settle();
  const motion = new Motion(alice.client);
  const copy = alice.see(object);
  let ticks = 0;
  const stop = motion.control(copy, () => read(ticks++));
  const run = async (count) => {
    await game.tick(count);
    stop();
    await game.settle();
  };
  return { ...game, alice, bob, object, copy, motion, run };
}

class Gun extends Synchronisable {
  heard = [];
  @rpc(toClient) bang() {
    this.heard.push("bang");
  }
  @rpc(toServer) fire(caller?) {
    this.heard.push(`fire by ${caller?.id}`);
  }
  @predicted(t.enum(["both", "server", "client", "none"])) step(sides, { once, side }) {
    if (sides === "both" || sides === side) once(() => [this.bang(), this.fire()]);
  }
}

test.each([
  ["both", 1],
  ["server", 1],
  ["client", 0],
])("calls in an effect that runs on %s run once each", async (sides, others) => {
  const { bob, object, copy, run } = await controlled(Gun, (tick) => (tick === 3 ? sides : "none"));
  await run(20);
  expect([object.heard, copy.heard, bob.see(object).heard.length]).toEqual([["fire by 1"], ["bang"], others]);
});

test("a step rounds only what it changes, so small gains in a tick add up", async () => {
  const BOOTS = Object.freeze({ speed: 1.26 });
  class Hero extends Synchronisable {
    @sync(toClient, t.int()) hp = 0;
    @sync(toClient, t.struct({ mana: t.int(), steps: t.int() })) stats = { mana: 0, steps: 0 };
    @sync(toClient, t.array(t.int())) timers = [0, 0];
    @sync(toClient, t.struct({ speed: t.fixed(0.5) })) boots = BOOTS;
    @sync(toClient, t.fixed(0.01)) x = 0;
    @predicted(t.int()) step() {
      this.x += this.boots.speed;
      this.stats.steps++;
      this.timers[1]++;
    }
  }
  const { world, object, run } = await controlled(Hero, () => 0);
  let gained = 0;
  world.on("tick", (dt) => {
    gained += 5 * dt;
    object.hp += 5 * dt;
    object.stats.mana += 5 * dt;
    object.timers[0] += 5 * dt;
  });
  await run(60);
  for (const value of [object.hp, object.stats.mana, object.timers[0]]) expect(value).toBeCloseTo(gained);
  // The step reads what the owner has, which is the rounded speed.
  expect([object.x, object.boots === BOOTS]).toEqual([1.5 * object.stats.steps, true]);
});

test("a step goes on editing the instance that the game gave it, though that was off its step", async () => {
  class Ball extends Synchronisable {
    @sync(toClient, t.struct({ x: t.int() })) position = { x: 0 };
    @predicted(t.int()) step() {
      this.position.x++;
    }
  }
  const position = { x: 0.3 };
  const { object, run } = await controlled(
    Ball,
    () => 0,
    (ball) => Object.assign(ball, { position }),
  );
  await run(10);
  expect([object.position === position, position.x > 5, position.x % 1]).toEqual([true, true, 0]);
});

test("a step that reads a getter gets what the server's step gets", async () => {
  class Runner extends Synchronisable {
    @sync(toClient, t.int()) stamina = 3;
    secret = 0;
    pants = 0;
    @sync(toClient) get tired() {
      return this.stamina <= 0;
    }
    @sync(toClient) get cursed() {
      return this.secret > 0;
    }
    @predicted(t.int()) step(_, { once }) {
      if (this.tired || !this.cursed) return;
      this.stamina--;
      once(() => this.pants++);
    }
  }
  const { object, copy, run } = await controlled(
    Runner,
    () => 0,
    (runner) => runner.secret++,
  );
  await run(30);
  expect([object.pants, copy.pants, copy.tired]).toEqual([3, 3, true]);
});

class Dasher extends Synchronisable {
  @sync(toClient, t.fixed(0.01)) x = 0;
  cooldown = 0;
  @predicted(t.boolean()) step(dash) {
    this.x++;
    if (this.cooldown > 0) this.cooldown--;
    else if (dash) [this.x, this.cooldown] = [this.x + 50, 40];
  }
}

test.each([
  ["held", () => true],
  ["pressed every 1.5 s", (tick) => tick % 45 === 0],
])("a dash that is %s, whose cooldown lacks @sync, is reported by that name", async (_, read) => {
  const { run, takeErrors } = await controlled(Dasher, read);
  await run(200);
  expect(takeErrors()).toEqual([expect.stringMatching(/^mispredicted: .*Class.cooldown/)]);
});

test("a cooldown that is kept out of sight is reported too", async () => {
  class Sly extends Synchronisable {
    @sync(toClient, t.int()) x = 0;
    #cooldown = 0;
    @predicted(t.int()) step() {
      if (this.#cooldown++ % 40 === 0) this.x += 50;
    }
  }
  const { run, takeErrors } = await controlled(Sly, () => 0);
  await run(200);
  expect(takeErrors()).toContainEqual(expect.stringMatching(/^mispredicted: .*not synchronised/));
});

test("the server's knocks, and counters that only effects change, are no misprediction", async () => {
  class Runner extends Synchronisable {
    @sync(toClient, t.int()) x = 0;
    sounds = 0;
    @predicted(t.int()) step(_, { once }) {
      this.x++;
      once(() => this.sounds++);
    }
  }
  const { world, object, copy, run } = await controlled(Runner, () => 0);
  world.on("tick", () => world.tickNumber % 20 === 0 && object.x--);
  await run(300);
  expect(copy.sounds).toBe(object.sounds);
});

test("an input reader that is async is reported, and its rejection goes no further", async () => {
  const { run, takeErrors } = await controlled(Dasher, async () => JSON.parse(""));
  await run(5);
  expect(takeErrors()).toEqual([expect.stringMatching(/^wrong-type: The input of Class.step\(\) .*Promise/)]);
});

test("control refuses an object that everyone owns, or that has gone", async () => {
  const { world, object, copy, motion, tick, run } = await controlled(Gun, () => "none");
  world.setOwner(object, "everyone");
  await run(1);
  expect(() => motion.control(copy, () => "none")).toThrow(failure("no-owner", "everyone"));
  world.despawn(object);
  await tick(30);
  expect(() => motion.control(copy, () => "none")).toThrow(failure("not-spawned"));
});
