import { change, type Layout, wrapAngle } from "./layout.js";

/** The row of numbers to blend from and the one to blend to, as places in one array, and how far along. */
export interface Span {
  from: number;
  to: number;
  part: number;
}

/** Writes the `slots` of the blend that `span` describes into `out`. A slot that is no number at either end is left. */
export function blend(layout: Layout, slots: number[], rows: Float64Array, span: Span, out: Float64Array): void {
  const { from, to, part } = span;
  for (let i = 0; i < slots.length; i++) {
    const slot = slots[i];
    const isAngle = layout.isAngle[slot] !== 0;
    const value = rows[from + slot] + change(rows[from + slot], rows[to + slot], isAngle) * part;
    if (Number.isFinite(value)) out[slot] = isAngle ? wrapAngle(value) : value;
  }
  for (let i = 0; i < layout.quaternions.length; i++) slerp(rows, layout.quaternions[i], span, out);
}

/** Turns at an even pace, the short way: `q` and `−q` are the same rotation. */
function slerp(rows: Float64Array, slot: number, span: Span, out: Float64Array): void {
  const from = span.from + slot;
  const to = span.to + slot;
  let cosine = 0;
  for (let i = 0; i < 4; i++) cosine += rows[from + i] * rows[to + i];
  if (Number.isNaN(cosine)) return;
  const angle = Math.acos(Math.min(1, Math.abs(cosine)));
  const sine = Math.sin(angle);
  const ofFrom = sine < 1e-6 ? 1 - span.part : Math.sin((1 - span.part) * angle) / sine;
  const ofTo = (sine < 1e-6 ? span.part : Math.sin(span.part * angle) / sine) * (cosine < 0 ? -1 : 1);
  for (let i = 0; i < 4; i++) out[slot + i] = rows[from + i] * ofFrom + rows[to + i] * ofTo;
}

/** Reckoning and easing work on each member alone, which leaves a quaternion a little too long or short. */
export function normaliseQuaternions({ quaternions }: Layout, out: Float64Array): void {
  for (let i = 0; i < quaternions.length; i++) {
    const slot = quaternions[i];
    let squares = 0;
    for (let j = 0; j < 4; j++) squares += out[slot + j] * out[slot + j];
    if (Math.abs(squares - 1) > 1e-3 && squares > 0) for (let j = 0; j < 4; j++) out[slot + j] /= Math.sqrt(squares);
  }
}
