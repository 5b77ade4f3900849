import type { Field } from "../schema/field.js";

/** How long a value is carried on by its velocity. After that it stands still, so a lost link sends nothing far. */
export const RECKON_SECONDS = 1;

/** A reckoned field's slots are its numbers, then a velocity per tick for each, then the tick that they are of. */
export function velocitySlot(field: Field, slot: number): number {
  return slot + field.valueSlots;
}

export function anchorSlot(field: Field): number {
  return field.endSlot - 1;
}

/** The one extrapolation that senders and receivers share. */
export function extrapolate(value: number, velocity: number, ticks: number, tickRate: number): number {
  return value + velocity * Math.min(Math.max(ticks, 0), RECKON_SECONDS * tickRate);
}
