import { blend, type Span } from "../../motion/blend.js";
import { change, type Layout, layoutOf, wrapAngle } from "../../motion/layout.js";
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
  /** For a spawn that has turned out to start later: how far the screen was ahead of it at `from`. That is gone by `until`. */
  private lead: { offsets: Float64Array; from: number; until: number } | null = null;

  constructor(
    private readonly object: ClientObject,
    private readonly tickMs: number,
  ) {
    this.layout = layoutOf(object.schema);
    const { interpolated, reckoned, width } = this.layout;
    this.smoothed = [...interpolated, ...reckoned];
    this.rows = new Float64Array(2 * width);
    this.span = { from: 0, to: width, part: 0.5 };
    const curves = new Uint8Array(this.smoothed.length).fill(EXPONENTIAL);
    this.fader = new Fader(this.layout, this.smoothed, curves, DECAYS * EASE_MS);
    for (const slot of this.smoothed) this.rows[slot] = this.rows[width + slot] = this.numberOf(slot);
  }

  /** Call it after each new step. `now` is when its tick began. */
  stepped(now: number): void {
    const { rows, layout } = this;
    rows.copyWithin(0, layout.width);
    for (const slot of this.smoothed) rows[layout.width + slot] = this.numberOf(slot);
    this.steppedAt = now;
  }

  /** Call it after a replay. With `laterTicks`, the object slows down for twice as long, where easing would take it backwards. */
  corrected(now: number, jump: boolean, laterTicks = 0): void {
    const { rows, fader, smoothed } = this;
    const { width, isAngle } = this.layout;
    const lead = laterTicks > 0 && !jump ? this.extendLead(now, 2 * laterTicks * this.tickMs) : null;
    if (jump) this.lead = null;
    fader.begin(now);
    for (let i = 0; i < smoothed.length; i++) {
      const slot = smoothed[i];
      const value = this.numberOf(slot);
      const correction = change(rows[width + slot], value, isAngle[slot] !== 0) || 0;
      rows[slot] = jump ? value : rows[slot] + correction;
      rows[width + slot] = value;
      if (lead) lead[i] -= correction;
      fader.set(i, lead ? 0 : -correction, 0);
    }
    fader.end(jump);
  }

  read({ now }: { now: number }, out: Float64Array): void {
    const { layout, smoothed, span, rows, lead } = this;
    span.part = Math.min(Math.max((now - this.steppedAt) / this.tickMs, 0), 1);
    blend(layout, smoothed, rows, span, out);
    for (let i = 0; i < smoothed.length; i++) {
      const slot = smoothed[i];
      if (Number.isNaN(out[slot])) out[slot] = rows[layout.width + slot];
      if (!lead) continue;
      out[slot] += lead.offsets[i] * this.leadLeft(now);
      if (layout.isAngle[slot]) out[slot] = wrapAngle(out[slot]);
    }
    this.fader.time = now;
    this.fader.addTo(out);
  }

  private leadLeft(now: number): number {
    const { lead } = this;
    return lead ? Math.min(Math.max((lead.until - now) / (lead.until - lead.from), 0), 1) : 0;
  }

  private extendLead(now: number, ms: number): Float64Array {
    const left = this.leadLeft(now);
    const offsets = this.lead?.offsets.map((offset) => offset * left) ?? new Float64Array(this.smoothed.length);
    this.lead = { offsets, from: now, until: Math.max(this.lead?.until ?? now, now) + ms };
    return offsets;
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
