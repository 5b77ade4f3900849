import { bidirectional, decorate, Motion, predicted, Synchronisable, sync, t, toClient } from "synchronisable";
import { describe, expect, test } from "vitest";
import { failure, play } from "../../support/game.js";
import { patrol, Soldier, strides } from "../../support/soldiers.js";

class Rover extends Synchronisable {
  @sync(toClient, t.fixed(0.01), { smooth: "reckon-bezier", tolerance: 2 }) x = 0;
  @sync(toClient, t.float32()) fuel = 100;
  @sync(toClient, t.angle(8), { smooth: "interpolate" }) heading = 0;
  @sync(toClient, t.struct({ x: t.fixed(0.1), y: t.float32() })) velocity = { x: 0, y: 0 };
  @sync(toClient, t.array(t.struct({ at: t.fixed(0.1) }))) trail: { at: number }[] = [];
  @sync(toClient, t.map(t.int(), t.float32()), { audience: "owner" }) heat = new Map<number, number>();
  @sync(toClient) odometer = 0;
  onStep?: () => void;

  @predicted(t.fixed(0.1))
  drive(push: number, { dt, once }) {
    once(() => this.onStep?.());
    this.heading += push / 3;
    this.velocity.x += push * Math.cos(this.heading);
    this.velocity.y += this.velocity.x / 7;
    this.x += this.velocity.y * dt;
    this.fuel -= Math.abs(push) / 3;
    this.odometer += this.fuel / 7;
    for (const mark of this.trail) mark.at += 0.37;
    if (this.trail.push({ at: this.x }) > 3) this.trail.shift();
    const key = Math.round(push);
    if (!this.heat.delete(key + 1)) this.heat.set(key, (this.heat.get(key) ?? 0) + 0.1);
  }
}
const stateOf = ({ x, fuel, heading, velocity, trail, heat, odometer }: Rover) =>
  JSON.stringify([x, fuel, heading, velocity, trail, [...heat], odometer]);

describe("with nothing else acting on an object", () => {
  test.each([
    { delay: 0 },
    { delay: 75, jitter: 30 },
    { delay: 75, jitter: 200, sendRate: 10 },
    { delay: 400, jitter: 30, sendRate: 2 },
    { delay: 1200 },
    { delay: 40, jitter: 30, tickRate: 120, sendRate: 20 },
    { delay: 75, limits: { bytesPerSecond: 1500 } },
  ])("every input starts from the same state on both sides, with %j", async (options) => {
    const { world, join, tick, settle } = play({ classes: { Rover, Soldier }, ...options });
    const alice = await join();
    const rover = world.spawn(new Rover(), { owner: alice.peer });
    const crowd = Array.from({ length: 100 }, () => world.spawn(new Soldier()));
    await settle();
    world.on("tick", () => {
      for (const soldier of crowd) soldier.x = Math.sin(world.tickNumber * soldier.objectID) * 100;
    });
    const copy = alice.see(rover);
    const [here, there] = [[], []];
    copy.onStep = () => here.push(stateOf(copy));
    rover.onStep = () => there.push(stateOf(rover));
    const stop = new Motion(alice.client).control(copy, () => 2 * Math.sin(here.length / 3));
    await tick(200);
    stop();
    await settle();
    expect(here.length).toBeGreaterThan(100);
    expect(there).toEqual(here);
  });

  test("a one-tick tap runs its effect once on each side", async () => {
    const { soldier, copy, motion, tick, settle } = await patrol({ jitter: 150, sendRate: 5 });
    let samples = 0;
    const stop = motion.control(copy, () => ({ move: 0, fire: ++samples % 7 === 0 }));
    await tick(73);
    await settle(stop());
    expect([soldier.shots, copy.shots]).toEqual([10, 10]);
  });

  test.each(["up", "down", undefined])("a short stall (%s) is made up for without a correction", async (way) => {
    const { alice, soldier, path, tick, rest } = await patrol();
    await tick(20);
    alice.network.stall(way);
    await tick(24);
    alice.network.unstall();
    await tick(30);
    expect(path.length - soldier.x).toBeLessThan(8);
    await rest();
    expect([path, soldier.x]).toEqual([path.map((_, i) => i), path.length]);
  });

  test("in a long stall the owner stops after two seconds, and goes on afterwards", async () => {
    const { alice, copy, soldier, tick, rest } = await patrol();
    alice.network.stall();
    await tick(120);
    expect(copy.x).toBe(60);
    alice.network.unstall();
    await tick(90);
    await rest();
    expect(soldier.x).toBeGreaterThan(100);
  });

  test.each([30, 5])("stopping control never moves the display back, at %i sends a second", async (sendRate) => {
    const { stop, film, soldier, path } = await patrol({ sendRate });
    const before = await film(20);
    stop();
    const shown = [...before, ...(await film(40))];
    expect(Math.min(...strides(shown))).toBeGreaterThanOrEqual(0);
    expect([shown.at(-1), soldier.x]).toEqual([path.length, path.length]);
  });
});

