import type { Codec, Steps } from "../codec/codec.js";
import { Composite, type Snapshot } from "../codec/snapshot.js";
import { countOf, valueOfCount } from "../codec/types/numbers.js";
import { type Field, isFlat } from "../schema/field.js";
import type { Schema } from "../schema/schema.js";
import { grown } from "../util/arrays.js";

/** How a slot is kept and how its changes travel. */
export const STEPPED = 0;
export const DOUBLE = 1;
export const SINGLE = 2;
export const OTHER = 3;

/** No snapshot. Unlike `undefined`, it is never a field's value. */
export const ABSENT = Symbol("absent");
export type SlotValue = Snapshot | typeof ABSENT;

/** A whole field from its slots, with its structs put together again. */
export function gatherField(field: Field, get: (slot: number) => SlotValue): SlotValue {
  let slot = field.firstSlot;
  const first = get(slot);
  if (first === ABSENT || !isFlat(field.codec)) return first;
  const next = (codec: Codec): Snapshot => {
    if (isFlat(codec)) return new Composite(codec, codec.parts.map(next));
    const cell = get(slot++);
    return cell === ABSENT ? undefined : cell;
  };
  return next(field.codec);
}

/**
 * The last synchronised values of every object of one class, a row each. Both sides keep one, and deltas are between
 * these copies, never between the game's properties. A slot's cell is `row * width + slot`.
 */
export class StateTable {
  readonly width: number;
  readonly kinds: Uint8Array;
  readonly wraps: Uint8Array;
  /** The count of steps or the number itself. NaN means that the value is in `snapshots`. */
  numbers = new Float64Array();
  /** Stepped slots need no place here, so a row is `snapshotWidth` long, and a slot's place in it is in `places`. */
  snapshots: SlotValue[] = [];
  readonly snapshotWidth: number;
  readonly places: Int32Array;
  /** In a class with floats: the number before the present one. */
  previous = new Float64Array();
  /** By how much a number last changed. */
  deltas = new Int32Array();
  /** By row, the slots of its last record as bits, or 0 if they do not fit. */
  masks = new Int32Array();
  /** Rows in use or on the free list. */
  rows = 0;
  private readonly freeRows: number[] = [];

  constructor(
    readonly schema: Schema,
    private readonly growth: number,
  ) {
    this.width = schema.slots.length;
    this.kinds = Uint8Array.from(schema.slots, ({ codec }) => {
      if (codec.steps) return STEPPED;
      return codec.float === 64 ? DOUBLE : codec.float ? SINGLE : OTHER;
    });
    this.wraps = Uint8Array.from(schema.slots, ({ codec }) => codec.steps?.wrap ?? 0);
    let place = 0;
    this.places = Int32Array.from(this.kinds, (kind) => (kind === STEPPED ? -1 : place++));
    this.snapshotWidth = place;
  }

  addRow(): number {
    const row = this.freeRows.pop() ?? this.rows++;
    if (row === this.masks.length) this.grow(Math.ceil(row * this.growth) + 16);
    this.clear(row, 0, this.width);
    this.masks[row] = 0;
    return row;
  }

  removeRow(row: number): void {
    this.clear(row, 0, this.width);
    this.freeRows.push(row);
  }

  clear(row: number, firstSlot: number, endSlot: number): void {
    for (let slot = firstSlot; slot < endSlot; slot++) this.put(row, slot, NaN, ABSENT);
  }

  /** Whether nothing but the table has the row's snapshots, so that a patch may use them up. */
  ownsSnapshots(_row: number): boolean {
    return false;
  }

  /** What `snapshots` holds for a slot. */
  snapshot(row: number, slot: number): SlotValue {
    return this.places[slot] < 0 ? ABSENT : this.snapshots[row * this.snapshotWidth + this.places[slot]];
  }

  /** Stores `number`, or if that is NaN, `snapshot`. */
  put(row: number, slot: number, number: number, snapshot: SlotValue): void {
    const place = this.places[slot];
    this.numbers[row * this.width + slot] = number;
    if (place >= 0) this.snapshots[row * this.snapshotWidth + place] = Number.isNaN(number) ? snapshot : ABSENT;
  }

  get(row: number, slot: number): SlotValue {
    const number = this.numbers[row * this.width + slot];
    if (Number.isNaN(number)) return this.snapshot(row, slot);
    return this.kinds[slot] === STEPPED ? valueOfCount(number, this.schema.slots[slot].codec.steps as Steps) : number;
  }

  set(row: number, slot: number, snapshot: Snapshot): void {
    this.put(row, slot, this.numberFor(slot, snapshot), snapshot);
  }

  /** A whole field, or `ABSENT` if this side does not have it. */
  gather(row: number, field: Field): SlotValue {
    return gatherField(field, (slot) => this.get(row, slot));
  }

  /** What `numbers` holds for a snapshot. */
  numberFor(slot: number, snapshot: Snapshot): number {
    if (typeof snapshot !== "number" || this.kinds[slot] === OTHER) return NaN;
    const { steps } = this.schema.slots[slot].codec;
    return steps ? countOf(snapshot, steps) : snapshot;
  }

  protected grow(rows: number): void {
    this.numbers = grown(this.numbers, rows * this.width);
    if (this.kinds.includes(DOUBLE) || this.kinds.includes(SINGLE))
      this.previous = grown(this.previous, rows * this.width);
    this.deltas = grown(this.deltas, rows * this.width);
    this.snapshots = this.snapshots.concat(Array(rows * this.snapshotWidth - this.snapshots.length).fill(ABSENT));
    this.masks = grown(this.masks, rows);
  }
}
