import { change, type Layout, wrapAngle } from "../../motion/layout.js";
import { anchorOf, extrapolate, RECKON_SECONDS, velocitySlot } from "../../motion/reckoning.js";
import { grown } from "../../protocol/state-table.js";

/** A correction is met this far ahead. */
const CONVERGE_SECONDS = 0.5;

// The server's word on each reckoned slot.
const VALUE = 0;
const VELOCITY = 1;
const ANCHOR = 2;
const STRIDE = 3;

/**
 * Displays one object's reckoned slots: extrapolated to the present, plus what is left of each recent correction. Each
 * fades on its own curve. One curve that began again at every frame would never get far, and lag twice as much.
 */
export class Corrections {
  private readonly word: Float64Array;
  /** Oldest first. Each is its tick, then for each slot how far the old course was from the new in value and velocity. */
  private corrections = new Float64Array();
  private used = 0;
  private readonly size: number;
  private readonly duration: number;
  private readonly curved: Uint8Array;

  constructor(
    private readonly layout: Layout,
    private readonly tickRate: number,
  ) {
    this.word = new Float64Array(layout.reckoned.length * STRIDE).fill(NaN);
    this.size = 1 + 2 * layout.reckoned.length;
    this.duration = CONVERGE_SECONDS * tickRate;
    this.curved = Uint8Array.from(layout.reckoned, (slot) => Number(layout.fieldOf(slot).smooth === "reckon-bezier"));
  }

  /** Takes the row at `numbers[at]` as the server's latest word. */
  correct(numbers: Float64Array, at: number, tick: number, jump: boolean): void {
    const { layout, word, size } = this;
    const corrections = this.makeRoom(tick);
    const place = this.used;
    let changed = false;
    corrections[place] = tick;
    for (let i = 0, base = 0; i < layout.reckoned.length; i++, base += STRIDE) {
      const slot = layout.reckoned[i];
      const field = layout.fieldOf(slot);
      const oldValue = this.valueAt(base, tick);
      const oldVelocity = this.velocityAt(base, tick);
      word[base + VALUE] = numbers[at + slot];
      word[base + VELOCITY] = numbers[at + velocitySlot(field, slot)];
      word[base + ANCHOR] = anchorOf(numbers, at, field);
      const offset = change(this.valueAt(base, tick), oldValue, layout.isAngle[slot] !== 0);
      // There is nothing to come from when the field was hidden, or not a finite number.
      if (!Number.isFinite(offset)) {
        for (let each = 1 + 2 * i; each < place + size; each += size) corrections.fill(0, each, each + 2);
        continue;
      }
      corrections[place + 1 + 2 * i] = offset;
      corrections[place + 2 + 2 * i] = oldVelocity - this.velocityAt(base, tick);
      changed ||= offset !== 0 || corrections[place + 2 + 2 * i] !== 0;
    }
    if (jump) this.used = 0;
    else if (changed) this.used += size;
  }

  read(moment: { presentTick: number }, out: Float64Array): void {
    const { corrections, used, size, duration, word, curved } = this;
    const { reckoned, isAngle } = this.layout;
    const tick = moment.presentTick;
    for (let i = 0, base = 0; i < reckoned.length; i++, base += STRIDE) {
      const value = extrapolate(word[base + VALUE], word[base + VELOCITY], tick - word[base + ANCHOR], this.tickRate);
      if (!Number.isNaN(value)) out[reckoned[i]] = value;
    }
    for (let place = 0; place < used; place += size) {
      const part = (tick - corrections[place]) / duration;
      if (part >= 1) continue;
      const rest = 1 - part;
      // A cubic Bézier curve whose handles follow the old and new velocities, less the new course.
      const ofOffset = rest * rest * (1 + 2 * part);
      const ofVelocity = rest * rest * part * duration;
      for (let i = 0, at = place + 1; i < reckoned.length; i++, at += 2) {
        const offset = corrections[at];
        out[reckoned[i]] += curved[i] !== 0 ? offset * ofOffset + corrections[at + 1] * ofVelocity : offset * rest;
      }
    }
    for (let i = 0; i < reckoned.length; i++) if (isAngle[reckoned[i]]) out[reckoned[i]] = wrapAngle(out[reckoned[i]]);
  }

  /** Drops the corrections that are over, and leaves space for one more. */
  private makeRoom(tick: number): Float64Array {
    const { corrections, size } = this;
    let over = 0;
    while (over < this.used && corrections[over] + this.duration <= tick) over += size;
    corrections.copyWithin(0, over, this.used);
    this.used -= over;
    if (this.used + size > corrections.length) this.corrections = grown(corrections, 2 * (this.used + size));
    return this.corrections;
  }

  private valueAt(base: number, tick: number): number {
    const { word } = this;
    return extrapolate(word[base + VALUE], word[base + VELOCITY], tick - word[base + ANCHOR], this.tickRate);
  }

  private velocityAt(base: number, tick: number): number {
    return tick - this.word[base + ANCHOR] < RECKON_SECONDS * this.tickRate ? this.word[base + VELOCITY] : 0;
  }
}
