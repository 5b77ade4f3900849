import { Client, localDial, Motion, Synchronisable, sync, t, toClient, World } from "synchronisable";
import { expect, onTestFinished, test, vi } from "vitest";
import { play } from "../support/game.js";
import { SLOW, stepsOf, watchGame } from "../support/screen.js";

class Dot extends Synchronisable {
  @sync(toClient, t.number(), { smooth: "interpolate" }) x = 0;
}
const classes = { Dot };

/** The dot's `x` is the world's time. */
function spawnClock(world) {
  const dot = world.spawn(new Dot());
  world.on("tick", () => {
    dot.x = world.time;
  });
  return dot;
}

test("two seconds after dialling, client.time is within 5 ms, and stays so without a jump", async () => {
  for (let seed = 1; seed <= 100; seed++) {
    const { world, dial, tick, clock } = play({ classes, ...SLOW, seed });
    spawnClock(world);
    const { client } = dial();
    const times = [];
    for (let i = 0; i < (seed <= 5 ? 1500 : 70); i++) {
      await tick();
      times.push(client.time * 1000);
      // `tick` returns when the next one is due.
      if (clock.now() >= 2000) expect(Math.abs(client.time - world.time - 1 / 30), `seed ${seed}`).toBeLessThan(0.005);
    }
    expect(Math.min(...stepsOf(times))).toBeGreaterThanOrEqual(0);
    expect(Math.max(...stepsOf(times.slice(20)).map((ms) => Math.abs(ms - 1000 / 30)))).toBeLessThan(3.4);
  }
});

test("the delay follows the jitter up and down, and is enough for nearly every frame", async () => {
  const { world, alice, motion, run, shown } = await watchGame({ classes, jitter: 0 });
  const dot = spawnClock(world);
  await run(3000);
  const calm = motion.delayMs;
  expect(calm).toBeCloseTo(60 + 1000 / 30, -1);
  alice.network.jitter = 100;
  await run(4000);
  expect(motion.delayMs).toBeGreaterThan(calm + 70);
  let starved = 0;
  await run(10_000, () => (starved += Number(motion.time - shown(dot).x > 1e-6)));
  expect(starved).toBeLessThan(10);
  alice.network.jitter = 0;
  await run(4000);
  expect(motion.delayMs).toBeCloseTo(calm, 0);
});

test("after a first update that is two seconds late, the delay is back on target in three seconds", async () => {
  const { world, dial, tick } = play({ classes, delay: 40 });
  const dot = spawnClock(world);
  const alice = dial();
  const motion = new Motion(alice.client);
  alice.network.stall("down");
  await tick(60);
  alice.network.unstall();
  await tick(90);
  expect(motion.delayMs).toBeCloseTo(40 + 1000 / 30, -1);
  expect(world.time - motion.display(alice.see(dot)).x).toBeCloseTo(0.044, 2);
});

test.each([1, 60])("after the server stalls for %i s, time is right again in six, and never ran back", async (s) => {
  const { world, alice, motion, run, shown } = await watchGame({ classes, delay: 40, jitter: 0 });
  const dot = spawnClock(world);
  await run(3000);
  const target = motion.delayMs;
  const [times, displayed] = [[], []];
  const note = () => times.push(alice.client.time) && displayed.push(motion.time);
  world.stop();
  await run(s * 1000, note);
  world.start();
  await run(6000, note);
  expect(Math.min(...stepsOf(times), ...stepsOf(displayed))).toBeGreaterThanOrEqual(0);
  expect(motion.delayMs).toBeCloseTo(target, 0);
  expect(Math.abs(alice.client.time - world.time)).toBeLessThan(0.034);
  expect(shown(dot).x).toBeCloseTo(motion.time, 6);
});

test("a wall clock that moves an hour changes nothing", async () => {
  const watch = async (moveMs) => {
    const { world, run, shown } = await watchGame({ classes });
    const dot = spawnClock(world);
    await run(500);
    vi.setSystemTime(Date.now() + moveMs);
    const path = [];
    await run(2000, () => path.push(shown(dot).x));
    return path;
  };
  onTestFinished(() => void vi.useRealTimers());
  expect(await watch(3_600_000)).toEqual(await watch(0));
});

test("a tab that draws nothing for five minutes, on throttled timers, keeps up and then shows the present", async () => {
  const { world, alice, motion, run, shown } = await watchGame({ classes });
  const dot = spawnClock(world);
  const { clock } = alice.client.connection;
  const { after } = clock;
  clock.after = (ms, callback) => after(Math.max(ms, 60_000), callback);
  let sparks = [];
  world.on("tick", () => {
    for (const spark of sparks) world.despawn(spark);
    sparks = [world.spawn(new Dot())];
  });
  let [onScreen, waiting, most] = [0, 0, 0];
  motion.each(Dot, () => ++onScreen && (() => onScreen--));
  alice.client.on("update", () => {
    most = Math.max(most, ++waiting, onScreen);
    motion.defer(() => waiting--);
  });
  const statuses = [];
  alice.client.on("status", (status) => statuses.push(status));
  await run(300_000);
  expect(statuses).toEqual([]);
  expect(most).toBeLessThan(10);
  expect(motion.displayedObjects.get(alice.see(dot)).timeline.numbers.length).toBeLessThanOrEqual(16);
  expect(world.time - shown(dot).x).toBeLessThan(0.15);
});

test("on the system's clock, one run of code is drawn at one time, and the next at a later one", async () => {
  const world = new World({ classes });
  world.start();
  const client = new Client({ classes, dial: localDial(world) });
  await client.ready;
  const motion = new Motion(client, { delayMs: 0 });
  const { time } = motion;
  const later = client.time + 0.01;
  while (client.time < later);
  expect(motion.time).toBe(time);
  await null;
  expect(motion.time).toBeGreaterThanOrEqual(later - 1e-9);
  client.close();
  world.stop();
});
