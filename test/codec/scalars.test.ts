import { t } from "synchronisable";
import { expect, test } from "vitest";
import { BitWriter } from "../../src/codec/bit-writer.js";
import { Capture, type Codec } from "../../src/codec/codec.js";
import { boxed, range } from "../support/box.js";

const ofBytes = (size, letter) => {
  const width = Buffer.byteLength(letter);
  return letter.repeat(Math.floor(size / width)) + "x".repeat(size % width);
};

test.each(["a", "é", "€", "😀", "\ufeff"])(
  "strings of %j arrive at every length, and so does what follows",
  async (letter) => {
    const { box, copy, cost } = await boxed(undefined, () => "");
    for (const size of [31, 0, 32, 127, 128, 255, 256, 65_535, 65_536]) {
      const text = ofBytes(size, letter);
      for (const value of [text, new Map([[text, size]])]) {
        await cost(() => Object.assign(box, { value, other: size }));
        expect([copy.value, copy.other]).toEqual([value, size]);
      }
    }
  },
);

test("half an emoji arrives as U+FFFD, and is sent once", async () => {
  const { box, copy, cost } = await boxed(t.string(), () => "");
  await cost(() => Object.assign(box, { value: "a😀".slice(0, 2), other: 7 }));
  expect([copy.value, copy.other]).toEqual(["a\ufffd", 7]);
  expect(await cost(() => {})).toBe(0);
});

test("keys that differ only in half an emoji are reported, and harm no other entry", async () => {
  const { copy, cost, join, box, takeErrors } = await boxed(t.map(t.string(), t.int()), () => new Map());
  await cost((map) => map.set("\ud83d", 1).set("a", 2).set("\ud83e", 3).set("b", 4));
  await cost((map) => map.set("b", 5));
  expect([...copy.value]).toEqual([
    ["\ufffd", 3],
    ["a", 2],
    ["b", 5],
  ]);
  expect([...(await join()).see(box).value]).toEqual([...copy.value]);
  expect(takeErrors()).toEqual([expect.stringMatching(/^extra-member: Box.value has keys that its type makes equal/)]);
});

test("set items that round to the same number arrive as one, and are sent once", async () => {
  const { copy, cost, settle } = await boxed(t.set(t.int()), () => new Set());
  await cost((set) => set.add(1.1).add(2).add(0.9));
  expect([[...copy.value], await cost(() => {})]).toEqual([[1, 2], 0]);
  await cost((set) => set.delete(1.1));
  await settle();
  expect([...copy.value]).toEqual([2, 1]);
});

const doubles = [1_700_000_000_123, 0.1, 2 ** 31, 2 ** 53 - 1, 0, -0, 0, Infinity, -Infinity, 5e-324, Number.NaN];
const wholes = [2 ** 30, 0, 2 ** 30, 1 - 2 ** 53, 2, 2 ** 52 + 2, 2 ** 52 + 1, 2 ** 53 - 1];
const places = {
  field: [(type) => type, (value) => value],
  array: [t.array, (value) => [0, value]],
  struct: [(type) => t.array(t.struct({ value: type })), (value) => [{ value }]],
  map: [(type) => t.map(t.int(), type), (value) => new Map([[1, value]])],
};

test.each(Object.keys(places))(
  "numbers in a %s are as exact as their type, and a repeat sends nothing",
  async (place) => {
    const [wrapType, wrap] = places[place];
    for (const [type, values, arrivals = values] of [
      [t.any(), doubles],
      [t.number(), doubles],
      [t.float32(), doubles, doubles.map(Math.fround)],
      [t.int(), wholes],
      [t.fixed(0.1), [0.26, 0.34, 0.36, -0.01], [0.3, 0.3, 0.4, 0]],
      [t.angle(2), [1.5, 4.7, -3.1, 6.3], [Math.PI / 2, -Math.PI / 2, Math.PI, 0]],
      [t.nullable(t.int()), [0, null, 0, undefined], [0, null, 0, null]],
    ]) {
      const { box, copy, cost } = await boxed(wrapType(type), () => wrap(1));
      for (const [i, value] of values.entries()) {
        const assign = () => Object.assign(box, { value: wrap(value) });
        await cost(assign);
        expect(copy.value, type.description.kind).toEqual(wrap(arrivals[i]));
        expect(await cost(assign), `${type.description.kind} ${value}`).toBe(0);
      }
    }
  },
);

test.each([
  [t.string(), "good", {}],
  [t.boolean(), true, 1],
  [t.enum(["a", "b"]), "b", "c"],
  [t.bigint(), -5n, 5],
  [t.bytes(), Uint8Array.of(1), [1]],
  [t.array(t.int()), [1, 2], [1, "2"]],
  [t.array(t.angle()), [0], [Number.NaN]],
  [t.array(t.struct({ x: t.float32() })), [{ x: 1 }], [{ x: "1" }]],
  [t.set(t.int()), new Set([1]), [1]],
])("a wrong kind of value is reported once and harms nothing: %#", async (type, good, bad) => {
  const { box, copy, cost, join, takeErrors } = await boxed(type, () => structuredClone(good));
  await cost(() => Object.assign(box, { value: bad, other: 1 }));
  for (const seen of [copy, (await join()).see(box)]) expect([seen.value, seen.other]).toEqual([good, 1]);
  expect(takeErrors()).toEqual([expect.stringMatching(/^wrong-type: Box\.value/)]);
});

test("a write buffer that has to grow inside a value gives the same bytes as a huge one", () => {
  const capture = new Capture({ refTo: () => undefined, hides: () => false });
  const values = [0.1, 2 ** 53 - 1, "é😀".repeat(40), -(7n ** 90n), Uint8Array.from(range(99)), new Date(5), true];
  const cases = [...values, values, { values }, new Set(values)].map((value) => [t.any(), value]);
  cases.push([t.float32(), 0.1], [t.quaternion(), { x: 0, y: 1, z: 0, w: 0 }]);
  for (const [codec, value] of cases as [Codec, unknown][]) {
    for (let offset = 0; offset < 130; offset++) {
      const [tiny, huge] = [new BitWriter(1), new BitWriter(4096)].map((writer) => {
        for (let i = 0; i < offset; i++) writer.flag(true);
        codec.write(writer, capture.run(codec, value));
        return writer.finish().join();
      });
      expect(tiny).toBe(huge);
    }
  }
});
