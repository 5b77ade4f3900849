import { bidirectional, Synchronisable, sync, t, toClient } from "synchronisable";
import { describe, expect, test } from "vitest";
import { Actor, actorWith, boom, classes, duo, history, hooked } from "../../support/actors.js";
import { framesTo, play } from "../../support/game.js";

/** Three ticks each way. */
const delay = 100;

/** Alice owns a dial whose writes go through `validate`. */
function validated(validate, options = {}) {
  class Dial extends Synchronisable {
    @sync(bidirectional, t.int(), { validate }) level = 0;
    @sync(bidirectional) other = 0;
  }
  return duo({ classes: { Dial }, delay, ...options });
}

describe("an owner's writes", () => {
  test("older values never pull the owner back, and then traffic stops", async () => {
    const { actor, alice, bob, mine, theirs, tick, settle } = await duo({ delay });
    for (let n = 1; n <= 20; n++) {
      if (n <= 10) mine.score = n;
      Object.assign(actor, { hp: n, name: `v${n}` });
      await tick();
      expect(mine.score).toBe(Math.min(n, 10));
    }
    await settle();
    expect(theirs.score).toBe(10);
    const frames = [framesTo(alice), framesTo(alice, "up"), framesTo(bob)];
    await tick(60);
    expect(frames).toEqual([[], [], []]);
  });

  test("an owner starts from the server's value, and construction sends nothing up", async () => {
    const { world, join, settle } = play({ classes });
    const seen = [];
    const options = hooked({ create: ({ score, jump }) => seen.push([score, jump]) });
    const alice = await join(options);
    const writes = framesTo(alice, "up");
    const actor = world.spawn(actorWith({ score: 70, jump: true }), { owner: alice.peer });
    await settle();
    await join(options);
    expect(seen).toEqual([
      [70, true],
      [70, false],
    ]);
    expect([actor.score, writes]).toEqual([70, []]);
  });

  test("a write inside create() counts", async () => {
    const { world, join, settle } = play({ classes, delay });
    const alice = await join(hooked({ create: (actor) => actor.score++ }));
    const actor = world.spawn(actorWith({ score: 70 }), { owner: alice.peer });
    await settle();
    expect(actor.score).toBe(71);
  });

  test("a toServer flag that the server clears is seen each time, and by no other client", async () => {
    const { world, join, actor, bob, mine, theirs, settle } = await duo({ delay });
    const frames = framesTo(bob);
    let jumps = 0;
    const stop = world.on("tick", () => {
      if (actor.jump) jumps++;
      actor.jump = false;
    });
    for (let i = 0; i < 3; i++) {
      mine.jump = true;
      await settle();
    }
    expect([jumps, mine.jump]).toEqual([3, false]);
    stop();
    mine.jump = true;
    await settle();
    const carol = await join();
    expect([theirs.jump, carol.see(actor).jump, frames]).toEqual([false, false, []]);
  });

  test("a local value that rounds to the server's is left alone", async () => {
    class Slider extends Synchronisable {
      @sync(bidirectional, t.fixed(0.5)) at = 0;
      @sync(toClient) beat = 0;
    }
    const { actor, alice, mine, theirs, settle } = await duo({ classes: { Slider } });
    mine.at = 1.1;
    await settle();
    const writes = framesTo(alice, "up");
    mine.at += 0.1;
    actor.beat++;
    await settle();
    expect([mine.at, actor.at, theirs.at, writes]).toEqual([1.1 + 0.1, 1, 1, []]);
  });

  test("flush() sends at once, and the server applies writes and joins in arrival order at the next tick", async () => {
    const { world, clock, dial, actor, alice, mine, tick } = await duo();
    const log = [];
    world.on("join", () => log.push(`join ${actor.score}`));
    world.on("tick", () => log.push(`tick ${actor.score}`));
    mine.score++;
    alice.client.flush();
    await dial();
    clock.advance(0);
    mine.score++;
    alice.client.flush();
    clock.advance(0);
    expect(actor.score).toBe(0);
    await tick();
    expect(log).toEqual(["join 1", "tick 2"]);
  });

  test("what a client wrote just before closing still counts", async () => {
    const { world, actor, alice, mine, settle } = await duo({ delay });
    const scores = [];
    world.on("leave", () => scores.push(actor.score));
    mine.score = 9;
    alice.client.close();
    await settle();
    expect(scores).toEqual([9]);
  });

  test("a struct is written whole, so concurrent edits do not merge", async () => {
    const { actor, alice, mine, settle } = await duo({ delay });
    const aim = actor.aim;
    mine.aim.x++;
    await settle();
    mine.aim.x++;
    alice.client.flush();
    actor.aim.y++;
    await settle();
    expect(mine.aim).toEqual({ x: 1, y: 1 });
    expect(actor.aim).toBe(aim);
  });

  test.each([
    ["the wrong kind", { score: "high" }, "wrong-type: Actor.score"],
    ["over the length limit", { name: "x".repeat(5000) }, "too-long: Actor.name"],
  ])("a value of %s is reported and undone, and the client stays", async (_, bad, error) => {
    const { actor, mine, settle, takeErrors } = await duo();
    Object.assign(mine, bad, { jump: true });
    await settle();
    for (const side of [actor, mine]) expect(side).toMatchObject({ score: 0, name: "", jump: true });
    expect(takeErrors()).toEqual([expect.stringContaining(error)]);
  });
});

