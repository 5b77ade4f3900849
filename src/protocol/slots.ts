import type { Codec, Steps } from "../codec/codec.js";
import { valueOfCount } from "../codec/numbers.js";
import { Composite, type Snapshot, STRUCT } from "../codec/snapshot.js";
import { type Field, flatMembers } from "../schema/field.js";
import type { Schema } from "../schema/schema.js";

/** How a slot is kept and how its changes travel. */
export const STEPPED = 0;
export const DOUBLE = 1;
export const SINGLE = 2;
export const OTHER = 3;

/** In `cells`: no snapshot. Unlike `undefined`, it is never a field's value. */
export const ABSENT = Symbol("absent");
export type Cell = Snapshot | typeof ABSENT;

export function grown<T extends { length: number; set(from: never): void }>(array: T, length: number): T {
  const larger = new (array.constructor as new (length: number) => T)(length);
  larger.set(array as never);
  return larger;
}

/**
 * The last synchronised values of every object of one class, a row each. Both sides keep one, and deltas are between
 * these copies, never between the game's properties. A slot's cell is `row * width + slot`.
 */
export class Slots {
  readonly width: number;
  readonly kinds: Uint8Array;
  readonly wraps: Uint8Array;
  /** The count of steps or the number itself. NaN means that the value is in `cells`. */
  numbers = new Float64Array();
  readonly cells: Cell[] = [];
  /** By how much a number last changed. */
  deltas = new Int32Array();
  /** By row, the slots of its last record as bits, or 0 if they do not fit. */
  masks = new Int32Array();
  /** Rows in use or on the free list. */
  rows = 0;
  private readonly freeRows: number[] = [];

  constructor(readonly schema: Schema) {
    this.width = schema.slots.length;
    this.kinds = Uint8Array.from(schema.slots, ({ codec }) => {
      if (codec.steps) return STEPPED;
      return codec.float === 64 ? DOUBLE : codec.float ? SINGLE : OTHER;
    });
    this.wraps = Uint8Array.from(schema.slots, ({ codec }) => codec.steps?.wrap ?? 0);
  }

  addRow(): number {
    const row = this.freeRows.pop() ?? this.rows++;
    if (row === this.masks.length) this.grow(Math.ceil(row * 1.25) + 8);
    this.clear(row, 0, this.width);
    this.masks[row] = 0;
    return row;
  }

  removeRow(row: number): void {
    this.clear(row, 0, this.width);
    this.freeRows.push(row);
  }

  clear(row: number, firstSlot: number, endSlot: number): void {
    for (let cell = row * this.width + firstSlot; cell < row * this.width + endSlot; cell++) {
      this.numbers[cell] = NaN;
      this.cells[cell] = ABSENT;
    }
  }

  get(cell: number, slot: number): Cell {
    const number = this.numbers[cell];
    if (Number.isNaN(number)) return this.cells[cell];
    return this.kinds[slot] === STEPPED ? valueOfCount(number, this.schema.slots[slot].codec.steps as Steps) : number;
  }

  set(cell: number, slot: number, snapshot: Snapshot): void {
    const number = this.numberFor(slot, snapshot);
    this.numbers[cell] = number;
    this.cells[cell] = Number.isNaN(number) ? snapshot : ABSENT;
  }

  /** A whole field, with its structs put together again. `ABSENT` if this side does not have it. */
  gather(row: number, field: Field): Cell {
    let slot = field.firstSlot;
    const first = this.get(row * this.width + slot, slot);
    if (first === ABSENT || !flatMembers(field.codec)) return first;
    const next = (codec: Codec): Snapshot => {
      const struct = flatMembers(codec);
      if (struct) return new Composite(STRUCT, struct.members.map(next), struct.names, null, struct.make);
      const cell = this.get(row * this.width + slot, slot++);
      return cell === ABSENT ? undefined : cell;
    };
    return next(field.codec);
  }

  /** What `numbers` holds for a snapshot. */
  numberFor(slot: number, snapshot: Snapshot): number {
    if (typeof snapshot !== "number" || this.kinds[slot] === OTHER) return NaN;
    const { steps } = this.schema.slots[slot].codec;
    return steps ? Math.round(snapshot * steps.scale) : snapshot;
  }

  protected grow(rows: number): void {
    this.numbers = grown(this.numbers, rows * this.width);
    this.deltas = grown(this.deltas, rows * this.width);
    this.masks = grown(this.masks, rows);
  }
}
