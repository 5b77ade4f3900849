import { change, type Layout } from "../../motion/layout.js";
import { anchorOf, extrapolate, RECKON_SECONDS, velocitySlot } from "../../motion/reckoning.js";
import { BEZIER, Fader, LINEAR } from "../motion/fader.js";

/** A correction is met this far ahead. */
const CONVERGE_SECONDS = 0.5;

// The server's word on each reckoned slot.
const VALUE = 0;
const VELOCITY = 1;
const ANCHOR = 2;
const STRIDE = 3;

/** Displays one object's reckoned slots: extrapolated to the present, plus what is left of each recent correction. */
export class Corrections {
  private readonly word: Float64Array;
  private readonly fader: Fader;

  constructor(
    private readonly layout: Layout,
    private readonly tickRate: number,
  ) {
    this.word = new Float64Array(layout.reckoned.length * STRIDE).fill(NaN);
    const curves = Uint8Array.from(layout.reckoned, (slot) =>
      layout.fieldOf(slot).smooth === "reckon-bezier" ? BEZIER : LINEAR,
    );
    this.fader = new Fader(layout, layout.reckoned, curves, CONVERGE_SECONDS * tickRate);
  }

  /** Takes the row at `numbers[at]` as the server's latest word. */
  correct(numbers: Float64Array, at: number, tick: number, jump: boolean): void {
    const { layout, word, fader } = this;
    fader.begin(tick);
    for (let i = 0, base = 0; i < layout.reckoned.length; i++, base += STRIDE) {
      const slot = layout.reckoned[i];
      const field = layout.fieldOf(slot);
      const oldValue = this.valueAt(base, tick);
      const oldVelocity = this.velocityAt(base, tick);
      word[base + VALUE] = numbers[at + slot];
      word[base + VELOCITY] = numbers[at + velocitySlot(field, slot)];
      word[base + ANCHOR] = anchorOf(numbers, at, field);
      const offset = change(this.valueAt(base, tick), oldValue, layout.isAngle[slot] !== 0);
      fader.set(i, offset, oldVelocity - this.velocityAt(base, tick));
    }
    fader.end(jump);
  }

  read(moment: { presentTick: number }, out: Float64Array): void {
    const { word } = this;
    const { reckoned } = this.layout;
    const tick = moment.presentTick;
    for (let i = 0, base = 0; i < reckoned.length; i++, base += STRIDE) {
      const value = extrapolate(word[base + VALUE], word[base + VELOCITY], tick - word[base + ANCHOR], this.tickRate);
      if (!Number.isNaN(value)) out[reckoned[i]] = value;
    }
    this.fader.time = tick;
    this.fader.addTo(out);
  }

  private valueAt(base: number, tick: number): number {
    const { word } = this;
    return extrapolate(word[base + VALUE], word[base + VELOCITY], tick - word[base + ANCHOR], this.tickRate);
  }

  private velocityAt(base: number, tick: number): number {
    return tick - this.word[base + ANCHOR] < RECKON_SECONDS * this.tickRate ? this.word[base + VELOCITY] : 0;
  }
}
