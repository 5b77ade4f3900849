import type { Field } from "../schema/field.js";
import { change } from "./layout.js";

/** How long a value is carried on by its velocity. After that it stands still, so a lost link sends nothing far. */
export const RECKON_SECONDS = 1.5;
/** A sender says again that a value is moving after this long, so that the news arrives before it would stand still. */
const RENEW_SECONDS = 1;

/** A reckoned field's slots are its numbers, then a velocity per tick for each. */
export function velocitySlot(field: Field, slot: number): number {
  return slot + field.valueSlots;
}

/**
 * The tick that a field's numbers are of, in the row at `numbers[at]`. Fields that are sent together share one: the others
 * hold the complement of its slot. So the layout does not depend on audiences, which only the server need know.
 */
export function anchorOf(numbers: Float64Array, at: number, field: Field): number {
  const own = numbers[at + field.anchorSlot];
  return own < 0 ? numbers[at + ~own] : own;
}

/** The one extrapolation that senders and receivers share. */
export function extrapolate(value: number, velocity: number, ticks: number, tickRate: number): number {
  return value + velocity * Math.min(Math.max(ticks, 0), RECKON_SECONDS * tickRate);
}

/** What a receiver was last told of a number, `ticks` ago. */
export interface Course {
  value: number;
  velocity: number;
  ticks: number;
}

/** Whether a sender has to speak again about a number that is moving. */
export function isTooFarOff(
  value: number,
  isAngle: boolean,
  sent: Course,
  tolerance: number,
  tickRate: number,
): boolean {
  if (tolerance === 0 || sent.ticks >= RENEW_SECONDS * tickRate) return true;
  return !(Math.abs(change(extrapolate(sent.value, sent.velocity, sent.ticks, tickRate), value, isAngle)) <= tolerance);
}
