import { change, type Layout, wrapAngle } from "../motion/layout.js";
import { anchorSlot, extrapolate, RECKON_SECONDS, velocitySlot } from "../motion/reckoning.js";

/** A correction is met this far ahead. */
const CONVERGE_SECONDS = 0.5;

// The numbers kept for each reckoned slot: the server's word, and the curve that leads from the screen to it.
const VALUE = 0;
const VELOCITY = 1;
const ANCHOR = 2;
const STARTED = 3;
const POINTS = 4;
const STRIDE = 8;

/** Displays one object's reckoned slots: extrapolated to the present, with each correction spread over a short curve. */
export class Convergence {
  private readonly state: Float64Array;
  private readonly duration: number;

  constructor(
    private readonly layout: Layout,
    private readonly tickRate: number,
  ) {
    this.state = new Float64Array(layout.reckoned.length * STRIDE).fill(NaN);
    this.duration = CONVERGE_SECONDS * tickRate;
  }

  /** Takes the row at `numbers[at]` as the server's latest word. */
  correct(numbers: Float64Array, at: number, tick: number, jump: boolean): void {
    const { layout, state, duration } = this;
    for (let i = 0, base = 0; i < layout.reckoned.length; i++, base += STRIDE) {
      const slot = layout.reckoned[i];
      const field = layout.fieldOf(slot);
      const value = numbers[at + slot];
      const velocity = numbers[at + velocitySlot(field, slot)];
      const anchor = numbers[at + anchorSlot(field)];
      const known = value === state[base + VALUE] && velocity === state[base + VELOCITY];
      if (known && !jump && (velocity === 0 || anchor === state[base + ANCHOR])) continue;
      const start = this.at(base, tick);
      const startVelocity = (this.at(base, tick + 0.01) - start) / 0.01;
      state[base + VALUE] = value;
      state[base + VELOCITY] = velocity;
      state[base + ANCHOR] = anchor;
      state[base + STARTED] = jump || !Number.isFinite(start + startVelocity) ? -Infinity : tick;
      const end = extrapolate(value, velocity, tick + duration - anchor, this.tickRate);
      const endVelocity = tick + duration - anchor < RECKON_SECONDS * this.tickRate ? velocity : 0;
      const from = layout.isAngle[slot] ? this.nearestTurn(base, start, tick) : start;
      // A straight line at an even pace is the curve whose handles lie a third of the way along it.
      const curved = field.smooth === "reckon-bezier";
      state[base + POINTS] = from;
      state[base + POINTS + 1] = from + (curved ? startVelocity * duration : end - from) / 3;
      state[base + POINTS + 2] = end - (curved ? endVelocity * duration : end - from) / 3;
      state[base + POINTS + 3] = end;
    }
  }

  read(moment: { presentTick: number }, out: Float64Array): void {
    const { reckoned, isAngle } = this.layout;
    for (let i = 0; i < reckoned.length; i++) {
      const value = this.at(i * STRIDE, moment.presentTick);
      if (!Number.isNaN(value)) out[reckoned[i]] = isAngle[reckoned[i]] ? wrapAngle(value) : value;
    }
  }

  /** The angle `start`, give or take whole turns, that is nearest to where the server now has it. */
  private nearestTurn(base: number, start: number, tick: number): number {
    const now = this.extrapolated(base, tick);
    return now + change(now, start, true);
  }

  private extrapolated(base: number, tick: number): number {
    const { state } = this;
    return extrapolate(state[base + VALUE], state[base + VELOCITY], tick - state[base + ANCHOR], this.tickRate);
  }

  private at(base: number, tick: number): number {
    const { state } = this;
    const part = (tick - state[base + STARTED]) / this.duration;
    if (!(part < 1)) return this.extrapolated(base, tick);
    const rest = 1 - part;
    const points = base + POINTS;
    return (
      rest * rest * (rest * state[points] + 3 * part * state[points + 1]) +
      part * part * (3 * rest * state[points + 2] + part * state[points + 3])
    );
  }
}
