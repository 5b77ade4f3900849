import { bidirectional, Motion, rpc, Synchronisable, sync, t, toClient } from "synchronisable";
import { expect, test } from "vitest";
import { failure, play } from "../../support/game.js";
import { SLOW, stepsOf, watchGame } from "../../support/screen.js";

const smooth = { smooth: "interpolate" } as const;

class Ship extends Synchronisable {
  @sync(toClient, t.fixed(0.01), smooth) x = 0;
  @sync(toClient, smooth) untyped = 0;
  @sync(toClient, t.angle(12), smooth) heading = 3;
  @sync(toClient, t.struct({ y: t.float32(), label: t.string() }), smooth) pose = { y: 0, label: "a" };
  @sync(toClient, t.quaternion(), smooth) turn = { x: 0, y: 0, z: 0, w: 1 };
  @sync(toClient, t.int()) hp = 9;
  @sync(toClient, t.any()) loose: unknown = 1;
  @sync(toClient, t.nullable(t.int())) maybe: number | null = 1;
  @sync(toClient) alive = true;
  @sync(toClient, t.array(t.int())) cargo = [1];
  @sync(
    toClient,
    t.ref(() => Ship),
  )
  target: Ship | null = null;
  @sync(bidirectional, t.fixed(0.01), smooth) aim = 0;
  @sync(toClient, t.int(), { audience: "owner" }) secret = 0;
  onBang?: () => void;

  get twice() {
    return 2 * this.x;
  }

  @rpc(toClient, [])
  bang() {
    this.onBang?.();
  }
}

async function watchShip(options = {}, motionOptions?) {
  const game = await watchGame({ classes: { Ship }, ...options }, motionOptions);
  const { world, motion, run } = game;
  const ship = world.spawn(new Ship());
  await run(1000);
  const first = world.tickNumber + 12 - (world.tickNumber % 6);
  /** Runs each change in a tick of its own. */
  const script = (...changes) => world.on("tick", () => changes[world.tickNumber - first - 1]?.());
  /** The displayed moment: 0 is the tick before the script's first change, and 1 is that change. */
  const moment = () => motion.time * 30 - first;
  const part = (ticks = 1) => Math.min(Math.max(moment(), 0), ticks);
  return { ...game, ship, script, moment, part };
}

test("a position that rests, moves for two ticks and rests is shown so, and the copy stays exact", async () => {
  const { ship, script, part, run, shown, alice } = await watchShip({}, { delayMs: 150 });
  script(...[10, 20].map((x) => () => Object.assign(ship, { x, untyped: x })));
  await run(1000, () => {
    const x = [0, 2].includes(part(2)) ? 10 * part(2) : expect.closeTo(10 * part(2), 6);
    expect(shown(ship)).toMatchObject({ x, untyped: x, twice: 2 * shown(ship).x, objectID: ship.objectID });
    expect([0, 10, 20]).toContain(alice.see(ship).x);
  });
  expect(shown(ship).x).toBe(20);
});

test("angles and quaternions turn the short way at an even pace, and a struct's numbers glide", async () => {
  const { ship, script, part, run, shown } = await watchShip({}, { delayMs: 150 });
  const turn = { x: 0, y: 0, z: -Math.sin(1), w: -Math.cos(1) };
  script(() => Object.assign(ship, { heading: -3, turn, pose: { y: 8, label: "b" } }));
  await run(1000, () => {
    const { heading, pose, turn } = shown(ship);
    expect(Math.sin(heading)).toBeCloseTo(Math.sin(3 + (2 * Math.PI - 6) * part()), 2);
    expect(Math.abs(heading)).toBeLessThanOrEqual(Math.PI);
    expect(pose).toEqual({ y: expect.closeTo(8 * part(), 5), label: part() < 1 ? "a" : "b" });
    expect([Math.atan(turn.z / turn.w), Math.hypot(turn.z, turn.w)]).toEqual(
      [part(), 1].map((value) => expect.closeTo(value, 2)),
    );
  });
  expect(part()).toBe(1);
});

test.each([30, 10])("steady movement sent %i times a second is shown without a stutter", async (sendRate) => {
  const { world, ship, run, shown, motion } = await watchShip({ sendRate });
  world.on("tick", () => (ship.x = world.tickNumber));
  await run(3000);
  const path = [];
  await run(5000, () => path.push(shown(ship).x));
  expect(path.at(-1)).toBeCloseTo(motion.time * 30, 5);
  for (const step of stepsOf(path)) expect(Math.abs(step / 0.3 - 1)).toBeLessThan(0.21);
});

test.each([30, 10])(
  "a teleport is a jump, and the gliding goes on after it, at %i sends a second",
  async (sendRate) => {
    const { world, ship, script, run, shown } = await watchShip({ sendRate });
    world.on("tick", () => ship.x++);
    script(() => {
      ship.x += 1000;
      world.teleport(ship);
    });
    const path = [];
    await run(1500, () => path.push(shown(ship).x));
    expect(stepsOf(path).filter((step) => step > 1)).toEqual([expect.closeTo(1000, -1)]);
    expect(stepsOf(path).at(-1)).toBeCloseTo(0.3, 1);
  },
);

