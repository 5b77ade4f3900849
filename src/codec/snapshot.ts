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

export function targetOf(ref: Ref): object | null {
  return ref.target ?? null;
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

/** Kept, so that comparing the same bytes again allocates nothing. */
const views = /* @__PURE__ */ new WeakMap<Uint8Array, DataView>();

function viewOf(bytes: Uint8Array): DataView {
  // Open-ended, so that it follows a buffer that is resized.
  if (!views.has(bytes)) views.set(bytes, new DataView(bytes.buffer, bytes.byteOffset));
  return views.get(bytes) as DataView;
}

/** The first index from `at` where the two differ, or `end`. Long stretches go four bytes at a time. */
export function firstDifference(a: Uint8Array, b: Uint8Array, at: number, end: number): number {
  if (end - at > 256) {
    const left = viewOf(a);
    const right = viewOf(b);
    while (at + 4 <= end && left.getInt32(at, true) === right.getInt32(at, true)) at += 4;
  }
  while (at < end && a[at] === b[at]) at++;
  return at;
}

export function sameBytes(a: Uint8Array, b: Uint8Array): boolean {
  return a.length === b.length && firstDifference(a, b, 0, a.length) === a.length;
}

export function equal(a: Snapshot, b: Snapshot): boolean {
  if (same(a, b)) return true;
  if (!(a instanceof Composite && b instanceof Composite) || a.shape !== b.shape) return false;
  if (a.bytes && b.bytes) return sameBytes(a.bytes, b.bytes);
  if (a.items.length !== b.items.length) return false;
  // No callback here: its closure would be allocated on every call, even one that returns above.
  for (let i = 0; i < a.items.length; i++) {
    if (!equal(a.items[i], b.items[i]) || !equal(a.keys?.[i], b.keys?.[i])) return false;
  }
  return true;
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
