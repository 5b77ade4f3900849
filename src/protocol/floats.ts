import type { BitReader } from "../codec/bit-reader.js";
import type { BitWriter } from "../codec/bit-writer.js";
import type { StateTable } from "./state-table.js";

/*
 * A float travels as the distance between its bit pattern and that of a guess, which is exact whatever the guess:
 *
 *   1     none
 *   01    one, and a sign
 *   00    its width in bits less one (6 bits), a sign, and its bits below the top one
 */

/** A value and its guess. Doubles go through here, as one that is passed between functions may be put on the heap. */
const doubles = new Float64Array(2);
const words = new Int32Array(doubles.buffer);
const singles = new Float32Array(2);
const singleWords = new Int32Array(singles.buffer);

/** Call it before a slot that can hold floats takes a change. It guesses that the number moves on as it last did. */
export function prepareGuess({ numbers, previous }: StateTable, cell: number): void {
  doubles[1] = numbers[cell] + (numbers[cell] - previous[cell]);
  previous[cell] = numbers[cell];
}

/** A receiver that has not seen the last change `predicts` nothing, and the guess is the last value. */
function settleGuess({ previous }: StateTable, cell: number, predicts: boolean): void {
  // Engines differ in the bits of a NaN.
  if (!predicts || Number.isNaN(doubles[1])) doubles[1] = Number.isNaN(previous[cell]) ? 0 : previous[cell];
}

export function writeFloat(
  writer: BitWriter,
  table: StateTable,
  cell: number,
  single: boolean,
  predicts: boolean,
): void {
  settleGuess(table, cell, predicts);
  let low: number;
  let high: number;
  if (single) {
    singles[0] = table.numbers[cell];
    singles[1] = doubles[1];
    low = (singleWords[0] - singleWords[1]) | 0;
    high = low >> 31;
  } else {
    doubles[0] = table.numbers[cell];
    low = (words[0] - words[2]) | 0;
    high = (words[1] - words[3] - (words[0] >>> 0 < words[2] >>> 0 ? 1 : 0)) | 0;
  }
  const sign = high >>> 31;
  if (sign !== 0) {
    low = -low | 0;
    high = (~high + (low === 0 ? 1 : 0)) | 0;
  }
  if (high !== 0) {
    const top = 31 - Math.clz32(high);
    writer.bits(((32 + top) << 2) | (sign << 8), 9);
    writer.bits(low, 32);
    writer.bits(high ^ (1 << top), top);
  } else if (low === 0) {
    writer.bits(1, 1);
  } else if (low === 1) {
    writer.bits(0b10 | (sign << 2), 3);
  } else {
    const top = 31 - Math.clz32(low);
    writer.bits((top << 2) | (sign << 8), 9);
    writer.bits(low ^ (1 << top), top);
  }
}

export function readFloat(
  reader: BitReader,
  table: StateTable,
  cell: number,
  single: boolean,
  predicts: boolean,
): void {
  settleGuess(table, cell, predicts);
  const code = reader.peek();
  let low = 0;
  let high = 0;
  let sign = 0;
  if ((code & 1) !== 0) {
    reader.skip(1);
  } else if ((code & 2) !== 0) {
    reader.skip(3);
    low = 1;
    sign = code & 4;
  } else {
    reader.skip(9);
    const top = (code >> 2) & 63;
    sign = code & 256;
    low = top < 32 ? readWord(reader, top) | (1 << top) : readWord(reader, 32);
    if (top >= 32) high = readWord(reader, top - 32) | (1 << (top - 32));
  }
  if (sign !== 0) {
    low = -low | 0;
    high = (~high + (low === 0 ? 1 : 0)) | 0;
  }
  if (single) {
    singles[1] = doubles[1];
    singleWords[0] = singleWords[1] + low;
    table.numbers[cell] = singles[0];
  } else {
    words[0] = words[2] + low;
    words[1] = words[3] + high + (words[0] >>> 0 < low >>> 0 ? 1 : 0);
    table.numbers[cell] = doubles[0];
  }
}

export function skipFloat(reader: BitReader): void {
  const code = reader.peek();
  reader.skip(code & 1 ? 1 : code & 2 ? 3 : 9 + ((code >> 2) & 63));
}

function readWord(reader: BitReader, count: number): number {
  return count <= 24 ? reader.bits(count) : reader.bits(16) | (reader.bits(count - 16) << 16);
}
