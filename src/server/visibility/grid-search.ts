import { checkKeys, checkOption } from "../../errors.js";
import type { Finds } from "./finds.js";
import { type GridCell, POINT } from "./grid-cell.js";
import type { View } from "./interest.js";

/** A view worked out into numbers. Reused from one search to the next. */
export class GridSearch {
  /** With room for a followed object's extent, which plays no part. */
  readonly centre = new Float64Array(4);
  /** Half its extent along each axis, without the margin and with it. */
  readonly inner = new Float64Array(3);
  readonly outer = new Float64Array(3);
  private round = false;

  setSize({ radius, halfWidth, halfHeight, halfDepth = Infinity, margin }: View): void {
    const { inner, outer } = this;
    this.round = radius !== undefined;
    inner[0] = radius ?? halfWidth ?? NaN;
    inner[1] = radius ?? halfHeight ?? NaN;
    inner[2] = radius ?? halfDepth;
    for (let axis = 0; axis < 3; axis++) {
      outer[axis] = inner[axis] + (margin ?? inner[axis] / 10);
      const sound = inner[axis] >= 0 && outer[axis] >= inner[axis];
      checkOption(
        sound,
        "A view needs a radius, or a halfWidth and a halfHeight. They and its margin cannot be negative",
      );
      // So that nothing is divided by zero.
      inner[axis] ||= Number.MIN_VALUE;
    }
  }

  /** The distance, as an `InterestIndex` gives it, of the position at `positions[at]`. */
  distance(positions: Float64Array, at: number, extent: number): number {
    const { centre, inner, outer } = this;
    const x = Math.abs(positions[at] - centre[0]);
    const y = Math.abs(positions[at + 1] - centre[1]);
    const z = Math.abs(positions[at + 2] - centre[2]);
    if (!(x - extent <= outer[0] && y - extent <= outer[1] && z - extent <= outer[2])) return Infinity;
    if (!this.round) return Math.max((x - extent) / inner[0], (y - extent) / inner[1], (z - extent) / inner[2], 0);
    let length = Math.sqrt(x * x + y * y + z * z);
    // The squares of huge coordinates overflow.
    if (length === Infinity) length = Math.hypot(x, y, z);
    return length - extent <= outer[0] ? Math.max(length - extent, 0) / inner[0] : Infinity;
  }

  describe(positions: Float64Array, at: number, extent: number): string {
    const { centre, inner, outer } = this;
    const offsets = [0, 1, 2].map((axis) => Math.abs(positions[at + axis] - centre[axis]));
    const shares = offsets.map((offset, axis) => Math.max(0, offset - extent) / inner[axis]);
    const axis = this.round ? 0 : shares.indexOf(Math.max(...shares));
    const away = Math.max(0, (this.round ? Math.hypot(...offsets) : offsets[axis]) - extent);
    const [along, size] = this.round
      ? ["", "radius"]
      : [` along ${"xyz"[axis]}`, ["halfWidth", "halfHeight", "halfDepth"][axis]];
    const margin =
      away > inner[axis] && away <= outer[axis]
        ? ". That is in the margin, where only what the peer has already stays"
        : "";
    const short = (value: number): number => Math.round(value * 100) / 100;
    return `${short(away)} away${along}, and the view's ${size} is ${short(inner[axis])}${margin}`;
  }

  /** Adds to `finds` from the cells of objects that have extents, which are by key. */
  selectWide(cells: readonly GridCell[], extents: Float64Array, finds: Finds): void {
    for (const { points, count } of cells) {
      for (let at = 0; at < count * POINT; at += POINT) {
        const distance = this.distance(points, at, extents[points[at + 3]]);
        if (distance < Infinity) finds.add(points[at + 3], distance);
      }
    }
  }

  /**
   * Fills `finds` from cells, as `distance` would. Whether a point is inside cannot be predicted, so each is written
   * down, and kept by counting it: a branch would cost more than all the rest.
   */
  select(cells: readonly GridCell[], finds: Finds): void {
    const { centre, inner, outer, round } = this;
    const centreX = centre[0];
    const centreY = centre[1];
    const centreZ = centre[2];
    const outerX = outer[0];
    const outerY = outer[1];
    const outerZ = outer[2];
    // A number times its reciprocal is never above 1, so the edge stays inside.
    const perX = Math.min(1 / inner[0], Number.MAX_VALUE);
    const perY = Math.min(1 / inner[1], Number.MAX_VALUE);
    const perZ = Math.min(1 / inner[2], Number.MAX_VALUE);
    let total = 0;
    for (let i = 0; i < cells.length; i++) total += cells[i].count;
    finds.count = 0;
    finds.reserve(total + 1);
    const { keys, distances } = finds;
    let count = 0;
    for (let i = 0; i < cells.length; i++) {
      const { points } = cells[i];
      for (let at = 0, end = cells[i].count * POINT; at < end; at = (at + POINT) | 0) {
        const x = Math.abs(points[at] - centreX);
        const y = Math.abs(points[(at + 1) | 0] - centreY);
        const z = Math.abs(points[(at + 2) | 0] - centreZ);
        keys[count] = points[(at + 3) | 0];
        if (round) {
          let length = Math.sqrt(x * x + y * y + z * z);
          if (length > Number.MAX_VALUE) length = Math.hypot(x, y, z);
          distances[count] = length * perX;
          count = (count + +(length <= outerX)) | 0;
        } else {
          distances[count] = Math.max(x * perX, y * perY, z * perZ);
          count = (count + +(Math.max(x - outerX, y - outerY, z - outerZ) <= 0)) | 0;
        }
      }
    }
    finds.count = count;
  }
}

export function checkViewKeys(view: View): void {
  checkKeys("A view", view, ["follow", "x", "y", "z", "radius", "halfWidth", "halfHeight", "halfDepth", "margin"]);
  for (const key in view) {
    const value = view[key as keyof View];
    const sound = key === "follow" || value === undefined || typeof value === "number";
    if (!sound) checkOption(false, `The ${key} of a view must be a number`);
  }
}
