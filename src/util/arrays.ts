type TypedArray = { length: number; set(from: never): void };

export function grown<T extends TypedArray>(array: T, length: number): T {
  const larger = new (array.constructor as new (length: number) => T)(length);
  larger.set(array as never);
  return larger;
}

/** A column by object index, grown if need be so that it has a place for `index`. */
export function fitted<T extends TypedArray>(column: T, index: number): T {
  return index < column.length ? column : grown(column, Math.ceil(index * 1.125) + 64);
}

/** A growing list of indexes. */
export class IndexList {
  items = new Int32Array(16);
  count = 0;

  push(index: number): void {
    if (this.count === this.items.length) this.items = grown(this.items, this.count * 2);
    this.items[this.count++] = index;
  }

  /** Keeps those that `keeps` says yes to, in their order. */
  filter(keeps: (index: number) => boolean): void {
    const { items, count } = this;
    this.count = 0;
    for (let i = 0; i < count; i++) if (keeps(items[i])) items[this.count++] = items[i];
  }
}
