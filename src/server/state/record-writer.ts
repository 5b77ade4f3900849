import type { BitReader } from "../../codec/bit-reader.js";
import { BitWriter } from "../../codec/bit-writer.js";
import { writeChange } from "../../codec/patch.js";
import { Composite, type Snapshot } from "../../codec/snapshot.js";
import { isWhole } from "../../codec/types/numbers.js";
import { prepareGuess, writeFloat } from "../../protocol/floats.js";
import {
  codeOf,
  FLOAT_FOLLOWS,
  LISTED,
  MASK_SLOTS,
  MAX_DELTA,
  NO_DELTA,
  readKind,
  readList,
  skipNumber,
  WHOLE,
  writeKind,
  writeList,
  writeNumber,
  writeOwnership,
  writeSpan,
  writeValue,
} from "../../protocol/record.js";
import { ABSENT, DOUBLE, SINGLE, STEPPED } from "../../protocol/state-table.js";
import type { ServerObject } from "./server-object.js";
import type { Table } from "./table.js";

/**
 * Encodes the records of one class. `commit` takes a scanned row's changes into the table, and encodes the one record that
 * all peers in step share. The `write…` methods only read the table, and serve the peers that cannot use that.
 */
export class RecordWriter {
  /** Told how many bits each slot takes in a record that is not shared. */
  meter: ((slot: number, bits: number) => void) | undefined;
  /** By cell, where in `log.changes` this send's change starts, and after it where it ends. */
  private readonly changeSpans = new Map<number, number>();
  private readonly changeBounds: number[] = [];
  private readonly list: Int32Array;
  /** The open slots, and their list as it goes on the wire. */
  private readonly openSlots: Int32Array;
  private readonly openList = new BitWriter(4);

  constructor(private readonly table: Table) {
    this.list = new Int32Array(table.width);
    this.openSlots = Int32Array.from(table.open.keys()).filter((slot) => table.open[slot] !== 0);
    writeList(this.openList, this.openSlots, this.openSlots.length);
    this.openList.settle();
  }

  beginCapture(): void {
    if (this.changeBounds.length === 0) return;
    this.changeSpans.clear();
    this.changeBounds.length = 0;
  }

  /** Takes a scanned row's changes, and encodes the record that every peer in step will get. */
  commit(row: number, count: number): void {
    const { log, changed, next, numbers, deltas, stamps, kinds } = this.table;
    const { records, stamp, previousTick } = log;
    const index = this.table.indexes[row];
    const lastStamp = log.stamps[index];
    if (lastStamp > previousTick || this.table.takesWrites[row] !== 0 || !this.table.allOpen)
      count = this.commitUnshared(row, count);
    if (count === 0) return;

    const start = records.length;
    const carried = lastStamp === previousTick && log.spans[index] !== 0 ? this.table.masks[row] : 0;
    let mask = 0;
    for (let i = 0; i < count; i++) mask |= 1 << changed[i];
    if (changed[count - 1] >= MASK_SLOTS) mask = 0;
    const repeats = mask === carried && mask !== 0;
    // A gap of 0 and REPEAT are a one bit each.
    records.bits(repeats ? 0b11 : 1, repeats ? 2 : 1);
    if (!repeats) this.writeListed(records, changed, count, carried !== 0);

    const base = row * this.table.width;
    for (let i = 0; i < count; i++) {
      const slot = changed[i];
      const cell = base + slot;
      const number = next[slot];
      const difference = number - numbers[cell];
      const lastDelta = deltas[cell];
      const predicts = slot < MASK_SLOTS && ((carried >> slot) & 1) !== 0;
      const predicted = predicts && lastDelta !== NO_DELTA ? lastDelta : 0;
      // The first two branches are shortcuts for what the last one would do.
      if (kinds[slot] === STEPPED && Math.abs(difference) < MAX_DELTA) {
        const delta = (difference << this.table.wraps[slot]) >> this.table.wraps[slot];
        deltas[cell] = delta;
        records.small(codeOf(delta - predicted));
      } else if (kinds[slot] === DOUBLE && number !== Math.floor(number) && !Number.isNaN(difference)) {
        deltas[cell] = NO_DELTA;
        records.bits(FLOAT_FOLLOWS, 2);
        prepareGuess(this.table, cell);
        numbers[cell] = number;
        writeFloat(records, this.table, cell, false, predicts);
      } else {
        this.store(row, slot);
        this.writeChange(records, row, slot, predicts ? predicted : undefined);
      }
      numbers[cell] = number;
      stamps[cell] = stamp;
    }
    this.table.masks[row] = mask;
    log.share(index, start, carried !== 0);
  }

  /** Takes changes that cannot be sent as differences, because the row has changed once already since the last send. */
  commitAside(row: number, count: number): void {
    const { log } = this.table;
    const object = this.table.objectAt(row);
    for (let i = 0; i < count; i++) {
      const slot = this.table.changed[i];
      this.keepOld(row, slot);
      this.table.put(row, slot, this.table.next[slot], this.takeSnapshot(slot));
      this.table.stamps[row * this.table.width + slot] = log.stamp;
      if (this.table.open[slot]) log.changeAside(object);
    }
    object.capturedAsideAt = log.stamp;
    log.touch(object);
  }

