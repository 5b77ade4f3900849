import { World } from "synchronisable";
import { VirtualClock } from "synchronisable/testing";
import { expect, test } from "vitest";
import { duo } from "../support/actors.js";
import { failure, framesTo, play } from "../support/game.js";

test("late timers and slow ticks do not add up over ten minutes", async () => {
  let timers = 0;
  class LateClock extends VirtualClock {
    override after(ms, run) {
      return super.after(ms + (timers++ % 4), run);
    }
  }
  const { world, clock, actor, bob } = await duo({ clock: new LateClock(), tickRate: 60, sendRate: 20 });
  const [frames, first] = [framesTo(bob), world.tickNumber];
  world.on("tick", () => {
    actor.x++;
    clock.skip(5);
  });
  world.start();
  clock.advance(600_000);
  expect(Math.abs(world.tickNumber - first - 36_000)).toBeLessThanOrEqual(1);
  expect(Math.abs(frames.length - 12_000)).toBeLessThanOrEqual(1);
  expect(world.stats).toMatchObject({ lostMs: 0, tickMs: expect.closeTo(5) });
});

test("after the clock jumps, catch-up is capped, the step is the same, and the lost time is counted", () => {
  const { world, clock } = play({ tickRate: 50 });
  const steps = [];
  world.on("tick", (dt) => steps.push(dt));
  world.start();
  clock.skip(3000);
  clock.advance(0);
  expect(steps).toEqual(Array(6).fill(0.02));
  expect(world.time * 1000 + world.stats.lostMs).toBeCloseTo(3000);
  clock.advance(1000);
  expect(steps).toHaveLength(56);
});

test("links are served while every tick overruns", async () => {
  const { world, clock, actor, alice, mine, theirs } = await duo();
  const [steps, scores] = [new Set(), []];
  world.on("tick", (dt) => {
    steps.add(dt);
    mine.score++;
    alice.client.flush();
    clock.skip(100);
    if (scores.push(theirs.score) === 50) world.stop();
  });
  world.start();
  clock.advance(10_000);
  expect([...steps]).toEqual([1 / 30]);
  expect(scores.at(-1)).toBeGreaterThan(40);
  expect(actor.score).toBeGreaterThan(45);
  expect(world.stats.lostMs).toBeGreaterThan(2500);
});

test.each([15, 16, 31, 32])("every edit applies across tick 2^%i", async (power) => {
  const { world, join, actor, alice, mine, theirs, tick, settle } = await duo({ delay: 40 });
  world.engine.time.tickNumber = 2 ** power - 5;
  for (let n = 1; n <= 10; n++) {
    actor.x++;
    actor.secret++;
    mine.score++;
    await tick();
    if (n > 1) expect([theirs.x, mine.secret]).toEqual([n - 1, n - 1]);
  }
  await settle();
  expect(theirs.score).toBe(10);
  mine.score++;
  alice.client.flush();
  actor.score = 500;
  await settle();
  mine.score++;
  await settle();
  expect((await join()).see(actor)).toMatchObject({ x: 10, score: 501 });
  expect(alice.client.time).toBeGreaterThan(2 ** power / 30);
});

test("edits apply after 40,000 idle ticks, on a clock that starts at 60 days", async () => {
  const { world, clock, actor, mine, theirs } = await duo({ clock: new VirtualClock(60 * 86_400_000) });
  const first = world.tickNumber;
  world.start();
  clock.advance((40_000 * 1000) / 30 + 1);
  expect(world.tickNumber - first).toBe(40_000);
  actor.x++;
  mine.score++;
  clock.advance(200);
  expect(theirs).toMatchObject({ x: 1, score: 1 });
});

test("starting twice runs one loop, and time spent stopped is not caught up", () => {
  const { world, clock } = play({ tickRate: 10 });
  for (let round = 0; round < 2; round++) {
    world.start();
    clock.advance(550);
    world.start();
    clock.advance(460);
    world.stop();
    clock.advance(5000);
  }
  expect([world.tickNumber, world.time, world.stats.lostMs, clock.timers]).toEqual([20, 2, 0, 0]);
});

test("a tick cannot run inside another", () => {
  const { world, takeErrors } = play({});
  world.on("tick", () => world.tick());
  world.tick();
  expect([world.tickNumber, takeErrors()]).toEqual([1, [expect.stringContaining("inside a tick")]]);
});

test.each([{ sendRate: 20 }, { sendRate: 60 }, { sendRate: 0 }, { tickRate: 0 }, { tickRate: Number.NaN }])(
  "rates that give no even steps are refused: %o",
  (rates) => expect(() => new World(rates)).toThrow(failure("bad-option", Object.keys(rates)[0])),
);

test("a hundred worlds share four timers, spread over the step, and each keeps its own rate", () => {
  const virtual = new VirtualClock();
  let timers = 0;
  const clock = { now: () => virtual.now(), after: (ms, run) => timers++ >= 0 && virtual.after(ms, run) };
  const moments = new Set();
  const worlds = Array.from({ length: 100 }, () => new World({ clock, tickRate: 25 }));
  for (const world of worlds) world.on("tick", () => moments.add(virtual.now() % 40)) && world.start();
  virtual.advance(4000);
  expect([...moments].sort()).toEqual([0, 10, 20, 30]);
  expect(timers).toBeLessThan(4 * 102);
  expect(new Set(worlds.map((world) => world.tickNumber))).toEqual(new Set([100]));
  for (const world of worlds.slice(1)) world.stop();
  virtual.advance(400);
  expect(worlds.slice(0, 2).map((world) => world.tickNumber)).toEqual([110, 100]);
});
