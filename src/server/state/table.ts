import { BitWriter } from "../../codec/bit-writer.js";
import { writeChange } from "../../codec/patch.js";
import { type Snapshot, unlinked } from "../../codec/snapshot.js";
import { isWhole } from "../../codec/types/numbers.js";
import {
  codeOf,
  FLOAT_FOLLOWS,
  LISTED,
  MASK_SLOTS,
  MAX_DELTA,
  NO_DELTA,
  writeKind,
  writeList,
  writeNumber,
  writeValue,
} from "../../protocol/record.js";
import { ABSENT, DOUBLE, grown, STEPPED, StateTable } from "../../protocol/state-table.js";
import type { Schema } from "../../schema/schema.js";
import type { ReckoningSender } from "../reckoning/sender.js";
import type { ChangeLog } from "./change-log.js";
import type { ServerObject } from "./server-object.js";

/** Whether a row is compared: never, at every send, or once a second. */
export const UNWATCHED = 0;
export const AWAKE = 1;
export const ASLEEP = 2;

/** The server's captured copy of one class. It takes the changes that a scan finds, and encodes them. */
export class Table extends StateTable {
  readonly objects: (object | null)[] = [];
  states = new Uint8Array();
  /** How many rows are in each state. */
  readonly counts = [0, 0, 0];
  /** By row: its index in the ledger, and whether any change has to be shown to its `Overrides`. */
  indexes = new Int32Array();
  owned = new Uint8Array();
  /** By cell: the stamp of its last change. */
  stamps = new Float64Array();
  /** By cell, for reckoned fields: what a scan takes in place of the object's own value, unless it is NaN. */
  reckoned = new Float64Array();
  reckoner: ReckoningSender | null = null;
  /** By row and then by flat struct: the instance that was last looked at. By struct: whether it has been reported. */
  readonly structs: (object | null)[] = [];
  readonly hasExtraMember: Uint8Array;
  /** By slot: whether every viewer receives it. */
  readonly open: Uint8Array;
  /** A scan puts one row's changed slots in `changed`, and their values in `next`, or if that is NaN in `nextSnapshots`. */
  readonly changed: Int32Array;
  readonly next: Float64Array;
  readonly nextSnapshots: Snapshot[] = [];
  /** By cell, where in `log.changes` this send's change starts, and after it where it ends. */
  private readonly changeSpans = new Map<number, number>();
  private readonly changeBounds: number[] = [];
  private readonly list: Int32Array;
  readonly allOpen: boolean;
  /** The open slots, and their list as it goes on the wire. */
  private readonly openSlots: Int32Array;
  private readonly openList = new BitWriter(4);

  constructor(
    schema: Schema,
    readonly log: ChangeLog,
  ) {
    super(schema, 1.125);
    this.open = Uint8Array.from(schema.slots, (slot) => Number(slot.field.open));
    this.allOpen = !this.open.includes(0);
    this.openSlots = Int32Array.from(schema.slots.keys()).filter((slot) => this.open[slot] !== 0);
    writeList(this.openList, this.openSlots, this.openSlots.length);
    this.openList.settle();
    this.hasExtraMember = new Uint8Array(schema.structs.length);
    this.changed = new Int32Array(this.width);
    this.next = new Float64Array(this.width);
    this.list = new Int32Array(this.width);
  }

  add(object: ServerObject): void {
    const row = this.addRow();
    object.row = row;
    this.indexes[row] = object.index;
    this.objects[row] = object.instance;
    this.owned[row] = 0;
    this.reckoner?.add(row);
    this.forgetStructs(row);
    const { slots } = this.schema;
    for (let slot = 0; slot < slots.length; slot++) {
      this.set(row, slot, unlinked(slots[slot].initial));
      this.stamps[row * this.width + slot] = 0;
    }
  }

  override removeRow(row: number): void {
    this.objects[row] = null;
    this.forgetStructs(row);
    super.removeRow(row);
  }

  objectAt(row: number): ServerObject {
    return this.log.object(this.indexes[row]);
  }

  setState(row: number, state: number): void {
    this.counts[this.states[row]]--;
    this.counts[state]++;
    this.states[row] = state;
  }

  beginSend(): void {
    if (this.changeBounds.length === 0) return;
    this.changeSpans.clear();
    this.changeBounds.length = 0;
  }

  /** Takes a scanned row's changes, and encodes the record that every peer in step will get. */
  commit(row: number, count: number): void {
    const { log, changed, next, numbers, deltas, stamps, kinds } = this;
    const { records, stamp, previousTick } = log;
    const index = this.indexes[row];
    const lastStamp = log.stamps[index];
    if (lastStamp > previousTick || this.owned[row] !== 0 || !this.allOpen) count = this.commitUnshared(row, count);
    if (count === 0) return;

    const start = records.length;
    const carried = lastStamp === previousTick && log.spans[index] !== 0 ? this.masks[row] : 0;
    let mask = 0;
    for (let i = 0; i < count; i++) mask |= 1 << changed[i];
    if (changed[count - 1] >= MASK_SLOTS) mask = 0;
    const repeats = mask === carried && mask !== 0;
    // A gap of 0 and REPEAT are a one bit each.
    records.bits(repeats ? 0b11 : 1, repeats ? 2 : 1);
    if (!repeats) this.writeListed(records, changed, count, carried !== 0);

    const base = row * this.width;
    const shortcuts = log.meter === null;
    for (let i = 0; i < count; i++) {
      const slot = changed[i];
      const cell = base + slot;
      const number = next[slot];
      const difference = number - numbers[cell];
      const lastDelta = deltas[cell];
      const predicted = slot < MASK_SLOTS && ((carried >> slot) & 1) !== 0 && lastDelta !== NO_DELTA ? lastDelta : 0;
      // The first two branches are shortcuts for what the last one would do.
      if (shortcuts && kinds[slot] === STEPPED && Math.abs(difference) < MAX_DELTA) {
        const delta = (difference << this.wraps[slot]) >> this.wraps[slot];
        deltas[cell] = delta;
        records.small(codeOf(delta - predicted));
      } else if (shortcuts && kinds[slot] === DOUBLE && number !== Math.floor(number) && !Number.isNaN(difference)) {
        deltas[cell] = NO_DELTA;
        records.bits(FLOAT_FOLLOWS, 2);
        records.float64(number);
      } else {
        this.store(row, slot);
        this.writeSlotChange(records, row, slot, predicted);
      }
      numbers[cell] = number;
      stamps[cell] = stamp;
    }
    this.masks[row] = mask;
    log.share(index, start, carried !== 0);
  }

