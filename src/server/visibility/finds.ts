import { grown } from "../../util/arrays.js";

/** What a search found: keys, each with its distance. Those at Infinity do not count. Reused from one to the next. */
export class Finds {
  keys = new Int32Array(64);
  distances = new Float64Array(64);
  count = 0;

  readonly add = (key: number, distance: number): void => {
    this.reserve(1);
    this.keys[this.count] = key;
    this.distances[this.count++] = distance;
  };

  /** Makes room for `more` finds to be written straight into the arrays. */
  reserve(more: number): void {
    if (this.count + more <= this.keys.length) return;
    this.keys = grown(this.keys, 2 * (this.count + more));
    this.distances = grown(this.distances, this.keys.length);
  }
}
