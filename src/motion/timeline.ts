import { type Snapshot, same } from "../codec/snapshot.js";
import type { SlotValue, StateTable } from "../protocol/state-table.js";
import type { Field } from "../schema/field.js";
import { blend, type Span } from "./blend.js";
import type { Layout } from "./layout.js";
import { velocitySlot } from "./reckoning.js";

/** Reused by every read, which would otherwise make garbage. */
const span: Span = { from: 0, to: 0, part: 0.5 };

/** One object's recent states, oldest first, in a ring. A client displays from it, and a server rewinds by it. */
export class Timeline {
  private first = 0;
  private count = 0;
  /** A power of two. By place: a sample's tick, whether it was reached by a jump, its numbers, and its other values. */
  private capacity = 2;
  private ticks = new Float64Array(2);
  private jumps = new Uint8Array(2);
  numbers: Float64Array;
  private others: SlotValue[][] = [];
  /** The last sample's other values, and after them its parent, if it has ever had one. Samples share the list for as long as none of them changes. */
  private lastOthers: SlotValue[] = [];

  constructor(readonly layout: Layout) {
    this.numbers = new Float64Array(2 * layout.width);
  }

  /** Where the newest sample's numbers start. */
  get newest(): number {
    return this.place(this.count - 1) * this.layout.width;
  }

  /** Adds a row as it is at `tick`. Nothing was sent since the last sample, so until `restedUntil` that one held. */
  record(table: StateTable, row: number, tick: number, restedUntil: number, jump: boolean, parent: Snapshot): void {
    const { width, times, over } = this.layout;
    if (this.count > 0 && this.ticks[this.place(this.count - 1)] < restedUntil) this.push(restedUntil);
    if (this.count === 0 || this.ticks[this.place(this.count - 1)] < tick) this.push(tick);
    const place = this.place(this.count - 1);
    const { numbers } = this;
    let others = this.lastOthers;
    for (let slot = 0; slot < width; slot++) {
      const number = (table.numbers[row * width + slot] * times[slot]) / over[slot];
      numbers[place * width + slot] = number;
      // 0 stands in for any number, so that the list changes when a field is hidden or shown.
      const other = Number.isNaN(number) ? table.snapshot(row, slot) : 0;
      if (slot < others.length && Object.is(other, others[slot])) continue;
      if (others === this.lastOthers) others = others.slice();
      others[slot] = other;
    }
    if (!same(parent, others[width] as Snapshot)) others = [...others.slice(0, width), parent];
    this.others[place] = this.lastOthers = others;
    if (jump) this.jumps[place] = 1;
  }

  /** The parent that goes with what `read` gives. */
  parentAt(tick: number): Snapshot {
    let at = 0;
    while (at + 1 < this.count && this.ticks[this.place(at + 1)] <= tick) at++;
    return this.parentOf(at);
  }

  /** The tick of the last change of parent that is not after `tick`. */
  lastMoveBy(tick: number): number {
    for (let at = this.count - 1; at > 0; at--) {
      const movedAt = this.ticks[this.place(at)];
      if (movedAt <= tick && !same(this.parentOf(at), this.parentOf(at - 1))) return movedAt;
    }
    return -Infinity;
  }

  /** Takes the newest sample's velocities away. Call it for an object whose mode holds it at its last values. */
  halt(): void {
    const { layout, numbers, newest } = this;
    for (const slot of layout.reckoned) numbers[newest + velocitySlot(layout.fieldOf(slot), slot)] = 0;
  }

  /** Gives every sample the newest one's value of a field. */
  backdate({ firstSlot, endSlot }: Field): void {
    const { layout, numbers, newest, others, lastOthers } = this;
    others.forEach((cells, place) => {
      numbers.copyWithin(place * layout.width + firstSlot, newest + firstSlot, newest + endSlot);
      others[place] = cells.map((cell, slot) => (slot >= firstSlot && slot < endSlot ? lastOthers[slot] : cell));
    });
  }

  /** Forgets what is no longer needed to show `tick` or anything later. */
  trim(tick: number): void {
    for (; this.count > 1 && this.ticks[this.place(1)] <= tick; this.count--) this.first = this.place(1);
  }

  /**
   * Writes the numbers at `moment.tick` into `out`, using no sample after `moment.until`, and returns the other values.
   * The moment is an object, as a double passed between functions may be put on the heap.
   */
  read(moment: { tick: number; until: number }, out: Float64Array): SlotValue[] {
    const { layout, ticks, numbers } = this;
    const { width } = layout;
    let at = 0;
    while (at + 1 < this.count && ticks[this.place(at + 1)] <= Math.min(moment.tick, moment.until)) at++;
    const from = this.place(at);
    const to = this.place(at + 1);
    for (let slot = 0; slot < width; slot++) out[slot] = numbers[from * width + slot];
    if (at + 1 < this.count && ticks[to] <= moment.until && this.jumps[to] === 0 && moment.tick > ticks[from]) {
      span.from = from * width;
      span.to = to * width;
      span.part = (moment.tick - ticks[from]) / (ticks[to] - ticks[from]);
      blend(layout, layout.interpolated, numbers, span, out);
    }
    return this.others[from];
  }

  private parentOf(at: number): Snapshot {
    return this.others[this.place(at)][this.layout.width] as Snapshot;
  }

  private place(at: number): number {
    return (this.first + at) & (this.capacity - 1);
  }

  /** Adds a sample that is a copy of the last. */
  private push(tick: number): void {
    const { width } = this.layout;
    if (this.count === this.capacity) this.grow();
    const last = this.place(this.count - 1);
    const place = this.place(this.count++);
    this.numbers.copyWithin(place * width, last * width, (last + 1) * width);
    this.others[place] = this.lastOthers;
    this.ticks[place] = tick;
    this.jumps[place] = 0;
  }

  /** The ring twice over is in the right order from `first` on, with room after it. */
  private grow(): void {
    const twice = <T extends Float64Array | Uint8Array>(array: T): T => {
      const doubled = new (array.constructor as new (length: number) => T)(2 * array.length);
      doubled.set(array);
      doubled.set(array, array.length);
      return doubled;
    };
    this.ticks = twice(this.ticks);
    this.jumps = twice(this.jumps);
    this.numbers = twice(this.numbers);
    this.others = [...this.others, ...this.others];
    this.capacity *= 2;
  }
}