  /** An object's ID, class and ownership, and the open slots that changed after `since`, which is −1 for all. */
  writeArrival(writer: BitWriter, object: ServerObject, lastID: number, since: number): void {
    writer.flag(true);
    writer.int(object.id - lastID - 1);
    const { log } = this.table;
    const { index, row } = object;
    const stamp = log.stamps[index];
    const cached = since < 0 && stamp <= log.previousTick && !this.meter;
    if (cached && log.arrivals.copy(writer, index, stamp)) return;
    const start = writer.length;
    writer.small(object.classID - 1);
    writeOwnership(writer, object);
    if (since >= 0) {
      this.writeValues(writer, row, this.list, this.listOpenSince(row, since), since);
    } else {
      writer.copy(this.openList, 0, this.openList.length);
      this.writeEach(writer, row, this.openSlots, this.openSlots.length, -1);
    }
    // Only what some other peer has too is likely to be asked for again.
    if (cached && log.usersOf(index) > 0) log.arrivals.keep(writer, start, index, log);
  }

  /** For a peer that has the object as it was at `since`, which is too long ago for a difference. */
  writeWhole(writer: BitWriter, object: ServerObject, since: number): void {
    const { previousTick, tick } = this.table.log;
    writeKind(writer, WHOLE);
    // A change of parent is a jump.
    if (writer.flag(Math.max(object.ownershipAt, object.teleportedAt) > since)) writeOwnership(writer, object);
    writer.flag(object.teleportedAt > since);
    writeSpan(writer, since, previousTick, tick);
    this.writeValues(writer, object.row, this.list, this.listOpenSince(object.row, since), since);
  }

  /** The change that a slot took in this send, for a peer that cannot predict it. */
  writeSlotChange(writer: BitWriter, row: number, slot: number): void {
    const start = writer.length;
    this.writeChange(writer, row, slot, undefined);
    this.meter?.(slot, writer.length - start);
  }

  /** This send's record for a peer that has the row's last values, but not how they came about. */
  writeUnpredicted(writer: BitWriter, row: number): void {
    let count = 0;
    for (let rest = this.table.masks[row]; rest !== 0; rest &= rest - 1)
      this.list[count++] = 31 - Math.clz32(rest & -rest);
    count ||= this.listOpenSince(row, this.table.log.previousTick);
    this.writeListed(writer, this.list, count, false);
    for (let i = 0; i < count; i++) this.writeSlotChange(writer, row, this.list[i]);
  }

  private writeValues(writer: BitWriter, row: number, list: Int32Array, count: number, since: number): void {
    writeList(writer, list, count);
    this.writeEach(writer, row, list, count, since);
  }

  /** A slot's value for a peer that has it as it was at `since`, or with −1, not at all. */
  writeSince(writer: BitWriter, row: number, slot: number, since: number): void {
    const { table } = this;
    const { field, codec } = table.schema.slots[slot];
    const version = field.holdsComposites && since >= 0 && table.log.history.find(table.objectAt(row), slot, since);
    const value = version && table.snapshot(row, slot);
    if (!version || !(value instanceof Composite)) {
      writeValue(writer, table, row, slot);
      return;
    }
    if (version.change?.to !== value) {
      version.change = { to: value, bits: new BitWriter(4) };
      writeChange(version.change.bits, codec, version.value, value);
      version.change.bits.settle();
    }
    writer.flag(true);
    writer.copy(version.change.bits, 0, version.change.bits.length);
  }

  /** The same, for a frame. */
  writeSlot(writer: BitWriter, row: number, slot: number, since: number): void {
    const start = writer.length;
    this.writeSince(writer, row, slot, since);
    this.meter?.(slot, writer.length - start);
  }

  /** Tells `meter` what each slot takes in the row's shared record, which `reader` is at the start of. */
  measureShared(reader: BitReader, row: number): void {
    const { table, list } = this;
    reader.small();
    if (readKind(reader) === LISTED) {
      reader.flag();
      readList(reader, list);
    }
    for (let i = 0, count = this.listOpenSince(row, table.log.previousTick); i < count; i++) {
      const start = reader.remaining;
      if (!skipNumber(reader, table, list[i])) {
        const at = this.changeSpans.get(row * table.width + list[i]) as number;
        reader.skip(this.changeBounds[at + 1] - this.changeBounds[at]);
      }
      this.meter?.(list[i], start - reader.remaining);
    }
  }

  private writeChange(writer: BitWriter, row: number, slot: number, predicted: number | undefined): void {
    if (!writeNumber(writer, this.table, row, slot, predicted)) this.copyChange(writer, row * this.table.width + slot);
  }