test.each([2, 200])("%i inputs a tick run at one a tick, and at most a second of them is kept", async (rate) => {
  const { alice, soldier, tick, stop } = await patrol({ delay: 0 });
  const { session } = alice.client.connection;
  const enqueue = session.enqueue.bind(session);
  session.enqueue = (bytes, cost) => {
    for (let i = 0; i < rate; i++) enqueue(bytes, cost);
  };
  await tick(100);
  const flooded = soldier.x;
  stop();
  await tick(100);
  expect(flooded).toBeGreaterThan(100);
  expect(flooded).toBeLessThanOrEqual(130);
  expect(soldier.x - flooded).toBeLessThanOrEqual(31);
});

describe("when the server interferes", () => {
  test("a push is in the instance at once, and is eased on the display", async () => {
    const { soldier, path, film, copy, motion, keys } = await patrol();
    await film(20);
    soldier.x += 50;
    const shown = strides(await film(20));
    expect(strides(path).filter((stride) => stride !== 1)).toEqual([51]);
    expect(Math.max(...shown)).toBeLessThan(20);
    expect(Math.min(...shown)).toBeGreaterThan(0.9);
    keys.move = 0;
    await film(60);
    expect(motion.display(copy).x).toBe(soldier.x);
  });

  test("a teleport is a jump, with the inputs in flight on top", async () => {
    const { world, soldier, path, film, rest } = await patrol();
    await film(20);
    soldier.x += 500;
    world.teleport(soldier);
    const leaps = strides(await film(20)).filter((stride) => stride > 2.01 || stride < 0);
    expect(leaps).toEqual([expect.closeTo(501, -0.5)]);
    await rest();
    expect(soldier.x).toBe(500 + path.length);
  });

  test("a field that is not smoothed is displayed as soon as it arrives", async () => {
    const { soldier, copy, motion, tick } = await patrol();
    soldier.hp = 1;
    while (copy.hp !== 1) await tick();
    expect(motion.display(copy).hp).toBe(1);
  });

  test.each([30, 5])("a steady misprediction is reported once, by name, at %i sends a second", async (sendRate) => {
    const { soldier, tick, takeErrors } = await patrol({ sendRate, jitter: 30 });
    soldier.speed = 40;
    await tick(200);
    expect(takeErrors()).toEqual([expect.stringMatching(/^mispredicted: Soldier\.x .*Soldier\.step/)]);
  });

  test("so is one of a collection", async () => {
    const { world, join, tick, settle, takeErrors } = play({ classes: { Rover }, delay: 50 });
    const alice = await join();
    const rover = world.spawn(new Rover(), { owner: alice.peer });
    rover.onStep = () => rover.trail.unshift({ at: 0 });
    await settle();
    new Motion(alice.client).control(alice.see(rover), () => 1);
    await tick(100);
    expect(takeErrors()).toEqual([expect.stringMatching(/^mispredicted: Rover\.trail /)]);
  });

  test.each([30, 2])(
    "pushes now and then, and other fields, are not reported at %i sends a second",
    async (sendRate) => {
      const { world, soldier, tick, takeErrors } = await patrol({ sendRate });
      world.on("tick", () => {
        soldier.hp++;
        if (world.tickNumber % 45 === 0) soldier.x -= 5;
      });
      await tick(600);
      expect(takeErrors()).toEqual([]);
    },
  );
});

describe("in mid-flight", () => {
  test.each([false, true])("what was pressed before a cut (silent: %s) does not run on resume", async (silent) => {
    const { alice, soldier, keys, tick, rest } = await patrol({ limits: { silenceMs: 1500 } });
    await tick(20);
    keys.fire = true;
    await tick(2);
    alice.network.cut({ silent });
    while (alice.client.status === "connected") await tick();
    keys.fire = false;
    const x = soldier.x;
    await tick(120);
    await rest();
    expect(soldier.shots).toBe(0);
    expect(soldier.x).toBeGreaterThan(x + 30);
  });

  test("a handover drops the old owner's inputs, and control comes back with the object", async () => {
    const { world, join, alice, soldier, copy, tick, rest, check } = await patrol();
    const bob = await join();
    await tick(10);
    world.setOwner(soldier, bob.peer);
    const { x } = soldier;
    await tick(20);
    check();
    expect([soldier.x, copy.x]).toEqual([x, x]);
    world.setOwner(soldier, alice.peer);
    await tick(20);
    await rest();
    expect(soldier.x).toBeGreaterThan(x + 10);
  });

  test("there and back within a tick drops what was in flight", async () => {
    const { world, alice, soldier, keys, tick, rest } = await patrol();
    keys.fire = true;
    await tick(2);
    keys.fire = false;
    world.setOwner(soldier, null);
    world.setOwner(soldier, alice.peer);
    await tick(30);
    await rest();
    expect([soldier.shots, soldier.x > 20]).toEqual([0, true]);
  });

  test("an owner that never saw the object go and come back can still move it", async () => {
    const { world, alice, soldier, tick, rest } = await patrol({ sendRate: 1, limits: { unackedMs: 9000 } });
    alice.network.stall("up");
    await tick(90);
    while (world.tickNumber % 30 !== 0) await tick();
    // All of its inputs arrive while it is not the owner, between two sends.
    world.setOwner(soldier, null);
    alice.network.unstall();
    await tick(25);
    world.setOwner(soldier, alice.peer);
    const { x } = soldier;
    await tick(90);
    await rest();
    expect(soldier.x).toBeGreaterThan(x + 30);
  });

  test("a mode without toServer suspends control", async () => {
    const { soldier, copy, tick, rest } = await patrol();
    await tick(10);
    soldier.setObjectMode(toClient);
    const { x } = soldier;
    await tick(20);
    expect([soldier.x, copy.x]).toEqual([x, x]);
    soldier.setObjectMode(bidirectional);
    await tick(20);
    await rest();
    expect(soldier.x).toBeGreaterThan(x + 10);
  });

  test.each(["between ticks", "in its own step"])("a despawn %s ends the sampling and the stepping", async (when) => {
    const { world, soldier, keys, path, tick } = await patrol();
    await tick(10);
    keys.fire = true;
    soldier.onFire = () => world.despawn(soldier);
    if (when === "between ticks") world.despawn(soldier);
    await tick(15);
    const samples = path.length;
    await tick(15);
    expect([path.length, soldier.shots]).toEqual([samples, when === "between ticks" ? 0 : 1]);
  });
});

