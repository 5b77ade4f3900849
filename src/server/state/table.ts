import { type Snapshot, unlinked } from "../../codec/snapshot.js";
import { StateTable } from "../../protocol/state-table.js";
import type { Schema } from "../../schema/schema.js";
import { grown } from "../../util/arrays.js";
import type { ChangeLog } from "./change-log.js";
import { RecordWriter } from "./record-writer.js";
import type { ServerObject } from "./server-object.js";

/** Whether a row is compared: never, at every send, or once a second. */
export const UNWATCHED = 0;
export const AWAKE = 1;
export const ASLEEP = 2;

/** The server's captured copy of one class. Only the capture changes its values. */
export class Table extends StateTable {
  readonly instances: (object | null)[] = [];
  states = new Uint8Array();
  /** How many rows are in each state. */
  readonly counts = [0, 0, 0];
  /** By row: its object's index, and whether that takes writes, so that any change to it may be an override. */
  indexes = new Int32Array();
  takesWrites = new Uint8Array();
  /** By cell: the stamp of its last change. */
  stamps = new Float64Array();
  /** By cell, for reckoned fields: what a scan takes in place of the instance's own value, unless it is NaN. */
  substitutes = new Float64Array();
  /** By row and then by flat struct: the value that was last looked at. By struct: whether it has been reported. */
  readonly structs: (object | null)[] = [];
  readonly hasExtraMember: Uint8Array;
  /** By slot: whether every viewer receives it. */
  readonly open: Uint8Array;
  readonly allOpen: boolean;
  /** Whether its objects can differ from peer to peer, in what they see or may write. */
  readonly hasPrivateState: boolean;
  /** A scan puts one row's changed slots in `changed`, and their values in `next`, or if that is NaN in `nextSnapshots`. */
  readonly changed: Int32Array;
  readonly next: Float64Array;
  readonly nextSnapshots: Snapshot[] = [];
  readonly records: RecordWriter;

  constructor(
    schema: Schema,
    readonly log: ChangeLog,
  ) {
    super(schema, 1.125);
    this.open = Uint8Array.from(schema.slots, (slot) => Number(slot.field.open));
    this.allOpen = !this.open.includes(0);
    this.hasPrivateState = !this.allOpen || schema.writable.length > 0;
    this.hasExtraMember = new Uint8Array(schema.structs.length);
    this.changed = new Int32Array(this.width);
    this.next = new Float64Array(this.width);
    this.records = new RecordWriter(this);
  }

  add(object: ServerObject): void {
    const row = this.addRow();
    object.row = row;
    this.indexes[row] = object.index;
    this.instances[row] = object.instance;
    this.takesWrites[row] = 0;
    this.forgetStructs(row);
    const { slots } = this.schema;
    for (let slot = 0; slot < slots.length; slot++) {
      this.set(row, slot, unlinked(slots[slot].initial));
      this.stamps[row * this.width + slot] = 0;
    }
  }

  override removeRow(row: number): void {
    this.instances[row] = null;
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

  protected override grow(rows: number): void {
    super.grow(rows);
    this.states = grown(this.states, rows);
    this.indexes = grown(this.indexes, rows);
    this.takesWrites = grown(this.takesWrites, rows);
    this.stamps = grown(this.stamps, rows * this.width);
  }

  private forgetStructs(row: number): void {
    const { length } = this.schema.structs;
    for (let i = row * length; i < (row + 1) * length; i++) this.structs[i] = null;
  }
}
