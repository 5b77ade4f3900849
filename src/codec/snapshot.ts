/**
 * A snapshot is a value as the wire sees it: checked, rounded and never edited afterwards. The next snapshot of a field
 * shares every part that did not change, so "unchanged" is one `Object.is`.
 */
export type Snapshot = undefined | null | boolean | number | string | bigint | Ref | Composite;

export class Ref {
  constructor(
    readonly id: number,
    /** The object that it was captured from. One that was read from the wire has none. */
    readonly target?: object,
  ) {}
}

export const LIST = 0;
export const SET = 1;
export const MAP = 2;
/** A plain object, whose keys come and go. */
export const RECORD = 3;
export const STRUCT = 4;
export const BYTES = 5;
export const DATE = 6;

/** Not `[]`: copies of that would store doubles unboxed, and then allocate each time that one is read. */
export const NO_ITEMS: Snapshot[] = [null].slice(1);

export class Composite {
  /** The game's own value: the one that this was captured from, or is shown in. */
  live: object | undefined = undefined;
  /** Whether `live` has been filled from this snapshot. */
  shown = false;
  /** Whether the field's previous snapshot had a part captured from the same `live`. */
  continued = false;
  /** On the receiving side, each item's index in the previous snapshot, or −1 for a new one. */
  origins: ArrayLike<number> | null = null;
  hash = 0;

  constructor(
    readonly shape: number,
    readonly items: Snapshot[],
    readonly keys: Snapshot[] | null = null,
    readonly bytes: Uint8Array | null = null,
    readonly make: (() => object) | null = null,
  ) {}
}

/** Equality of scalars and references; composites only by identity. */
export function same(a: Snapshot, b: Snapshot): boolean {
  return Object.is(a, b) || (a instanceof Ref && b instanceof Ref && a.id === b.id);
}

export function sameBytes(a: Uint8Array, b: Uint8Array): boolean {
  const { length } = a;
  if (length !== b.length) return false;
  for (let i = 0; i < length; i++) if (a[i] !== b[i]) return false;
  return true;
}

export function equal(a: Snapshot, b: Snapshot): boolean {
  if (same(a, b)) return true;
  if (!(a instanceof Composite && b instanceof Composite) || a.shape !== b.shape) return false;
  if (a.bytes && b.bytes) return sameBytes(a.bytes, b.bytes);
  return (
    a.items.length === b.items.length &&
    a.items.every((item, i) => equal(item, b.items[i]) && equal(a.keys?.[i], b.keys?.[i]))
  );
}

/** Appends the ID of every reference in a snapshot. */
export function collectRefs(snapshot: Snapshot, ids: number[]): number[] {
  if (snapshot instanceof Ref) {
    ids.push(snapshot.id);
  } else if (snapshot instanceof Composite) {
    if (snapshot.shape === MAP) for (const key of snapshot.keys ?? NO_ITEMS) collectRefs(key, ids);
    for (const item of snapshot.items) if (typeof item === "object") collectRefs(item, ids);
  }
  return ids;
}

/** The same value, tied to none of the game's instances. */
export function detach(snapshot: Snapshot): Snapshot {
  if (!(snapshot instanceof Composite)) return snapshot;
  const { shape, items, keys, bytes, make } = snapshot;
  return new Composite(shape, items.map(detach), shape === MAP && keys ? keys.map(detach) : keys, bytes, make);
}

export function isPlainObject(value: unknown): value is Record<string, unknown> {
  if (typeof value !== "object" || value === null) return false;
  const prototype = Object.getPrototypeOf(value);
  return prototype === Object.prototype || prototype === null;
}
