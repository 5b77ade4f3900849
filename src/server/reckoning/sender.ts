import { change, type Layout, layoutOf } from "../../motion/layout.js";
import { isTooFarOff, velocitySlot } from "../../motion/reckoning.js";
import { type Field, readPath } from "../../schema/field.js";
import { grown } from "../../util/arrays.js";
import { ASLEEP, AWAKE, type Table } from "../state/table.js";

/**
 * Stands between the reckoned fields of one class and its scan. It runs the clients' extrapolation, and lets a new value
 * and velocity through to `table.substitutes` only when that is too far off.
 */
export class ReckoningSender {
  private readonly layout: Layout;
  /** Fields that are sent together. The open ones are, so that a position is corrected in one record. */
  private readonly groups: Field[][];
  /** By field index: the slot that holds its group's tick. */
  private readonly anchors: number[] = [];
  /** By cell: the value when last looked at, and a velocity that its owner has stated, or NaN. */
  private last = new Float64Array();
  private stated = new Float64Array();
  /** By row: the tick of that look, or NaN if no velocity may be worked out from it, and whether to allow no error. */
  private lookedAt = new Float64Array();
  private exact = new Uint8Array();
  /** By slot, for the row at hand. */
  private readonly velocities: Float64Array;

  constructor(
    private readonly table: Table,
    private readonly tickRate: number,
  ) {
    const fields = table.schema.fields.filter((field) => field.reckoned);
    this.layout = layoutOf(table.schema);
    this.groups = [fields.filter(({ open }) => open), ...fields.filter(({ open }) => !open).map((field) => [field])];
    for (const group of this.groups) for (const { index } of group) this.anchors[index] = group[0].anchorSlot;
    this.velocities = new Float64Array(table.width);
  }

  add(row: number): void {
    const { table } = this;
    const { width } = table;
    if (row >= this.lookedAt.length) {
      const rows = table.masks.length;
      this.last = grown(this.last, rows * width);
      this.stated = grown(this.stated, rows * width);
      this.lookedAt = grown(this.lookedAt, rows);
      this.exact = grown(this.exact, rows);
      table.substitutes = grown(table.substitutes, rows * width);
    }
    table.substitutes.fill(0, row * width, (row + 1) * width);
    for (const slot of this.layout.reckoned)
      table.substitutes[row * width + slot] = this.stated[row * width + slot] = NaN;
    for (const { anchorSlot } of this.groups[0].slice(1))
      table.substitutes[row * width + anchorSlot] = ~this.groups[0][0].anchorSlot;
    this.exact[row] = 0;
    this.forget(row);
  }

  /** Whatever the row does next is a jump. */
  forget(row: number): void {
    this.lookedAt[row] = NaN;
  }

  /** An owner that predicts needs the values themselves. */
  setExact(row: number, exact: boolean): void {
    this.exact[row] = Number(exact);
  }

  /** Whether the row holds a velocity, or the tick at which it last had one. */
  tellsOfPast(row: number): boolean {
    const { layout, table } = this;
    return layout.reckoned.some(
      (slot) => table.substitutes[row * table.width + this.anchors[layout.fieldOf(slot).index]] !== 0,
    );
  }

  state(row: number, slot: number, velocity: number): void {
    this.stated[row * this.table.width + slot] = velocity;
  }

  /** Looks at the rows that this send will scan. A sleeper is looked at too seldom to have a velocity. */
  run(tick: number, turn: number, period: number): void {
    const { states, rows } = this.table;
    for (let row = 0; row < rows; row++) {
      if (states[row] === ASLEEP && row % period === turn) this.forget(row);
      else if (states[row] !== AWAKE) continue;
      this.look(row, tick);
    }
  }

  look(row: number, tick: number): void {
    const elapsed = tick - this.lookedAt[row];
    this.lookedAt[row] = tick;
    const { substitutes, width } = this.table;
    for (const group of this.groups) {
      let off = false;
      for (const field of group) off = this.isOff(row, field, tick, elapsed) || off;
      if (Number.isNaN(elapsed) && group.length > 0) substitutes[row * width + group[0].anchorSlot] = 0;
      if (off) for (const field of group) this.publish(row, field, tick);
    }
  }

  private isOff(row: number, field: Field, tick: number, elapsed: number): boolean {
    const { table, layout, last, stated } = this;
    const base = row * table.width;
    const sent = (slot: number): number => (table.numbers[base + slot] * layout.times[slot]) / layout.over[slot];
    const tolerance = this.exact[row] ? 0 : (field.tolerance ?? 0);
    let off = false;
    for (let slot = field.firstSlot; slot < field.firstSlot + field.valueSlots; slot++) {
      const isAngle = layout.isAngle[slot] !== 0;
      const value = this.read(row, slot);
      const moved = elapsed > 0 ? change(last[base + slot], value, isAngle) / elapsed : NaN;
      const velocity = (Number.isNaN(moved + stated[base + slot]) ? moved : stated[base + slot]) || 0;
      const sentVelocity = table.substitutes[base + velocitySlot(field, slot)];
      last[base + slot] = value;
      stated[base + slot] = NaN;
      this.velocities[slot] = velocity;
      if (velocity === 0) {
        off ||= sentVelocity !== 0 || !Object.is(value, table.substitutes[base + slot]);
      } else {
        const ticks = tick - sent(this.anchors[field.index]);
        const course = { value: sent(slot), velocity: sent(velocitySlot(field, slot)), ticks };
        off ||= isTooFarOff(value, isAngle, course, tolerance, this.tickRate);
      }
    }
    return off;
  }

  private publish(row: number, field: Field, tick: number): void {
    const { substitutes, width } = this.table;
    let moving = false;
    for (let slot = field.firstSlot; slot < field.firstSlot + field.valueSlots; slot++) {
      substitutes[row * width + slot] = this.last[row * width + slot];
      // Held to what its slot can carry, as there is nothing to report about a mere velocity.
      substitutes[row * width + velocitySlot(field, slot)] = Math.min(Math.max(this.velocities[slot], -1e9), 1e9);
      moving ||= this.velocities[slot] !== 0;
    }
    if (moving) substitutes[row * width + this.anchors[field.index]] = tick;
  }

  /** NaN for anything but a finite number, which has the scan read the field itself. */
  private read(row: number, slot: number): number {
    try {
      const value = readPath(this.table.instances[row] as object, this.table.schema.slots[slot].path);
      return Number.isFinite(value) ? (value as number) : NaN;
    } catch {
      return NaN;
    }
  }
}
