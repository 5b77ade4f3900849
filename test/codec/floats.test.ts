import { Synchronisable, sync, t, toClient } from "synchronisable";
import { expect, test } from "vitest";
import { boxed, range } from "../support/box.js";
import { framesTo, play, sizeOf } from "../support/game.js";

const awkward = [0.1, -0.1, 0, -0, 1e308, -1e308, 5e-324, Infinity, 2.5, NaN, 0.3, -Infinity, 7, 7.5, 2 ** 53, 1 / 3];

test.each([
  ["double", undefined, (value) => value],
  ["float32", t.float32(), Math.fround],
])("a %s arrives exactly, whatever the two values before it", async (_, type, round) => {
  const { box, copy, tick } = await boxed(type, () => 0);
  for (const stride of [1, 3, 5, 7]) {
    for (const i of range(2 * awkward.length)) {
      box.value = awkward[(i * stride) % awkward.length];
      await tick();
      expect(copy.value).toBe(round(box.value));
    }
  }
});

class Dot extends Synchronisable {
  @sync(toClient) x = 0;
}

test("untyped movers on straight courses take under a byte each, and a late joiner gets them exactly", async () => {
  const { world, join, tick, check } = play({ classes: { Dot } });
  const dots = range(200, (i) => Object.assign(world.spawn(new Dot()), { x: 1000.1 + i }));
  world.on("tick", () => dots.forEach((dot, i) => void Object.assign(dot, { x: dot.x + 0.37 + i / 991 })));
  const alice = await join();
  await tick(5);
  const frames = framesTo(alice);
  await tick(10);
  expect(sizeOf(frames)).toBeLessThan(10 * 200);
  await join();
  await tick(3);
  check();
});

test("a peer that is shown a number learns nothing of its earlier values", async () => {
  const watch = async (secret) => {
    const { world, join, tick } = play({ classes: { Dot } });
    const frames = framesTo(await join());
    const dot = world.spawn(new Dot(), { audience: "owner" });
    for (const x of [secret, 2 * secret, 10.5, 11.25, 12.125]) {
      dot.x = x;
      if (x === 10.5) world.setAudience(dot, "everyone");
      await tick();
    }
    return frames;
  };
  expect(await watch(0.123)).toEqual(await watch(9876.54321));
});