test("fields that are not smoothed change when the display reaches their tick", async () => {
  const { ship, script, moment, run, shown } = await watchShip();
  const states = [
    { hp: 9, loose: 1, maybe: 1, alive: true, cargo: [1] },
    { hp: 8, loose: 2, maybe: 2, alive: true, cargo: [1] },
    { hp: 7, loose: "x", maybe: null, alive: false, cargo: [1, 2] },
    { hp: 7, loose: 0.5, maybe: 0, alive: true, cargo: [] },
  ];
  script(...states.slice(1).map((state) => () => Object.assign(ship, state)));
  await run(1000, () => expect(shown(ship)).toMatchObject(states[Math.min(Math.max(Math.floor(moment()), 0), 3)]));
  expect(shown(ship).cargo).toEqual([]);
});

test("arrivals, references, deferred calls and departures keep to the display's time", async () => {
  const { world, alice, motion, ship, script, moment, run, shown } = await watchShip();
  const other = new Ship();
  const events = [];
  const note = (name) => events.push([name, Math.round(moment() * 10) / 10]);
  let copy: Ship;
  motion.each(Ship, (arrival) => {
    if (arrival === alice.see(ship)) return;
    copy = arrival;
    note("arrives");
    return () => note(`leaves at ${motion.display(arrival).x}`);
  });
  alice.see(ship).onBang = () => motion.defer(() => note("bang"));
  script(
    () => (ship.target = world.spawn(other)),
    () => ship.bang(),
    () => {
      other.x = 5;
      world.despawn(other);
    },
  );
  await run(1000, () => {
    motion.update();
    expect(shown(ship).target).toBe(moment() >= 1 && moment() < 3 ? copy : null);
  });
  expect(events).toEqual([
    ["arrives", 1],
    ["bang", 2],
    ["leaves at 5", 3],
  ]);
});

test("what a client writes is displayed at once, for as long as it owns the object", async () => {
  const { world, alice, ship, run, shown } = await watchShip();
  ship.secret = 7;
  world.setOwner(ship, alice.peer);
  world.on("tick", () => ship.x++);
  await run(500);
  await run(500, () => {
    expect(shown(ship)).toMatchObject({ aim: alice.see(ship).aim, secret: 7, isOwner: true });
    alice.see(ship).aim++;
    expect(shown(ship).aim).toBe(alice.see(ship).aim);
    expect(shown(ship).twice).toBeLessThan(2 * alice.see(ship).x);
  });
  await run(500);
  world.setOwner(ship, null);
  await run(500, () => expect(shown(ship).aim).toBe(50));
  ship.aim = -1;
  await run(500);
  expect(shown(ship)).toMatchObject({ aim: -1, secret: 0, isOwner: false });
});

test("a fresh login takes the old objects off the screen and puts the new ones on", async () => {
  const { world, alice, motion, ship, run, shown } = await watchShip({ limits: { resumeMs: 100 } });
  world.on("tick", () => (ship.x = world.tickNumber));
  const onScreen = new Set();
  motion.each(Ship, (copy) => onScreen.add(copy) && (() => onScreen.delete(copy)));
  const old = alice.see(ship);
  alice.network.offline = true;
  alice.network.cut();
  await run(1000);
  alice.network.offline = false;
  await run(8000, () => expect(onScreen.size).toBeLessThan(2));
  expect(onScreen.has(old)).toBe(false);
  expect(onScreen.has(alice.see(ship))).toBe(true);
  expect(shown(ship).x).toBeCloseTo(motion.time * 30, 5);
  alice.client.close();
  expect(onScreen.size).toBe(0);
});

test("misuse is refused by name", async () => {
  const { client } = await play({ classes: { Ship } }).join();
  for (const delayMs of [-1, NaN, Infinity, "5"])
    expect(() => new Motion(client, { delayMs })).toThrow(failure("bad-option", "delayMs"));
  const motion = new Motion(client);
  expect(() => new Motion(client)).toThrow(failure("bad-option"));
  expect(() => motion.display(new Ship())).toThrow(failure("not-spawned"));
  for (const tolerance of [0, Infinity, "1"])
    expect(() => sync(toClient, { smooth: "reckon-linear", tolerance })).toThrow(failure("bad-option", "tolerance"));
});

test("an object that is given away in mid-move does not go back over its path on the giver's screen", async () => {
  const { world, alice, run, shown } = await watchGame({ classes: { Ship } }, { delayMs: 300 });
  const ship = world.spawn(new Ship(), { owner: alice.peer });
  world.on("tick", (dt) => (ship.x += 100 * dt));
  await run(1000);
  await run(500, () => alice.see(ship).aim++);
  const aims: number[] = [];
  const xs: number[] = [];
  const draw = () => [aims.push(shown(ship).aim), xs.push(shown(ship).x)];
  await run(150, draw);
  world.setOwner(ship, null);
  await run(600, draw);
  expect(new Set(aims)).toEqual(new Set([50]));
  // What the giver never wrote carries on undisturbed.
  for (const step of stepsOf(xs)) expect(step).toBeCloseTo(1, 0);
});

test.each([1, 2, 3])(
  "a world that has been quiet since the login gets a delay that covers the link (%i)",
  async (seed) => {
    const { world, join, tick } = play({ classes: { Ship }, ...SLOW, seed });
    const motion = new Motion((await join()).client);
    world.spawn(new Ship());
    await tick(150);
    expect(motion.delayMs).toBeGreaterThan(SLOW.delay + SLOW.jitter / 2 + 1000 / 30);
  },
);
