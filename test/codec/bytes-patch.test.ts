import { t } from "synchronisable";
import { expect, test } from "vitest";
import { BitReader } from "../../src/codec/bit-reader.js";
import { BitWriter } from "../../src/codec/bit-writer.js";
import { readChange } from "../../src/codec/patch.js";
import { Composite, NO_ITEMS } from "../../src/codec/snapshot.js";

/** Applies a patch to four bytes. `numbers` are its head, tail and middle, and then its runs. */
function patch(...numbers: number[]) {
  const writer = new BitWriter();
  writer.flag(true);
  for (const number of numbers) writer.uint(number);
  const reader = new BitReader().reset(writer.finish());
  const before = new Composite(t.bytes(), NO_ITEMS, null, Uint8Array.of(1, 2, 3, 4));
  return [...readChange(reader, t.bytes(), before).bytes];
}

test("a patch to bytes may keep either end", () => expect(patch(1, 2, 0)).toEqual([1, 3, 4]));

test.each([
  ["ends that overlap", [3, 2, 0]],
  ["a middle longer than the old bytes and the frame together", [0, 0, 1000, 1000, 0]],
  ["a run past the middle", [0, 0, 2, 3, 0]],
])("a patch to bytes with %s is malformed", (_, numbers) => {
  expect(() => patch(...numbers)).toThrow("a patch does not fit");
});
