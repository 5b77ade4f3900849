import type { BitReader } from "../codec/bit-reader.js";
import type { BitWriter } from "../codec/bit-writer.js";
import { inherit } from "../codec/diff.js";
import { readChange } from "../codec/patch.js";
import type { Snapshot } from "../codec/snapshot.js";
import { readCount, wrapCount, writeCount } from "../codec/types/numbers.js";
import { malformed } from "../errors.js";
import type { Direction } from "../schema/direction.js";
import type { OwnerID } from "../schema/synchronisable.js";
import { prepareGuess, readFloat, skipFloat, writeFloat } from "./floats.js";
import { ABSENT, DOUBLE, SINGLE, STEPPED, type StateTable } from "./state-table.js";

/*
 * A roster section updates a list of objects that both sides keep in the same order. Each record starts with how many
 * objects to pass over, and then one of these, written as that many zero bits and a one:
 *
 *   REPEAT  the same slots as the object's last record, each predicted to change as it did then
 *   LISTED  one bit for whether the last record still predicts, a list of slots, and their changes
 *   WHOLE   one bit and the owner and mode, one bit for a teleport, the ticks that it covers, a list of slots, and their values
 *   LEAVE   the object is no longer on this roster
 *   END     arrivals follow, each after a one bit: ID, class, owner and mode, a list of slots, their values
 *
 * A section of last values is a list of such arrivals, for despawned objects. They are gone again when the frame ends.
 */
export const REPEAT = 0;
export const LISTED = 1;
export const WHOLE = 2;
export const LEAVE = 3;
export const END = 4;

/** Only the first slots fit in a mask, and only they are predicted. */
export const MASK_SLOTS = 30;
/** In the server's `deltas`: the last change cannot be sent as a difference. */
export const NO_DELTA = -(2 ** 30);
export const MAX_DELTA = 2 ** 28;
/** The code that says "the value follows". It is rare, so it sits where codes are already long. */
const ESCAPE = 126;
/** The two bits in front of a double that is sent as a float. */
export const FLOAT_FOLLOWS = 0b10;

export function writeKind(writer: BitWriter, kind: number): void {
  writer.bits(1 << kind, kind + 1);
}

export function readKind(reader: BitReader): number {
  let kind = REPEAT;
  while (!reader.flag()) if (++kind > END) malformed("an unknown kind of record");
  return kind;
}

export function writeList(writer: BitWriter, list: Int32Array, count: number): void {
  writer.small(count);
  for (let i = 0, next = 0; i < count; next = list[i++] + 1) writer.small(list[i] - next);
}

/** Fills `list` with rising indexes below its length, and returns how many. */
export function readList(reader: BitReader, list: Int32Array): number {
  const count = reader.small();
  for (let i = 0, next = 0; i < count; i++) {
    next += reader.small();
    if (next >= list.length) malformed("a field that the class does not have");
    list[i] = next++;
  }
  return count;
}

export function maskOf(list: Int32Array, count: number): number {
  let mask = 0;
  for (let i = 0; i < count; i++) mask |= 1 << list[i];
  return count > 0 && list[count - 1] < MASK_SLOTS ? mask : 0;
}

/** How many ticks a record's changes have taken, so that a display can spread them out. 0 is one send's worth. */
export function writeSpan(writer: BitWriter, since: number, previousTick: number, tick: number): void {
  writer.uint(since < previousTick ? tick - since : 0);
}

/** Returns the tick at which the changes began, or −1 for the send before. */
export function readSpan(reader: BitReader, tick: number): number {
  const ticks = reader.uint();
  return ticks > 0 ? tick - ticks : -1;
}

/** Parents nest no deeper than this. */
export const MAX_NESTING = 64;

export interface Ownership {
  ownerID: OwnerID;
  objectMode: Direction;
  /** 0 for none. */
  parentID: number;
}

export function writeOwnership(writer: BitWriter, { ownerID, objectMode, parentID }: Ownership): void {
  writer.uint(ownerID === null ? 0 : ownerID === "everyone" ? 1 : ownerID + 1);
  if (parentID !== 0) {
    // No mode is 0, so an object without a parent pays nothing.
    writer.bits(0, 2);
    writer.uint(parentID);
  }
  writer.bits(objectMode, 2);
}

export function readOwnership(reader: BitReader, into: Ownership): void {
  const owner = reader.uint();
  into.ownerID = owner === 0 ? null : owner === 1 ? "everyone" : owner - 1;
  const mode = reader.bits(2);
  into.parentID = mode === 0 ? reader.uint() : 0;
  into.objectMode = (mode || reader.bits(2) || malformed("an unknown mode")) as Direction;
}

/** Where a slot can hold a collection, one bit comes first. A one stands for a change from what the client has. */
export function writeValue(writer: BitWriter, slots: StateTable, row: number, slot: number): void {
  const { codec, field } = slots.schema.slots[slot];
  if (codec.steps) {
    writeCount(writer, slots.numbers[row * slots.width + slot], codec.steps);
    return;
  }
  if (field.holdsComposites) writer.flag(false);
  codec.write(writer, slots.get(row, slot) as Snapshot);
}

export function readValue(reader: BitReader, slots: StateTable, row: number, slot: number): void {
  const { codec, field } = slots.schema.slots[slot];
  const before = slots.snapshot(row, slot);
  slots.deltas[row * slots.width + slot] = 0;
  if (codec.steps) slots.numbers[row * slots.width + slot] = readCount(reader, codec.steps);
  else if (field.holdsComposites && reader.flag()) slots.set(row, slot, readChange(reader, codec, before as Snapshot));
  else slots.set(row, slot, before === ABSENT ? codec.read(reader) : inherit(before, codec.read(reader)));
}

