import { grown } from "../protocol/state-table.js";

/** A growing list of ledger indexes. */
export class IndexList {
  items = new Int32Array(16);
  count = 0;
  /** What its objects, and no others, have in `ledger.marks`, if whoever filled it saw to that. Otherwise 0. */
  mark = 0;

  push(index: number): void {
    if (this.count === this.items.length) this.items = grown(this.items, this.count * 2);
    this.items[this.count++] = index;
  }

  /** Makes room for `more` items to be written straight into `items`. */
  reserve(more: number): void {
    if (this.count + more > this.items.length) this.items = grown(this.items, 2 * (this.count + more));
  }
}