describe("overrides", () => {
  const now = ({ actor }) => Object.assign(actor, { score: 500 });
  const inTick = (game) => {
    const stop = game.world.on("tick", () => {
      now(game);
      stop();
    });
  };
  test.each([
    ["in a tick handler", {}, inTick],
    ["from a timer", {}, (game) => game.clock.after(10, () => now(game))],
    ["at a lower sendRate", { sendRate: 5 }, inTick],
    ["asleep", { asleep: true }, now],
  ])("writes in flight are dropped and the next is stored: %s", async (_, { asleep, ...options }, change) => {
    const game = await duo({ delay: 200, ...options });
    const { world, actor, alice, bob, mine, theirs, tick, settle } = game;
    if (asleep) {
      world.sleep(actor);
      await settle();
    }
    const seen = history(bob, theirs, "score");
    for (const score of [11, 12, 13]) {
      mine.score = score;
      alice.client.flush();
      await tick();
    }
    mine.name = "kept";
    change(game);
    await settle();
    expect([actor.score, mine.score, actor.name]).toEqual([500, 500, "kept"]);
    mine.score++;
    await settle();
    expect(seen).toEqual([500, 501]);
  });

  test("a write made on seeing the override is stored", async () => {
    const { actor, alice, mine, settle } = await duo({ delay });
    alice.client.watch(mine, "score", (score) => score === 500 && mine.score++);
    actor.score = 500;
    await settle();
    expect(actor.score).toBe(501);
  });

  test.each([
    [null, { score: 5, name: "Al" }],
    [["score"], { score: 0, name: "Al" }],
    [[], { score: 0, name: "" }],
  ])("assigning the present value is invisible, unless override() forces it: %j", async (fields, expected) => {
    const { world, actor, alice, mine, settle } = await duo({ delay });
    Object.assign(mine, { score: 5, name: "Al" });
    alice.client.flush();
    actor.score = 0;
    if (fields) world.override(actor, ...fields);
    await settle();
    expect(mine).toMatchObject(expected);
  });

  test("two seconds of dropped writes are reported once, with advice", async () => {
    const { actor, mine, tick, takeErrors } = await duo({ delay });
    const fight = async (ticks) => {
      for (let i = 0; i < ticks; i++) {
        actor.score++;
        mine.score--;
        await tick();
      }
    };
    await fight(50);
    expect(takeErrors()).toEqual([]);
    await fight(150);
    expect(takeErrors()).toEqual([expect.stringMatching(/^writes-dropped: .*Actor.score.*wish/)]);
  });
});

