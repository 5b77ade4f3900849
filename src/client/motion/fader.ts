import { type Layout, wrapAngle } from "../../motion/layout.js";
import { grown } from "../../util/arrays.js";

/** How a correction goes: at an even pace, on a curve that meets both velocities, or by the same part each moment. */
export const LINEAR = 0;
export const BEZIER = 1;
export const EXPONENTIAL = 2;
/** An exponential one falls to a third this many times in its duration, which leaves less than a millionth. */
export const DECAYS = 14;

/**
 * What is left on the screen of recent corrections to some slots. Each fades on its own curve. One curve that began again
 * at every frame would never get far, and lag twice as much.
 */
export class Fader {
  /** Oldest first. Each is its time, then for each slot how far the old course was from the new in value and velocity. */
  private corrections = new Float64Array();
  private used = 0;
  /** The moment that `addTo` is for. It is no parameter, as a double passed between functions may be put on the heap. */
  time = 0.5;
  private readonly size: number;

  constructor(
    private readonly layout: Layout,
    private readonly slots: number[],
    /** For each of `slots`. */
    private readonly curves: Uint8Array,
    private readonly duration: number,
  ) {
    this.size = 1 + 2 * slots.length;
  }

  /** Starts a correction, and drops those that are over. `set` each of its slots, and then `end` it. */
  begin(time: number): void {
    const { corrections, size } = this;
    let over = 0;
    while (over < this.used && corrections[over] + this.duration <= time) over += size;
    corrections.copyWithin(0, over, this.used);
    this.used -= over;
    if (this.used + size > corrections.length) this.corrections = grown(corrections, 2 * (this.used + size));
    this.corrections[this.used] = time;
  }

  /** `i` is a place in `slots`. There is nothing to come from when an offset is not finite, as when the field was hidden. */
  set(i: number, offset: number, velocity: number): void {
    const { corrections, used, size } = this;
    corrections[used + 1 + 2 * i] = offset;
    corrections[used + 2 + 2 * i] = velocity;
    if (!Number.isFinite(offset))
      for (let at = 1 + 2 * i; at < used + size; at += size) corrections.fill(0, at, at + 2);
  }

  /** A jump leaves nothing to fade. */
  end(jump: boolean): void {
    const { corrections, used, size } = this;
    let changed = false;
    for (let at = used + 1; at < used + size; at++) changed ||= corrections[at] !== 0;
    this.used = jump ? 0 : changed ? used + size : used;
  }

  addTo(out: Float64Array): void {
    const { corrections, used, size, duration, slots, curves, time } = this;
    const decays = curves[0] === EXPONENTIAL;
    // An exported constant is read through its module, which is slow in the inner loop.
    const bezier = BEZIER;
    for (let place = 0; place < used; place += size) {
      const part = (time - corrections[place]) / duration;
      if (part >= 1) continue;
      const rest = 1 - part;
      // A cubic Bézier curve whose handles follow the old and new velocities, less the new course.
      const ofOffset = rest * rest * (1 + 2 * part);
      const ofVelocity = rest * rest * part * duration;
      const plain = decays ? Math.exp(-DECAYS * Math.max(part, 0)) : rest;
      for (let i = 0, at = place + 1; i < slots.length; i++, at += 2) {
        const offset = corrections[at];
        out[slots[i]] += curves[i] === bezier ? offset * ofOffset + corrections[at + 1] * ofVelocity : offset * plain;
      }
    }
    const { isAngle } = this.layout;
    for (let i = 0; i < slots.length; i++) if (isAngle[slots[i]]) out[slots[i]] = wrapAngle(out[slots[i]]);
  }
}
