import type { CompositeCodec } from "./codec.js";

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

/** Not `[]`: copies of that would store doubles unboxed, and then allocate each time that one is read. */
export const NO_ITEMS: Snapshot[] = [null].slice(1);

/** The snapshot of anything that the game holds as an object. Its content is fixed. */
export class Composite {
  /** The game's instance that this was last captured from, or applied to. */
  live: object | undefined = undefined;
  /** For a server's collection of structs: their instances and members as the game had them, side by side. */
  mirror: unknown[] | null = null;

  constructor(
    readonly type: CompositeCodec,
    readonly items: Snapshot[],
    readonly keys: Snapshot[] | null = null,
    readonly bytes: Uint8Array | null = null,
    /** The instance of the snapshot that this one follows, which applying it may edit. */
    readonly inherited: object | undefined = undefined,
  ) {}

  get instance(): object | undefined {
    return this.live ?? this.inherited;
  }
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
  if (!(a instanceof Composite && b instanceof Composite) || a.type !== b.type) return false;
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
    for (const key of snapshot.keys ?? NO_ITEMS) if (typeof key === "object") collectRefs(key, ids);
    for (const item of snapshot.items) if (typeof item === "object") collectRefs(item, ids);
  }
  return ids;
}

/** Its entries and members, at every depth. */
export function itemsIn(snapshot: Snapshot): number {
  if (!(snapshot instanceof Composite)) return 0;
  const { items, keys } = snapshot;
  let count = items.length;
  for (let i = 0; i < items.length; i++) count += itemsIn(items[i]) + (keys ? itemsIn(keys[i]) : 0);
  return count;
}

/** Visits each composite of a snapshot, outermost first. Where `visit` returns false, it goes no deeper. */
export function forEachComposite(snapshot: Snapshot, visit: (part: Composite) => unknown): void {
  if (!(snapshot instanceof Composite) || visit(snapshot) === false) return;
  for (const key of snapshot.keys ?? NO_ITEMS) forEachComposite(key, visit);
  for (const item of snapshot.items) forEachComposite(item, visit);
}

/** The same value, tied to none of the game's instances. */
export function unlinked(snapshot: Snapshot): Snapshot {
  if (!(snapshot instanceof Composite)) return snapshot;
  const { type, items, keys, bytes } = snapshot;
  return new Composite(type, items.map(unlinked), keys?.map(unlinked), bytes);
}

export function isObject(value: unknown): value is object {
  return typeof value === "object" && value !== null;
}

export function isPlainObject(value: unknown): value is Record<string, unknown> {
  if (!isObject(value)) return false;
  const prototype = Object.getPrototypeOf(value);
  return prototype === Object.prototype || prototype === null;
}
