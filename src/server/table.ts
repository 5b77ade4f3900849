import type { BitWriter } from "../codec/bit-writer.js";
import { writeChange } from "../codec/patch.js";
import { detach, type Snapshot } from "../codec/snapshot.js";
import {
  LISTED,
  MASK_SLOTS,
  MAX_DELTA,
  NO_DELTA,
  REPEAT,
  writeKind,
  writeList,
  writeNumber,
  writeValue,
} from "../protocol/record.js";
import { ABSENT, DOUBLE, grown, Slots, STEPPED } from "../protocol/slots.js";
import type { Schema } from "../schema/schema.js";
import type { Entry } from "./entry.js";
import type { Ledger } from "./ledger.js";

/** Whether a row is compared: never, at every send, or once a second. */
export const UNWATCHED = 0;
export const AWAKE = 1;
export const ASLEEP = 2;

/** The server's captured copy of one class. It takes the changes that a scan finds, and encodes them. */
export class Table extends Slots {
  readonly objects: (object | null)[] = [];
  states = new Uint8Array();
  /** How many rows are in each state. */
  readonly counts = [0, 0, 0];
  /** By row: its index in the ledger, and whether any change has to be shown to its `Authority`. */
  indexes = new Int32Array();
  owned = new Uint8Array();
  /** By cell: the stamp of its last change. */
  stamps = new Float64Array();
  /** By slot: whether every viewer receives it. */
  readonly open: Uint8Array;
  /** A scan puts one row's changed slots in `changed`, and their values in `next`, or if that is NaN in `nextCells`. */
  readonly changed: Int32Array;
  readonly next: Float64Array;
  readonly nextCells: Snapshot[] = [];
  /** By cell, where in `ledger.changes` this send's change starts, and after it where it ends. */
  private readonly changeSpans = new Map<number, number>();
  private readonly changeBounds: number[] = [];
  private readonly list: Int32Array;
  private readonly allOpen: boolean;

  constructor(
    schema: Schema,
    private readonly ledger: Ledger,
  ) {
    super(schema);
    this.open = Uint8Array.from(schema.slots, (slot) => Number(slot.field.open));
    this.allOpen = !this.open.includes(0);
    this.changed = new Int32Array(this.width);
    this.next = new Float64Array(this.width);
    this.list = new Int32Array(this.width);
  }

  add(entry: Entry): void {
    const row = this.addRow();
    entry.row = row;
    this.indexes[row] = entry.index;
    this.objects[row] = entry.object;
    this.owned[row] = 0;
    const { slots } = this.schema;
    for (let slot = 0; slot < slots.length; slot++) {
      this.set(row * this.width + slot, slot, detach(slots[slot].initial));
      this.stamps[row * this.width + slot] = 0;
    }
  }

  override removeRow(row: number): void {
    this.objects[row] = null;
    super.removeRow(row);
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
    const { ledger, changed } = this;
    const index = this.indexes[row];
    const lastStamp = ledger.stamps[index];
    if (lastStamp > ledger.previousTick) {
      this.commitAside(row, count);
      return;
    }
    if (this.owned[row] !== 0) ledger.touch(ledger.entry(index));
    if (!this.allOpen) count = this.commitRestricted(row, count);
    if (count === 0) return;

    const { records } = ledger;
    const start = records.length;
    const carried = lastStamp === ledger.previousTick && ledger.spans[index] !== 0 ? this.masks[row] : 0;
    let mask = 0;
    for (let i = 0; i < count; i++) mask |= 1 << changed[i];
    if (changed[count - 1] >= MASK_SLOTS) mask = 0;
    if (mask === carried && mask !== 0) records.bits(1 << REPEAT, REPEAT + 1);
    else this.writeListed(records, changed, count, carried !== 0);

    const base = row * this.width;
    for (let i = 0; i < count; i++) {
      const slot = changed[i];
      const lastDelta = this.deltas[base + slot];
      const predicts = slot < MASK_SLOTS && ((carried >> slot) & 1) !== 0 && lastDelta !== NO_DELTA;
      this.store(base + slot, slot);
      this.writeSlotChange(records, base + slot, slot, predicts ? lastDelta : 0);
    }
    this.masks[row] = mask;
    ledger.stamps[index] = ledger.latest = ledger.stamp;
    ledger.starts[index] = start;
    ledger.spans[index] = (records.length - start) * 2 + (carried === 0 ? 0 : 1);
  }

