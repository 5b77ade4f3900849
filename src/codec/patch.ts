import { malformed } from "../errors.js";
import { align, inherit } from "./align.js";
import type { BitReader } from "./bit-reader.js";
import type { BitWriter } from "./bit-writer.js";
import { type Codec, checkDepth } from "./codec.js";
import { Composite, DATE, equal, firstDifference, NO_ITEMS, RECORD, type Snapshot } from "./snapshot.js";

/*
 * A change is the new value, or, after a composite, one bit and then either the new value or a patch:
 *
 *   struct      for each member, one bit and its change
 *   collection  steps of two bits each. KEEP, EDIT and ADD have a count; SEEK moves in the old items, and by 0 ends
 *   bytes       the lengths of the common start and end and of what lies between, then runs of kept and new bytes
 */
const KEEP = 0;
const EDIT = 1;
const ADD = 2;
const SEEK = 3;

export function writeChange(writer: BitWriter, codec: Codec, before: Snapshot, after: Snapshot): void {
  const patchable = after instanceof Composite && after.shape !== DATE;
  if (!(before instanceof Composite) || !writer.flag(patchable && after.shape === before.shape)) {
    codec.write(writer, after);
    return;
  }
  const next = after as Composite;
  if (before.bytes && next.bytes) {
    writeBytesPatch(writer, before.bytes, next.bytes);
  } else if (codec.struct) {
    const { members } = codec.struct;
    for (let i = 0; i < members.length; i++) {
      const changed = !equal(before.items[i], next.items[i]);
      if (writer.flag(changed)) writeChange(writer, members[i], before.items[i], next.items[i]);
    }
  } else {
    writeCollectionPatch(writer, codec, before, next);
  }
}

export function readChange(reader: BitReader, codec: Codec, before: Snapshot): Snapshot {
  if (!(before instanceof Composite)) return codec.read(reader);
  if (!reader.flag()) return inherit(before, codec.read(reader));
  checkDepth(++reader.depth, reader.limits);
  let after: Composite;
  if (before.bytes) {
    after = new Composite(before.shape, NO_ITEMS, null, readBytesPatch(reader, before.bytes));
  } else if (codec.struct) {
    const items = before.items.slice();
    const { members } = codec.struct;
    for (let i = 0; i < items.length; i++) if (reader.flag()) items[i] = readChange(reader, members[i], items[i]);
    after = new Composite(before.shape, items, before.keys, null, before.make);
  } else {
    after = readCollectionPatch(reader, codec, before);
  }
  reader.depth--;
  after.live = before.live;
  return after;
}

function writeCollectionPatch(writer: BitWriter, codec: Codec, before: Composite, after: Composite): void {
  const origins = align(before, after);
  const { items, keys } = after;
  const steps = new Uint8Array(items.length);
  for (let at = 0; at < items.length; at++) {
    const from = origins[at];
    steps[at] = from < 0 ? ADD : equal(before.items[from], items[at]) ? KEEP : EDIT;
  }
  for (let at = 0, cursor = 0; at < items.length; ) {
    const step = steps[at];
    const from = origins[at];
    let count = 1;
    while (steps[at + count] === step && (step === ADD || origins[at + count] === from + count)) count++;
    if (step !== ADD) {
      if (from !== cursor) {
        writer.bits(SEEK, 2);
        writer.int(from - cursor);
      }
      cursor = from + count;
    }
    writer.bits(step, 2);
    writer.small(count - 1);
    for (let i = 0; i < count && step !== KEEP; i++) {
      if (step === EDIT) {
        writeChange(writer, codec.item as Codec, before.items[from + i], items[at + i]);
      } else {
        if (keys) codec.key?.write(writer, keys[at + i]);
        codec.item?.write(writer, items[at + i]);
      }
    }
    at += count;
  }
  writer.bits(SEEK, 2);
  writer.int(0);
}

function readCollectionPatch(reader: BitReader, codec: Codec, before: Composite): Composite {
  if (before.shape === DATE) malformed("a patch to a date");
  const items: Snapshot[] = [];
  const keys: Snapshot[] | null = before.keys && [];
  const origins: number[] = [];
  const taken = new Uint8Array(before.items.length);
  for (let cursor = 0; ; ) {
    const step = reader.bits(2);
    if (step === SEEK) {
      const distance = reader.int();
      if (distance === 0) break;
      cursor += distance;
      continue;
    }
    for (let count = reader.small(); count >= 0; count--) {
      if (step === ADD) {
        keys?.push(codec.key?.read(reader));
        if (before.shape === RECORD && typeof keys?.at(-1) !== "string") malformed("a key is not a string");
        items.push(codec.item?.read(reader));
        origins.push(-1);
      } else {
        if (taken[cursor] !== 0) malformed("a patch names an item that is not there");
        taken[cursor] = 1;
        keys?.push(before.keys?.[cursor]);
        const old = before.items[cursor];
        items.push(step === KEEP ? old : readChange(reader, codec.item as Codec, old));
        origins.push(cursor++);
      }
    }
  }
  const after = new Composite(before.shape, items, keys);
  after.origins = origins;
  return after;
}

function writeBytesPatch(writer: BitWriter, before: Uint8Array, after: Uint8Array): void {
  const shorter = Math.min(before.length, after.length);
  const head = firstDifference(before, after, 0, shorter);
  let tail = 0;
  while (head + tail < shorter && before[before.length - 1 - tail] === after[after.length - 1 - tail]) tail++;
  const end = after.length - tail;
  const comparable = Math.min(end, before.length);
  writer.uint(head);
  writer.uint(tail);
  writer.uint(end - head);
  for (let at = head; at < end; ) {
    const keptFrom = at;
    at = firstDifference(before, after, at, comparable);
    const changedFrom = at;
    while (at < end && (at >= comparable || before[at] !== after[at])) at++;
    writer.uint(changedFrom - keptFrom);
    writer.uint(at - changedFrom);
    writer.bytes(after, changedFrom, at);
  }
}

function readBytesPatch(reader: BitReader, before: Uint8Array): Uint8Array {
  const head = reader.uint();
  const tail = reader.uint();
  const end = head + reader.uint();
  if (head + tail > before.length || end > before.length + reader.remaining / 8) malformed("a patch does not fit");
  const after = new Uint8Array(end + tail);
  after.set(before.subarray(0, end));
  after.set(before.subarray(before.length - tail), end);
  for (let at = head; at < end; ) {
    at += reader.uint();
    const changed = reader.count(8);
    if (at + changed > end) malformed("a patch does not fit");
    reader.bytes(after, at, at + changed);
    at += changed;
  }
  return after;
}
