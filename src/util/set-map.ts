const NONE: ReadonlySet<never> = /* @__PURE__ */ new Set();

/** A set of values for each key. An empty one takes no room. */
export class SetMap<Key, Value> extends Map<Key, Set<Value>> {
  of(key: Key): ReadonlySet<Value> {
    return this.get(key) ?? NONE;
  }

  add(key: Key, value: Value): void {
    if (!this.get(key)?.add(value)) this.set(key, new Set([value]));
  }

  remove(key: Key, value: Value): void {
    const values = this.get(key);
    if (values?.delete(value) && values.size === 0) this.delete(key);
  }
}
