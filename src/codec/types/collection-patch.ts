import { malformed } from "../../errors.js";
import type { BitReader } from "../bit-reader.js";
import type { BitWriter } from "../bit-writer.js";
import type { Collection } from "../capture-collection.js";
import { checkLength, countItems } from "../codec.js";
import { align } from "../diff.js";
import { readChange, writeChange } from "../patch.js";
import { Composite, equal, NO_ITEMS, type Snapshot } from "../snapshot.js";

// A patch is steps of two bits each. KEEP, EDIT and ADD have a count. SEEK moves in the old items, and by 0 ends it.
const KEEP = 0;
const EDIT = 1;
const ADD = 2;
const SEEK = 3;

export function writeCollectionPatch(writer: BitWriter, codec: Collection, before: Composite, after: Composite): void {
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
        writeChange(writer, codec.item, before.items[from + i], items[at + i]);
      } else {
        if (keys) codec.key?.write(writer, keys[at + i]);
        codec.item.write(writer, items[at + i]);
      }
    }
    at += count;
  }
  writer.bits(SEEK, 2);
  writer.int(0);
}

export function readCollectionPatch(reader: BitReader, codec: Collection, before: Composite): Composite {
  const items = NO_ITEMS.slice();
  const keys: Snapshot[] | null = before.keys && [];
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
        countItems(reader, 1);
        keys?.push(codec.key?.read(reader));
        items.push(codec.item.read(reader));
      } else {
        if (taken[cursor] !== 0) malformed("a patch names an item that is not there");
        taken[cursor] = 1;
        keys?.push(before.keys?.[cursor]);
        const old = before.items[cursor];
        items.push(step === KEEP ? old : readChange(reader, codec.item, old));
        cursor++;
      }
    }
  }
  checkLength(items.length, codec.max, reader.limits);
  return new Composite(codec, items, keys, null, before.instance);
}
