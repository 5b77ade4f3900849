import { blend, type Span } from "../../motion/blend.js";
import { change, type Layout, layoutOf } from "../../motion/layout.js";
import { readPath } from "../../schema/field.js";
import { DECAYS, EXPONENTIAL, Fader } from "../motion/fader.js";
import type { ClientObject } from "../state/client-object.js";

/** A correction has faded to a third after this long. */
const EASE_MS = 100;

/** The smoothed numbers of a predicted object: on their way through the last step, with what is left of any correction. */
export class PredictedDisplay {
  private readonly layout: Layout;
  private readonly smoothed: number[];
  /** Two rows of numbers: before the last step, and after it. */
  private readonly rows: Float64Array;
  private readonly span: Span;
  private readonly fader: Fader;
  private steppedAt = -Infinity;
  /** For a spawn that has turned out to start later: by slot, how far the rows are ahead of it, and for how many more steps. */
  private readonly lead: Float64Array;
  private leadSteps = 0;

  constructor(
    private readonly object: ClientObject,
    private readonly tickMs: number,
  ) {
    this.layout = layoutOf(object.schema);
    const { interpolated, reckoned, width } = this.layout;
    this.smoothed = [...interpolated, ...reckoned];
    this.rows = new Float64Array(2 * width);
    this.lead = new Float64Array(width);
    this.span = { from: 0, to: width, part: 0.5 };
    const curves = new Uint8Array(this.smoothed.length).fill(EXPONENTIAL);
    this.fader = new Fader(this.layout, this.smoothed, curves, DECAYS * EASE_MS);
    for (const slot of this.smoothed) this.rows[slot] = this.rows[width + slot] = this.numberOf(slot);
  }

  /** Call it after each new step. `now` is when its tick began. */
  stepped(now: number): void {
    const { rows, layout, lead } = this;
    const kept = this.leadSteps > 0 ? 1 - 1 / this.leadSteps-- : 0;
    rows.copyWithin(0, layout.width);
    for (const slot of this.smoothed) {
      lead[slot] *= kept;
      rows[layout.width + slot] = this.numberOf(slot) + lead[slot];
    }
    this.steppedAt = now;
  }

  /** Call it after a replay. With `laterTicks`, the object slows down for twice as many, where easing would take it backwards. */
  corrected(now: number, jump: boolean, laterTicks = 0): void {
    const { rows, fader, smoothed, lead } = this;
    const { width, isAngle } = this.layout;
    const slows = laterTicks > 0 && !jump;
    if (slows) this.leadSteps += 2 * laterTicks;
    if (jump) lead.fill(0);
    fader.begin(now);
    for (let i = 0; i < smoothed.length; i++) {
      const slot = smoothed[i];
      const value = this.numberOf(slot) + lead[slot];
      const correction = change(rows[width + slot], value, isAngle[slot] !== 0) || 0;
      fader.set(i, slows ? 0 : -correction, 0);
      if (slows) {
        lead[slot] -= correction;
        continue;
      }
      rows[slot] = jump ? value : rows[slot] + correction;
      rows[width + slot] = value;
    }
    fader.end(jump);
  }

  read({ now }: { now: number }, out: Float64Array): void {
    const { layout, smoothed, span, rows } = this;
    span.part = Math.min(Math.max((now - this.steppedAt) / this.tickMs, 0), 1);
    blend(layout, smoothed, rows, span, out);
    for (let i = 0; i < smoothed.length; i++)
      if (Number.isNaN(out[smoothed[i]])) out[smoothed[i]] = rows[layout.width + smoothed[i]];
    this.fader.time = now;
    this.fader.addTo(out);
  }

  private numberOf(slot: number): number {
    try {
      const value = readPath(this.object.instance, this.object.schema.slots[slot].path);
      return typeof value === "number" && Number.isFinite(value) ? value : NaN;
    } catch {
      return NaN;
    }
  }
}