  /** Takes changes that cannot be sent as differences, because the row has changed once already since the last send. */
  commitAside(row: number, count: number): void {
    const { ledger } = this;
    const entry = ledger.entry(this.indexes[row]);
    for (let i = 0; i < count; i++) {
      const slot = this.changed[i];
      const cell = row * this.width + slot;
      this.numbers[cell] = this.next[slot];
      this.cells[cell] = Number.isNaN(this.next[slot]) ? this.takeCell(slot) : ABSENT;
      this.stamps[cell] = ledger.stamp;
      if (this.open[slot]) ledger.changeAside(entry);
    }
    entry.capturedAsideAt = ledger.stamp;
    ledger.touch(entry);
  }

  /** The change that a slot took in this send. */
  writeSlotChange(writer: BitWriter, cell: number, slot: number, predicted: number): void {
    if (!writeNumber(writer, this, cell, slot, predicted)) this.copyChange(writer, cell);
  }

  /** This send's record for a peer that has the row's last values, but not how they came about. */
  writeUnpredicted(writer: BitWriter, row: number): void {
    const count = this.listOpenSince(row, this.ledger.previousTick);
    this.writeListed(writer, this.list, count, false);
    for (let i = 0; i < count; i++) this.writeSlotChange(writer, row * this.width + this.list[i], this.list[i], 0);
  }

  /** The list and the values of the open slots that changed after `since`. */
  writeOpenSince(writer: BitWriter, row: number, since: number): void {
    this.writeValues(writer, row, this.list, this.listOpenSince(row, since));
  }

  writeValues(writer: BitWriter, row: number, list: Int32Array, count: number): void {
    writeList(writer, list, count);
    for (let i = 0; i < count; i++) writeValue(writer, this, row * this.width + list[i], list[i]);
  }

  protected override grow(rows: number): void {
    super.grow(rows);
    this.states = grown(this.states, rows);
    this.indexes = grown(this.indexes, rows);
    this.owned = grown(this.owned, rows);
    this.stamps = grown(this.stamps, rows * this.width);
  }

  private listOpenSince(row: number, since: number): number {
    let count = 0;
    for (let slot = 0; slot < this.width; slot++) {
      if (this.open[slot] !== 0 && this.stamps[row * this.width + slot] > since) this.list[count++] = slot;
    }
    return count;
  }

  private writeListed(writer: BitWriter, list: Int32Array, count: number, predicts: boolean): void {
    writeKind(writer, LISTED);
    writer.flag(predicts);
    writeList(writer, list, count);
  }

  /** Stores the changes that only some peers get, and leaves the others in `changed`. */
  private commitRestricted(row: number, count: number): number {
    let kept = 0;
    for (let i = 0; i < count; i++) {
      const slot = this.changed[i];
      if (this.open[slot] !== 0) this.changed[kept++] = slot;
      else this.store(row * this.width + slot, slot);
    }
    if (kept < count) this.ledger.touch(this.ledger.entry(this.indexes[row]));
    return kept;
  }

  private store(cell: number, slot: number): void {
    const number = this.next[slot];
    const before = this.numbers[cell];
    const difference = number - before;
    const kind = this.kinds[slot];
    this.stamps[cell] = this.ledger.stamp;
    this.numbers[cell] = number;
    if (kind === STEPPED && difference > -MAX_DELTA && difference < MAX_DELTA) {
      const wrap = this.wraps[slot];
      this.deltas[cell] = (difference << wrap) >> wrap;
    } else {
      this.storeOther(cell, slot, kind === DOUBLE && before === (before | 0), Number.isNaN(before));
      if (this.deltas[cell] === 0) this.deltas[cell] = Math.abs(difference) < MAX_DELTA ? difference : NO_DELTA;
    }
  }

  /** Leaves the delta at 0 if the change is between two whole numbers, for the caller to fill in. */
  private storeOther(cell: number, slot: number, wasWhole: boolean, wasInCells: boolean): void {
    const number = this.numbers[cell];
    this.deltas[cell] = wasWhole && Object.is(number, number | 0) ? 0 : NO_DELTA;
    if (!Number.isNaN(number)) {
      if (wasInCells) this.cells[cell] = ABSENT;
      return;
    }
    const { changes } = this.ledger;
    const before = this.cells[cell];
    const after = this.takeCell(slot);
    this.cells[cell] = after;
    this.changeSpans.set(cell, this.changeBounds.push(changes.length) - 1);
    writeChange(changes, this.schema.slots[slot].codec, before === ABSENT ? undefined : before, after);
    this.changeBounds.push(changes.length);
    changes.settle();
  }

  private takeCell(slot: number): Snapshot {
    const snapshot = this.nextCells[slot];
    this.nextCells[slot] = undefined;
    return snapshot;
  }

  private copyChange(writer: BitWriter, cell: number): void {
    const at = this.changeSpans.get(cell) as number;
    writer.copy(this.ledger.changes, this.changeBounds[at], this.changeBounds[at + 1] - this.changeBounds[at]);
  }
}
