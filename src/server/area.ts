import { checkKeys, checkOption } from "../errors.js";
import type { Finds } from "./finds.js";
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

  /**
   * Fills `finds` from lists of keys, whose positions are at three times the key. Whether a key is inside cannot be
   * predicted, so each is written down, and kept by counting it: a branch would cost more than all the rest.
   */
  select(lists: readonly { keys: number[] }[], positions: Float64Array, finds: Finds): void {
    const { centre, outer } = this;
    const centreX = centre[0];
    const centreY = centre[1];
    const outerX = outer[0];
    const outerY = outer[1];
    finds.count = 0;
    for (let list = 0; list < lists.length; list++) {
      const { keys } = lists[list];
      finds.reserve(keys.length);
      const found = finds.keys;
      let { count } = finds;
      for (let i = 0; i < keys.length; i++) {
        const key = keys[i];
        found[count] = key;
        const at = Math.imul(key, 3);
        const beyond = Math.max(
          Math.abs(positions[at] - centreX) - outerX,
          Math.abs(positions[at + 1] - centreY) - outerY,
        );
        count = (count + +(beyond <= 0)) | 0;
      }
      finds.count = count;
    }
    const { keys, distances, count } = finds;
    if (this.round) for (let i = 0; i < count; i++) distances[i] = this.distance(positions, 3 * keys[i]);
    else this.measureBox(positions, finds);
  }

  /** `distance` for positions that are within a box's reach along x and y, with its numbers read only once. */
  private measureBox(positions: Float64Array, { keys, distances, count }: Finds): void {
    const { centre, inner, outer } = this;
    const centreX = centre[0];
    const centreY = centre[1];
    const centreZ = centre[2];
    // A number times its reciprocal is never above 1, so the edge stays inside.
    const perX = Math.min(1 / inner[0], Number.MAX_VALUE);
    const perY = Math.min(1 / inner[1], Number.MAX_VALUE);
    const innerZ = inner[2];
    const outerZ = outer[2];
    for (let i = 0; i < count; i++) {
      const at = Math.imul(keys[i], 3);
      const x = Math.abs(positions[at] - centreX);
      const y = Math.abs(positions[at + 1] - centreY);
      const z = Math.abs(positions[at + 2] - centreZ);
      distances[i] = z <= outerZ ? Math.max(x * perX, y * perY, z === 0 ? 0 : z / innerZ) : Infinity;
    }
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