describe("validate", () => {
  test("it gets the write, the present value, the object and the peer, and its result is stored", async () => {
    const calls = [];
    const { actor, alice, mine, settle } = await validated((...values) => calls.push(values) && 10);
    mine.level = 11;
    await settle();
    expect(calls).toEqual([[11, 0, actor, alice.peer]]);
    expect([actor.level, mine.level]).toEqual([10, 10]);
  });

  test("a clamped write drops no later one, and its answer does not pull the owner back", async () => {
    const { actor, alice, mine, tick, settle } = await validated((next) => Math.min(next, 10));
    mine.level = 11;
    await tick();
    mine.level = 0;
    const seen = history(alice, mine, "level");
    await settle();
    expect([actor.level, mine.level, seen]).toEqual([0, 0, []]);
  });

  test.each([
    ["returning previous", (_, previous) => previous, []],
    ["returning the wrong kind", () => "ten", [/^wrong-type: .*Dial.level/]],
    ["returning nothing", () => {}, [/^wrong-type: .*Dial.level/]],
    ["being async", async () => boom(), [/^wrong-type: .*Dial.level/]],
    ["throwing", boom, [/^callback-failed: .*Dial.level.*boom/]],
  ])("%s refuses that write alone, and the owner is corrected", async (_, validate, errors) => {
    const { actor, mine, settle, takeErrors } = await validated(validate);
    Object.assign(mine, { level: 11, other: 1 });
    await settle();
    for (const side of [actor, mine]) expect(side).toMatchObject({ level: 0, other: 1 });
    expect(takeErrors()).toEqual(errors.map((error) => expect.stringMatching(error)));
  });

  test("override() inside it drops the writes behind", async () => {
    const { actor, mine, tick, settle } = await validated((next, previous, dial) => {
      if (next > 10) dial.world.override(dial);
      return next > 10 ? previous : next;
    });
    for (const level of [1, 11, 2]) {
      mine.level = level;
      await tick();
    }
    await settle();
    expect([actor.level, mine.level]).toEqual([1, 1]);
  });

  test.each([
    ["despawns the object", (dial) => dial.world.despawn(dial)],
    ["takes the object away", (dial) => dial.world.setOwner(dial, null)],
    ["closes the peer", (_, peer) => peer.close()],
  ])("nothing is stored when it %s", async (_, act) => {
    const { actor, mine, settle } = await validated((next, _, dial, peer) => act(dial, peer) ?? next);
    Object.assign(mine, { level: 1, other: 1 });
    await settle();
    expect(actor).toMatchObject({ level: 0, other: 0 });
  });
});

describe("writes without the right", () => {
  test.each([
    ["mine", "hp", (copy) => copy.hp--],
    ["mine", "spot", (copy) => copy.spot.x++],
    ["mine", "bag", (copy) => copy.bag.push(1)],
    ["theirs", "score", (copy) => copy.score++],
    ["theirs", "secret", (copy) => copy.secret++],
    ["theirs", "jump", (copy) => Object.assign(copy, { jump: true })],
  ])("%s.%s gets the server's value back, and one report", async (whose, field, edit) => {
    const game = await duo();
    for (let i = 0; i < 2; i++) {
      edit(game[whose]);
      await game.settle();
    }
    expect(game[whose][field]).toEqual(new Actor()[field]);
    expect(game.takeErrors()).toEqual([expect.stringContaining(`not-writable: Actor.${field}`)]);
  });

  test("a stray value is not the base of the next change", async () => {
    const { actor, theirs, tick, takeErrors } = await duo();
    for (let i = 0; i < 5; i++) {
      actor.x++;
      await tick();
    }
    theirs.x = 1000;
    actor.x++;
    await tick();
    expect(theirs.x).toBe(6);
    takeErrors();
  });

  test("the check takes a few seconds, not one tick, to get round 10,000 objects", async () => {
    class Mover extends Synchronisable {
      @sync() hp = 100;
      @sync() x = 0;
      @sync() y = 0;
      @sync() name = "";
    }
    const { world, join, tick, takeErrors } = play({ classes: { Mover } });
    for (let i = 0; i < 10_000; i++) world.spawn(new Mover());
    const copies = [...(await join()).client.all(Mover)];
    const stray = () => copies.filter(({ hp }) => hp === 0).length;
    for (const copy of copies) copy.hp = 0;
    await tick();
    expect(stray()).toBeGreaterThan(9000);
    await tick(4 * 30);
    expect([stray(), takeErrors().length]).toEqual([0, 1]);
  });
});
