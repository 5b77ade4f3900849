import { MASK_SLOTS } from "../../protocol/record.js";
import { ABSENT, STEPPED, StateTable } from "../../protocol/state-table.js";
import type { Slot } from "../../schema/field.js";
import type { Schema } from "../../schema/schema.js";
import { grown } from "../../util/arrays.js";
import type { ClientObject } from "./client-object.js";

/** The server's values for one class, as a client has them. */
export class ClientTable extends StateTable {
  /** By row: its object, and its instance while a new number calls for nothing but assigning it. */
  readonly objects: (ClientObject | null)[] = [];
  readonly plain: (object | null)[] = [];
  /** The records of the frame at hand, as threes: a row, its changed slots as bits, and those that hold plain numbers. */
  updates = new Int32Array(48);
  updatesEnd = 0;
  /** Scratch space for a record's list of slots or fields. */
  readonly list: Int32Array;
  readonly fieldList: Int32Array;
  /** The slots that can be assigned directly, as bits, and those among them that are a whole field. */
  readonly assignable: number;
  private readonly wholeFields: number;
  /** The stepped slots, as bits. */
  readonly stepped: number;
  /** By index, the fields that the server's version lacks, which are left to the game. */
  unpaired: boolean[] | null = null;

  constructor(schema: Schema) {
    // A first state comes all at once, and growing in small steps would copy it many times over.
    super(schema, 2);
    this.list = new Int32Array(this.width);
    this.fieldList = new Int32Array(schema.fields.length);
    const maskOf = (has: (slot: Slot, index: number) => unknown): number =>
      schema.slots.slice(0, MASK_SLOTS).reduce((mask, slot, i) => (has(slot, i) ? mask | (1 << i) : mask), 0);
    this.assignable = maskOf(({ field }) => !field.hasSetter);
    this.wholeFields = maskOf(({ path }) => path.length === 1) & this.assignable;
    this.stepped = maskOf((_, i) => this.kinds[i] === STEPPED);
  }

  add(object: ClientObject): number {
    const row = this.addRow();
    this.objects[row] = object;
    this.plain[row] = null;
    return row;
  }

  override removeRow(row: number): void {
    this.objects[row] = this.plain[row] = null;
    super.removeRow(row);
  }

  override ownsSnapshots(row: number): boolean {
    return this.plain[row] !== null;
  }

  objectAt(row: number): ClientObject {
    return this.objects[row] as ClientObject;
  }

  addUpdate(row: number, changed: number, numeric: number): void {
    const at = this.updatesEnd;
    if (at === this.updates.length) this.updates = grown(this.updates, 2 * at);
    const { updates } = this;
    updates[at] = row;
    updates[at + 1] = changed;
    updates[at + 2] = numeric;
    this.updatesEnd = at + 3;
  }

  /** The slots of a row that are a whole field and hold a scalar, as bits. */
  scalarFields(row: number): number {
    let mask = this.wholeFields;
    for (let rest = mask; rest !== 0; rest &= rest - 1) {
      const slot = 31 - Math.clz32(rest & -rest);
      if (!Number.isNaN(this.numbers[row * this.width + slot])) continue;
      const snapshot = this.snapshot(row, slot);
      if (snapshot === ABSENT || (typeof snapshot === "object" && snapshot !== null)) mask ^= 1 << slot;
    }
    return mask;
  }
}