  /** Takes changes that cannot be sent as differences, because the row has changed once already since the last send. */
  commitAside(row: number, count: number): void {
    const { log } = this;
    const object = this.objectAt(row);
    for (let i = 0; i < count; i++) {
      const slot = this.changed[i];
      this.put(row, slot, this.next[slot], this.takeSnapshot(slot));
      this.stamps[row * this.width + slot] = log.stamp;
      if (this.open[slot]) log.changeAside(object);
    }
    object.capturedAsideAt = log.stamp;
    log.touch(object);
  }

  /** The change that a slot took in this send. */
  writeSlotChange(writer: BitWriter, row: number, slot: number, predicted: number): void {
    const start = writer.length;
    if (!writeNumber(writer, this, row, slot, predicted)) this.copyChange(writer, row * this.width + slot);
    this.log.meter?.count(this, row, slot, writer.length - start);
  }

  /** This send's record for a peer that has the row's last values, but not how they came about. */
  writeUnpredicted(writer: BitWriter, row: number): void {
    let count = 0;
    for (let rest = this.masks[row]; rest !== 0; rest &= rest - 1) this.list[count++] = 31 - Math.clz32(rest & -rest);
    count ||= this.listOpenSince(row, this.log.previousTick);
    this.writeListed(writer, this.list, count, false);
    for (let i = 0; i < count; i++) this.writeSlotChange(writer, row, this.list[i], 0);
  }

  /** The list and the values of the open slots that changed after `since`. */
  writeOpenSince(writer: BitWriter, row: number, since: number): void {
    this.writeValues(writer, row, this.list, this.listOpenSince(row, since));
  }

  /** The list and the values of all the open slots. */
  writeOpen(writer: BitWriter, row: number): void {
    writer.copy(this.openList, 0, this.openList.length);
    this.writeEach(writer, row, this.openSlots, this.openSlots.length);
  }

  writeValues(writer: BitWriter, row: number, list: Int32Array, count: number): void {
    writeList(writer, list, count);
    this.writeEach(writer, row, list, count);
  }

  private writeEach(writer: BitWriter, row: number, list: Int32Array, count: number): void {
    for (let i = 0; i < count; i++) {
      const start = writer.length;
      writeValue(writer, this, row, list[i]);
      this.log.meter?.count(this, row, list[i], writer.length - start);
    }
  }

  protected override grow(rows: number): void {
    super.grow(rows);
    this.states = grown(this.states, rows);
    this.indexes = grown(this.indexes, rows);
    this.owned = grown(this.owned, rows);
    this.stamps = grown(this.stamps, rows * this.width);
  }

  private forgetStructs(row: number): void {
    const { length } = this.schema.structs;
    for (let i = row * length; i < (row + 1) * length; i++) this.structs[i] = null;
  }

  private listOpenSince(row: number, since: number): number {
    let count = 0;
    for (let slot = 0; slot < this.width; slot++) {
      if (this.open[slot] !== 0 && (since < 0 || this.stamps[row * this.width + slot] > since))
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
    const { log, changed } = this;
    if (log.stamps[this.indexes[row]] > log.previousTick) {
      this.commitAside(row, count);
      return 0;
    }
    let kept = 0;
    for (let i = 0; i < count; i++) {
      if (this.open[changed[i]] !== 0) changed[kept++] = changed[i];
      else this.store(row, changed[i]);
    }
    if (kept < count || this.owned[row] !== 0) log.touch(this.objectAt(row));
    return kept;
  }

  private store(row: number, slot: number): void {
    const cell = row * this.width + slot;
    const number = this.next[slot];
    const before = this.numbers[cell];
    const kind = this.kinds[slot];
    const counted = kind === STEPPED || (kind === DOUBLE && isWhole(before) && isWhole(number));
    const fits = counted && Math.abs(number - before) < MAX_DELTA;
    this.deltas[cell] = fits ? ((number - before) << this.wraps[slot]) >> this.wraps[slot] : NO_DELTA;
    this.stamps[cell] = this.log.stamp;
    const after = this.takeSnapshot(slot);
    if (Number.isNaN(number)) {
      const { changes } = this.log;
      const old = this.snapshot(row, slot);
      this.changeSpans.set(cell, this.changeBounds.push(changes.length) - 1);
      writeChange(changes, this.schema.slots[slot].codec, old === ABSENT ? undefined : old, after);
      this.changeBounds.push(changes.length);
      changes.settle();
    }
    this.put(row, slot, number, after);
  }

  private takeSnapshot(slot: number): Snapshot {
    const snapshot = this.nextSnapshots[slot];
    this.nextSnapshots[slot] = undefined;
    return snapshot;
  }

  private copyChange(writer: BitWriter, cell: number): void {
    const at = this.changeSpans.get(cell) as number;
    writer.copy(this.log.changes, this.changeBounds[at], this.changeBounds[at + 1] - this.changeBounds[at]);
  }
}
