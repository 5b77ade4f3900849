import { grown } from "../../util/arrays.js";

/** The numbers of one object in a cell: x, y, z and its key. */
export const POINT = 4;

/** One cell of a grid. Its objects' positions lie side by side, so a search reads memory in order. */
export class GridCell {
  points = new Float64Array(2 * POINT);
  count = 0;
  /** The last search that looked at it. Cells whose hashes collide are one, and must not be looked at twice. */
  search = 0;

  constructor(
    readonly hash: number,
    /** The cells of its layer, which it leaves once it is empty. */
    readonly layer: Map<number, GridCell>,
  ) {}

  /** Returns where the new point starts. */
  add(key: number): number {
    const at = this.count++ * POINT;
    if (at === this.points.length) this.points = grown(this.points, 2 * at);
    this.points[at + 3] = key;
    return at;
  }

  /** Moves the last point into the gap, and returns its key. */
  remove(at: number): number {
    const last = --this.count * POINT;
    for (let i = 0; i < POINT; i++) this.points[at + i] = this.points[last + i];
    if (last === 0) this.layer.delete(this.hash);
    return this.points[at + 3];
  }
}