  private writeEach(writer: BitWriter, row: number, list: Int32Array, count: number, since: number): void {
    const plain = since < 0 && !this.meter;
    for (let i = 0; i < count; i++) {
      if (plain) writeValue(writer, this.table, row, list[i]);
      else this.writeSlot(writer, row, list[i], since);
    }
  }

  private listOpenSince(row: number, since: number): number {
    let count = 0;
    for (let slot = 0; slot < this.table.width; slot++) {
      if (this.table.open[slot] !== 0 && this.table.stamps[row * this.table.width + slot] > since)
        this.list[count++] = slot;
    }
    return count;
  }

  private writeListed(writer: BitWriter, list: Int32Array, count: number, predicts: boolean): void {
    writeKind(writer, LISTED);
    writer.flag(predicts);
    writeList(writer, list, count);
  }

  /** Takes the changes that go in no shared record, and returns how many others are left in `changed`. */
  private commitUnshared(row: number, count: number): number {
    const { log, changed } = this.table;
    if (log.stamps[this.table.indexes[row]] > log.previousTick) {
      this.commitAside(row, count);
      return 0;
    }
    let kept = 0;
    for (let i = 0; i < count; i++) {
      if (this.table.open[changed[i]] !== 0) changed[kept++] = changed[i];
      else this.store(row, changed[i]);
    }
    if (kept < count || this.table.takesWrites[row] !== 0) log.touch(this.table.objectAt(row));
    return kept;
  }

  private store(row: number, slot: number): void {
    const cell = row * this.table.width + slot;
    const number = this.table.next[slot];
    const before = this.table.numbers[cell];
    const kind = this.table.kinds[slot];
    if (kind === DOUBLE || kind === SINGLE) prepareGuess(this.table, cell);
    const counted = kind === STEPPED || (kind === DOUBLE && isWhole(before) && isWhole(number));
    const fits = counted && Math.abs(number - before) < MAX_DELTA;
    this.table.deltas[cell] = fits ? ((number - before) << this.table.wraps[slot]) >> this.table.wraps[slot] : NO_DELTA;
    this.keepOld(row, slot);
    this.table.stamps[cell] = this.table.log.stamp;
    const after = this.takeSnapshot(slot);
    if (Number.isNaN(number)) {
      const { changes } = this.table.log;
      const old = this.table.snapshot(row, slot);
      this.changeSpans.set(cell, this.changeBounds.push(changes.length) - 1);
      writeChange(changes, this.table.schema.slots[slot].codec, old === ABSENT ? undefined : old, after);
      this.changeBounds.push(changes.length);
      changes.settle();
    }
    this.table.put(row, slot, number, after);
  }

  private keepOld(row: number, slot: number): void {
    const { table } = this;
    const { history, stamp } = table.log;
    const old = table.snapshot(row, slot);
    if (old instanceof Composite)
      history.note(table.objectAt(row), slot, old, table.stamps[row * table.width + slot], stamp);
  }

  private takeSnapshot(slot: number): Snapshot {
    const snapshot = this.table.nextSnapshots[slot];
    this.table.nextSnapshots[slot] = undefined;
    return snapshot;
  }

  private copyChange(writer: BitWriter, cell: number): void {
    const at = this.changeSpans.get(cell) as number;
    writer.copy(this.table.log.changes, this.changeBounds[at], this.changeBounds[at + 1] - this.changeBounds[at]);
  }
}

/** Surprises below this size have their bits looked up. */
export const SURPRISES = 2048;
let surprises: Int32Array | undefined;

/** By surprise plus `SURPRISES`: its bits, shifted up by five, and their count. */
export function surpriseBits(): Int32Array {
  const writer = new BitWriter();
  surprises ??= Int32Array.from({ length: 2 * SURPRISES }, (_, i) => {
    writer.reset().small(codeOf(i - SURPRISES));
    return (writer.peek().reduceRight((word, byte) => (word << 8) | byte, 0) << 5) | writer.length;
  });
  return surprises;
}

/**
 * Source code for the end of a generated scan: `commit`, with a fast path for a mover whose record is a REPEAT of small
 * surprises in the `repeatable` slots. It gathers the record's bits in `bits` and `length`.
 */
export function commitSource(repeatable: number[]): string {
  const slots = repeatable.map((slot) => {
    const cell = `(base + ${slot}) | 0`;
    return `if (mask & ${1 << slot}) {
      const code = surpriseBits[(surprise${slot} + ${SURPRISES}) | 0];
      if (length + (code & 31) > 31) { records.bits(bits, length); bits = length = 0; }
      bits |= (code >> 5) << length;
      length += code & 31;
      numbers[${cell}] = next[${slot}];
      deltas[${cell}] += surprise${slot};
      stamps[${cell}] = stamp;
    }`;
  });
  return `const index = indexes[row];
    if (mask === masks[row] && takesWrites[row] === 0 && log.stamps[index] === previousTick && log.spans[index] !== 0) {
      const start = records.length;
      let bits = 0b11, length = 2;
      ${slots.join("\n")}
      records.bits(bits, length);
      log.share(index, start, true);
    } else {
      table.records.commit(row, count);
    }`;
}
