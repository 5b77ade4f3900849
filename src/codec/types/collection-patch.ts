import { malformed } from "../../errors.js";
import type { BitReader } from "../bit-reader.js";
import type { BitWriter } from "../bit-writer.js";
import type { Collection } from "../capture-collection.js";
import { checkLength, countItems } from "../codec.js";
import { align } from "../diff.js";
import { readChange, writeChange } from "../patch.js";
import { Composite, equal, NO_ITEMS, Ref, type Snapshot } from "../snapshot.js";

// A patch is steps of two bits each. KEEP, EDIT and ADD have a count. SEEK moves in the old items, and by 0 ends it.
const KEEP = 0;
const EDIT = 1;
const ADD = 2;
const SEEK = 3;

export function writeCollectionPatch(writer: BitWriter, codec: Collection, before: Composite, after: Composite): void {
  if (!writeEdits(writer, codec, before, after)) writeAligned(writer, codec, before, after);
  writer.bits(SEEK, 2);
  writer.int(0);
}

/** The usual patch: every item is where it was. Writes nothing, and returns false, if that is not plain to see. */
function writeEdits(writer: BitWriter, codec: Collection, before: Composite, after: Composite): boolean {
  const old = before.items;
  const { items, keys } = after;
  if (keys !== before.keys || items.length !== old.length || codec.kind === "set") return false;
  const start = writer.length;
  let done = 0;
  for (let at = 0; at < items.length; at++) {
    if (items[at] === old[at] && (items[at] !== 0 || Object.is(items[at], old[at]))) continue;
    let end = at;
    for (; end < items.length && !Object.is(items[end], old[end]); end++) {
      const item = items[end];
      // In an array, a run of scalars that differ may well have moved.
      const stays =
        item instanceof Composite
          ? !!item.live && item.live === (old[end] as Composite)?.live
          : end === at && !(item instanceof Ref || old[end] instanceof Ref);
      if (keys || stays) continue;
      writer.truncate(start);
      return false;
    }
    if (end === at) continue;
    if (at > done) writeStep(writer, KEEP, at - done);
    writeStep(writer, EDIT, end - at);
    for (; at < end; at++) writeChange(writer, codec.item, old[at], items[at]);
    done = end;
  }
  if (done < items.length) writeStep(writer, KEEP, items.length - done);
  return true;
}

function writeStep(writer: BitWriter, step: number, count: number): void {
  writer.bits(step, 2);
  writer.small(count - 1);
}

function writeAligned(writer: BitWriter, codec: Collection, before: Composite, after: Composite): void {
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
    writeStep(writer, step, count);
    for (let i = 0; i < count && step !== KEEP; i++) {
      if (step === EDIT) {
        writeChange(writer, codec.item, before.items[from + i], items[at + i]);
      } else {
        if (keys) codec.key?.write(writer, keys[at + i]);
        codec.item.write(writer, items[at + i]);
      }
    }
    at += count;
  }
}

/** A patch with more gaps than this is applied by going through the whole collection. */
const MOST_GAPS = 8;

/** What a patch does that neither moves nor inserts: the usual kind, which takes no time for the items that it keeps. */
export class Edits {
  /** The old items that go, as pairs of a place and a count, and their keys. */
  readonly gaps: number[] = [];
  readonly removed: Snapshot[] = [];
  /** The new places of the items that have changed. Those from `kept` on are new. */
  readonly edited: number[] = [];
  kept = 0;

  constructor(readonly lengthBefore: number) {}
}

/** A snapshot that knows how it differs from the last, which has been applied to `inherited`. */
export class EditedComposite extends Composite {
  edits: Edits | null = null;
}

export function readCollectionPatch(reader: BitReader, codec: Collection, before: Composite): Composite {
  const { length } = before.items;
  const edits = new Edits(length);
  const { gaps, edited } = edits;
  const values = NO_ITEMS.slice();
  const addedKeys = NO_ITEMS.slice();
  let cursor = 0;
  let step = reader.bits(2);
  let distance = 0;
  for (; ; step = reader.bits(2)) {
    if (step === SEEK) distance = reader.int();
    const hasAdded = values.length > edited.length;
    if (step === SEEK ? distance <= 0 || hasAdded || gaps.length === 2 * MOST_GAPS : hasAdded && step !== ADD) break;
    const count = step === SEEK ? distance : reader.small() + 1;
    if (step === ADD) {
      readAdded(reader, codec, count, addedKeys, values);
      continue;
    }
    if (cursor + count > length) malformed("a patch names an item that is not there");
    if (step === SEEK) gaps.push(cursor, count);
    for (let i = 0; i < count && step === EDIT; i++) {
      edited.push(edits.kept + i);
      values.push(readChange(reader, codec.item, before.items[cursor + i]));
    }
    cursor += count;
    if (step !== SEEK) edits.kept += count;
  }
  const isOver = step === SEEK && distance === 0;
  const passed = gaps.length;
  if (cursor < length) gaps.push(cursor, length - cursor);
  const usesUp = isOver && reader.usesUp;
  const items = usesUp ? before.items : before.items.slice();
  const keepsKeys = usesUp || (isOver && gaps.length + addedKeys.length === 0);
  const keys = keepsKeys ? before.keys : (before.keys?.slice() ?? null);
  for (let at = gaps.length - 2; at >= 0; at -= 2) {
    const gone = items.splice(gaps[at], gaps[at + 1]);
    if (isOver) for (const key of keys?.splice(gaps[at], gaps[at + 1]) ?? gone) edits.removed.push(key);
    else keys?.splice(gaps[at], gaps[at + 1]);
  }
  for (let i = 0; i < values.length; i++) items[i < edited.length ? edited[i] : items.length] = values[i];
  for (let i = 0; i < addedKeys.length; i++) keys?.push(addedKeys[i]);
  const after = new EditedComposite(codec, items, keys, null, before.instance);
  if (isOver) {
    after.edits = before.live ? edits : null;
  } else {
    const taken = new Uint8Array(length).fill(1, 0, cursor);
    for (let at = 0; at < passed; at += 2) taken.fill(0, gaps[at], gaps[at] + gaps[at + 1]);
    if (step === SEEK) readRest(reader, before, after, taken, cursor + distance, reader.bits(2));
    else readRest(reader, before, after, taken, cursor, step);
  }
  checkLength(items.length, codec.max, reader.limits);
  return after;
}

function readAdded(
  reader: BitReader,
  codec: Collection,
  count: number,
  keys: Snapshot[] | null,
  items: Snapshot[],
): void {
  countItems(reader, count);
  for (let i = 0; i < count; i++) {
    if (codec.key) keys?.push(codec.key.read(reader));
    items.push(codec.item.read(reader));
  }
}

/** Reads on from a step that moves or inserts, and adds to `after`. */
function readRest(
  reader: BitReader,
  before: Composite,
  after: Composite,
  taken: Uint8Array,
  from: number,
  first: number,
): void {
  const { items, keys } = after;
  const codec = after.type as Collection;
  for (let cursor = from, step = first; ; step = reader.bits(2)) {
    if (step === SEEK) {
      const distance = reader.int();
      if (distance === 0) return;
      cursor += distance;
    } else if (step === ADD) {
      readAdded(reader, codec, reader.small() + 1, keys, items);
    } else {
      for (let count = reader.small(); count >= 0; count--, cursor++) {
        if (taken[cursor] !== 0) malformed("a patch names an item that is not there");
        taken[cursor] = 1;
        keys?.push(before.keys?.[cursor]);
        const old = before.items[cursor];
        items.push(step === KEEP ? old : readChange(reader, codec.item, old));
      }
    }
  }
}
