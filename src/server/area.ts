import { checkKeys, checkOption } from "../errors.js";
import type { View } from "./interest.js";

/** A view worked out into numbers. Reused from one search to the next. */
export class Area {
  readonly centre = new Float64Array(3);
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
  distance(positions: Float64Array, at: number): number {
    const { centre, inner, outer } = this;
    const x = Math.abs(positions[at] - centre[0]);
    const y = Math.abs(positions[at + 1] - centre[1]);
    const z = Math.abs(positions[at + 2] - centre[2]);
    if (!(x <= outer[0] && y <= outer[1] && z <= outer[2])) return Infinity;
    if (!this.round) return Math.max(x / inner[0], y / inner[1], z / inner[2]);
    let length = Math.sqrt(x * x + y * y + z * z);
    // The squares of huge coordinates overflow.
    if (length === Infinity) length = Math.hypot(x, y, z);
    return length <= outer[0] ? length / inner[0] : Infinity;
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