/** The code for a delta that is `surprise` more than was predicted: zig-zag, with a gap left for the escape. */
export function codeOf(surprise: number): number {
  const code = (surprise << 1) ^ (surprise >> 31);
  return code < ESCAPE ? code : code + 1;
}

/**
 * Writes the change that a slot has just taken. Returns false if that must be followed by `writeChange`.
 *
 *   stepped  the code of its delta, or ESCAPE and the count
 *   double   1 and that code between whole numbers, 01 and a float, or 00 and a change
 *   single   1 and a float, or 0 and a change
 */
export function writeNumber(
  writer: BitWriter,
  slots: StateTable,
  row: number,
  slot: number,
  /** The delta that the receiver expects, or `undefined` if it has not seen the last change. */
  predicted: number | undefined,
): boolean {
  const kind = slots.kinds[slot];
  const cell = row * slots.width + slot;
  const delta = slots.deltas[cell];
  const isNumber = !Number.isNaN(slots.numbers[cell]);
  if (delta !== NO_DELTA) {
    if (kind === DOUBLE) writer.bits(1, 1);
    writer.small(codeOf(delta - (predicted ?? 0)));
  } else if (kind === STEPPED) {
    writer.small(ESCAPE);
    writeValue(writer, slots, row, slot);
  } else if (kind === DOUBLE) {
    writer.bits(isNumber ? FLOAT_FOLLOWS : 0, 2);
    if (isNumber) writeFloat(writer, slots, cell, false, predicted !== undefined);
  } else if (kind === SINGLE && writer.flag(isNumber)) {
    writeFloat(writer, slots, cell, true, predicted !== undefined);
  }
  return isNumber;
}

/** Passes over what `writeNumber` wrote, and returns what that did. */
export function skipNumber(reader: BitReader, { kinds, schema }: StateTable, slot: number): boolean {
  const kind = kinds[slot];
  if (kind === STEPPED || (kind === DOUBLE && reader.flag())) {
    if (reader.small() === ESCAPE) schema.slots[slot].codec.read(reader);
    return true;
  }
  if (kind > SINGLE || !reader.flag()) return false;
  skipFloat(reader);
  return true;
}

/** Reads a slot's change. Returns whether it went from one number to another, which can be assigned as it is. */
export function readSlotChange(
  reader: BitReader,
  slots: StateTable,
  row: number,
  slot: number,
  predicts: boolean,
): boolean {
  const kind = slots.kinds[slot];
  const cell = row * slots.width + slot;
  if (kind === DOUBLE || kind === SINGLE) prepareGuess(slots, cell);
  if (kind !== STEPPED && (kind !== DOUBLE || !reader.flag()))
    return readWithoutDelta(reader, slots, row, slot, predicts);
  let code = reader.small();
  if (code >= ESCAPE && code-- === ESCAPE) {
    readValue(reader, slots, row, slot);
    return kind === STEPPED;
  }
  const delta = ((predicts ? slots.deltas[cell] : 0) + ((code >>> 1) ^ -(code & 1))) | 0;
  const wrap = slots.wraps[slot];
  const number = slots.numbers[cell] + delta;
  slots.deltas[cell] = delta;
  slots.numbers[cell] = wrap === 0 ? number : wrapCount(number, wrap);
  return true;
}

/**
 * A shortcut through the slots of a REPEAT record: stepped ones, in `mask`, whose codes are short.
 * `word` is the next 25 bits, of which the record's gap and kind have taken `used`. Returns the slots left for `readSlotChange`.
 */
export function readShortCodes(
  reader: BitReader,
  { numbers, deltas, wraps }: StateTable,
  base: number,
  mask: number,
  word: number,
  used: number,
): number {
  let rest = mask;
  for (word >>= used; rest !== 0 && (word & 0x3f) !== 0; rest &= rest - 1) {
    const zeros = 31 - Math.clz32(word & -word);
    const length = (2 * zeros + 1) | 0;
    if (used + length > 25) break;
    const code = (((word >> (zeros + 1)) & ~(-1 << zeros)) + (1 << zeros) - 1) | 0;
    const slot = 31 - Math.clz32(rest & -rest);
    const cell = (base + slot) | 0;
    const delta = (deltas[cell] + ((code >> 1) ^ (0 - (code & 1)))) | 0;
    deltas[cell] = delta;
    if (wraps[slot] === 0) numbers[cell] += delta;
    else numbers[cell] = wrapCount((numbers[cell] + delta) | 0, wraps[slot]);
    word >>= length;
    used = (used + length) | 0;
  }
  reader.skip(used);
  return rest;
}

function readWithoutDelta(reader: BitReader, slots: StateTable, row: number, slot: number, predicts: boolean): boolean {
  const kind = slots.kinds[slot];
  const cell = row * slots.width + slot;
  slots.deltas[cell] = 0;
  if (kind <= SINGLE && reader.flag()) {
    const wasNumber = !Number.isNaN(slots.numbers[cell]);
    if (!wasNumber) slots.clear(row, slot, slot + 1);
    readFloat(reader, slots, cell, kind === SINGLE, predicts);
    return wasNumber;
  }
  const before = slots.snapshot(row, slot);
  reader.usesUp = slots.ownsSnapshots(row);
  slots.set(row, slot, readChange(reader, slots.schema.slots[slot].codec, before === ABSENT ? undefined : before));
  reader.usesUp = false;
  return false;
}