describe("mistakes", () => {
  test.each([
    ["nothing", () => undefined, 0],
    ["a string for a number", () => ({ move: "1", fire: false }), 0],
    ["an exception", () => JSON.parse("{"), 0],
    ["NaN", () => ({ move: NaN, fire: false }), 0],
    ["too much", () => ({ move: 9, fire: false }), 11],
  ])("%s as input is reported once, and costs no connection", async (_, read, x) => {
    const { motion, copy, soldier, tick, settle, takeErrors } = await patrol();
    const stop = motion.control(copy, read);
    await tick(10);
    await settle(stop());
    expect(takeErrors()).toEqual([expect.stringContaining("The input of Soldier.step")]);
    expect([soldier.x, copy.x]).toEqual([x, x]);
  });

  test.each([
    ["throws", () => JSON.parse("{")],
    ["rejects", async () => JSON.parse("{")],
  ])("an effect that %s is reported, and the step goes on as it will in replay", async (_, onFire) => {
    const { soldier, copy, keys, path, tick, rest, takeErrors } = await patrol();
    soldier.onFire = copy.onFire = onFire;
    keys.fire = true;
    await tick(20);
    await rest();
    expect(takeErrors()).toEqual(Array(2).fill(expect.stringMatching(/^callback-failed: Soldier\.step/)));
    expect([path, soldier.x]).toEqual([path.map((_, i) => i), path.length]);
  });

  test("control needs a @predicted method and a function, and an input cannot hold references", async () => {
    class Rock extends Synchronisable {
      @sync() mass = 0;
    }
    const { world, alice, motion, copy, rest } = await patrol({ classes: { Soldier, Rock } });
    const rock = world.spawn(new Rock());
    await rest();
    expect(() => motion.control(alice.see(rock), () => 0)).toThrow(failure("bad-option", "no @predicted"));
    expect(() => motion.control(copy, {})).toThrow(failure("bad-option", "function"));
    class Aimer extends Synchronisable {
      @predicted(t.lazy(() => t.ref(() => Rock))) step() {}
    }
    expect(() => play({ classes: { Aimer, Rock } })).toThrow(failure("bad-option", "references"));
  });
});

test("decorate() declares a predicted method too", async () => {
  class Plain extends Synchronisable {
    x = 0;
    walk(by: number) {
      this.x += by;
    }
  }
  decorate(Plain, { x: sync(toClient, t.int()), walk: predicted(t.int()) });
  const { world, join, tick, settle } = play({ classes: { Plain }, delay: 100 });
  const alice = await join();
  const plain = world.spawn(new Plain(), { owner: alice.peer });
  await settle();
  const stop = new Motion(alice.client).control(alice.see(plain), () => 2);
  await tick(2);
  const { x } = alice.see(plain);
  expect([x > 0, plain.x]).toEqual([true, 0]);
  await settle(stop());
  expect(plain.x).toBe(x);
});

test("a tolerance applies again once control has ended", async () => {
  const { world, join, tick } = play({ classes: { Rover } });
  const alice = await join();
  const rover = world.spawn(new Rover(), { owner: alice.peer });
  await tick(5);
  const stop = new Motion(alice.client).control(alice.see(rover), () => 0);
  await tick(10);
  await tick(40, stop());
  world.on("tick", () => (rover.x += 1));
  let changes = 0;
  alice.client.watch(alice.see(rover), "x", () => changes++);
  await tick(60);
  expect(changes).toBeGreaterThan(0);
  expect(changes).toBeLessThan(5);
});

test("a simulation settles while an object is still being controlled", async () => {
  const { settle, soldier, copy } = await patrol();
  await settle();
  expect([soldier.x > 0, copy.x]).toEqual([true, soldier.x]);
});
