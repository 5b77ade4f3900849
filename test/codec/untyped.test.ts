import { expect, test } from "vitest";
import { boxed, Lamp, range } from "../support/box.js";

test("an untyped field changes from any kind of value to any other", async () => {
  const { box, copy, cost } = await boxed(undefined, () => "text");
  const values = [
    null,
    undefined,
    1.5,
    true,
    3n,
    "",
    new Date(9),
    Uint8Array.of(1),
    [1],
    [1n, 0n],
    { a: [] },
    new Set([1]),
  ];
  values.push(
    new Map<unknown, unknown>([
      [3, "number"],
      ["3", "string"],
    ]),
  );
  for (const value of values.flatMap((first) => values.flatMap((second) => [first, second]))) {
    await cost(() => Object.assign(box, { value }));
    expect(copy.value).toStrictEqual(value);
  }
});

test.each(["a", "__proto__", "constructor", "toString"])("the key %s comes and goes as an own key", async (key) => {
  const { copy, cost } = await boxed(undefined, () => ({}));
  const held = copy.value;
  await cost((value) => Object.defineProperty(value, key, { value: { x: 1 }, enumerable: true, configurable: true }));
  await cost((value) => value[key].x++);
  expect(Object.entries(held)).toEqual([[key, { x: 2 }]]);
  expect([Object.getPrototypeOf(held) === Object.prototype, "x" in {}]).toEqual([true, false]);
  await cost((value) => delete value[key]);
  expect(Object.keys(held)).toEqual([]);
});

test("a plain object's entries keep their instances when whole-number keys come and go", async () => {
  const { box, copy, cost } = await boxed(undefined, () => ({ b: [1], 5: [2] }));
  const held = copy.value.b;
  await cost((value) => Object.assign(value, { 1: [3], a: [4] }));
  await cost((value) => delete value[5]);
  expect(Object.entries(copy.value)).toEqual(Object.entries(box.value));
  expect(copy.value.b).toBe(held);
});

test("a date is updated in place, and a reference resolves at any depth", async () => {
  const { world, alice, copy, cost } = await boxed(undefined, () => ({ when: new Date(0), deep: [new Map()] }));
  const [lamp, held] = [world.spawn(new Lamp()), copy.value.when];
  await cost(({ when, deep }) => [when.setTime(5), deep[0].set("lamp", lamp)]);
  expect(held.getTime()).toBe(5);
  expect(copy.value.deep[0].get("lamp")).toBe(alice.see(lamp));
});

test.each([
  ["cyclic-value", (list) => list],
  ["cyclic-value", (list) => new Map([[1, { list }]])],
  ["too-deep", () => range(600).reduce((inner) => [inner], [])],
  ["wrong-type", () => () => {}],
  ["wrong-type", () => Symbol()],
  ["wrong-type", () => new DataView(new ArrayBuffer(1))],
  ["wrong-type", () => ({ pattern: /x/ })],
])("%s is reported with class and field, harms nothing, and can be mended: %#", async (code, bad) => {
  const { box, copy, cost, join, takeErrors } = await boxed(undefined, () => [1]);
  await cost((list) => [list.push(2, bad(list)), box.other++]);
  for (const seen of [copy, (await join()).see(box)]) expect([seen.value, seen.other]).toEqual([[1], 1]);
  expect(takeErrors()).toEqual([expect.stringMatching(`^${code}: Box.value`)]);
  await cost((list) => list.pop());
  expect(copy.value).toEqual([1, 2]);
});
