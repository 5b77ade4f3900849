import type { Collection } from "./capture-collection.js";
import { Composite, equal, Ref, type Snapshot, same, sameBytes, unlinked } from "./snapshot.js";

/** How many items in a row must agree before a place is trusted, and how far to look for such a place. */
const RUN = 8;

export function hashOf(snapshot: Snapshot): number {
  let hash = 17;
  const mix = (value: number): void => {
    hash = Math.imul(hash ^ value, 0x9e3779b1) ^ (hash >>> 15);
  };
  if (snapshot instanceof Composite) {
    for (const item of snapshot.items) mix(hashOf(item));
    for (const key of snapshot.keys ?? []) mix(hashOf(key));
    snapshot.bytes?.forEach(mix);
    return hash | 1;
  }
  if (typeof snapshot === "number") return Math.imul(snapshot, 0x85ebca6b) ^ ((snapshot % 1) * 2 ** 31);
  if (snapshot instanceof Ref) return ~snapshot.id;
  const text = String(snapshot);
  for (let i = 0; i < text.length; i++) mix(text.charCodeAt(i));
  return hash;
}

/** The search for each new item's place in the old list. Every step is bounded, so the whole is linear. */
class Alignment {
  readonly origins: Int32Array;
  readonly taken: Uint8Array;
  /** The old items by instance and by content, and the hashes of both lists. Each is made when it is first needed. */
  private readonly indexes: (Map<unknown, number> | undefined)[] = [];
  private readonly hashes = new Map<Composite, number>();

  constructor(
    readonly old: Snapshot[],
    readonly next: Snapshot[],
    /** Whether no item can occur twice, so that any match is the right one. */
    readonly unique: boolean,
  ) {
    this.origins = new Int32Array(next.length).fill(-1);
    this.taken = new Uint8Array(old.length);
  }

  take(at: number, from: number): void {
    this.origins[at] = from;
    this.taken[from] = 1;
  }

  /** Whether the new item is the old one, perhaps edited. A wrong guess costs bytes, never correctness. */
  fits(at: number, from: number): boolean {
    if (this.taken[from] !== 0 || at >= this.next.length) return false;
    const old = this.old[from];
    const item = this.next[at];
    if (old === item) return true;
    if (typeof item !== "object") return Object.is(old, item);
    if (same(old, item)) return true;
    if (!(old instanceof Composite && item instanceof Composite)) return false;
    if (item.instance && item.instance === old.instance) return true;
    return this.hash(old) === this.hash(item) && !this.wasThere(item);
  }

  search(): void {
    let start = 0;
    let end = this.next.length;
    const growth = end - this.old.length;
    for (; this.fits(start, start); start++) this.take(start, start);
    for (; end > start && this.fits(end - 1, end - 1 - growth); end--) this.take(end - 1, end - 1 - growth);
    for (let at = start, from = start; at < end; at++) {
      if (this.fits(at, from)) this.take(at, from++);
      else from = this.recover(at, from);
    }
  }

  /** Places an item that is not where it was expected, and returns where to expect the next one. */
  private recover(at: number, from: number): number {
    const item = this.next[at];
    const instance = item instanceof Composite && item.instance;
    for (let place = from + 1; instance && place <= from + RUN; place++) {
      if (this.taken[place] !== 0 || (this.old[place] as Composite | undefined)?.instance !== instance) continue;
      this.take(at, place);
      return place + 1;
    }
    const identified = this.unique || this.wasThere(item);
    const enough = identified ? 1 : RUN;
    let best = identified ? 0 : this.run(at + 1, from + 1);
    let found = -1;
    let expected = identified ? from : from + 1;
    for (let step = 1; step <= RUN + 2 && best < enough; step++) {
      // The next few places, then the item's own, then wherever the index has it.
      const place = step <= RUN ? from + step : step === RUN + 1 ? at : this.lookUp(item);
      const afterRemovals = this.run(at, place);
      if (afterRemovals > best) [best, found, expected] = [afterRemovals, place, place + 1];
      const afterInsertions = identified || step > RUN ? 0 : this.run(at + step, from);
      if (afterInsertions > best) [best, found, expected] = [afterInsertions, -1, from];
    }
    if (found >= 0) this.take(at, found);
    return expected;
  }

  private run(at: number, from: number): number {
    let length = 0;
    while (length < RUN && this.fits(at + length, from + length)) length++;
    return length;
  }

  private hash(item: Composite): number {
    if (!this.hashes.has(item)) this.hashes.set(item, hashOf(item));
    return this.hashes.get(item) as number;
  }

  /** Whether the old list had the very instance. */
  private wasThere(item: Snapshot): boolean {
    return item instanceof Composite && !!item.instance && this.find(item, true) >= 0;
  }

  private lookUp(item: Snapshot): number {
    return this.find(item, this.wasThere(item));
  }

  private find(item: Snapshot, byInstance: boolean): number {
    const keyOf = (snapshot: Snapshot): unknown => {
      if (snapshot instanceof Composite) return byInstance ? snapshot.instance : `#${this.hash(snapshot)}`;
      return snapshot instanceof Ref ? `@${snapshot.id}` : snapshot;
    };
    let index = this.indexes[+byInstance];
    if (!index) {
      index = this.indexes[+byInstance] = new Map();
      for (let i = this.old.length - 1; i >= 0; i--) if (!this.taken[i]) index.set(keyOf(this.old[i]), i);
    }
    return index.get(keyOf(item)) ?? -1;
  }
}

/** For each item of a collection, the index of the item in `before` that it stands for, or −1. None is used twice. */
export function align(before: Composite, after: Composite): Int32Array {
  const isArray = (after.type as Collection).kind === "array";
  const alignment = new Alignment(before.keys ?? before.items, after.keys ?? after.items, !isArray);
  const { origins, taken, old, next } = alignment;
  alignment.search();
  for (let at = 0; at < next.length; at++) {
    if (after.keys) {
      if (origins[at] >= 0 && !equal(old[origins[at]], next[at])) origins[at] = -1;
    } else if (origins[at] < 0 && (at === 0 || origins[at - 1] >= 0)) {
      // What took the place of a lost item is an edit of it, unless either is known by its identity.
      const from = at === 0 ? 0 : origins[at - 1] + 1;
      const editable = isArray
        ? !(old[from] instanceof Ref || next[at] instanceof Ref)
        : old[from] instanceof Composite && next[at] instanceof Composite;
      if (editable && taken[from] === 0) alignment.take(at, from);
    }
  }
  return origins;
}

/**
 * Like `align`, for where a wrong guess would put one writer's edit in another's item. An object with equal content is
 * always the same item, wherever it is.
 */
export function alignByContent(base: Composite, list: Composite): Int32Array {
  const guesses = align(base, list);
  if (list.keys || !list.items.some((item) => item instanceof Composite)) return guesses;
  const origins = guesses.map((from, at) => (from >= 0 && equal(base.items[from], list.items[at]) ? from : -1));
  const taken = new Set(origins);
  const byHash = new Map<number, number[]>();
  for (let from = base.items.length - 1; from >= 0; from--) {
    if (taken.has(from)) continue;
    const hash = hashOf(base.items[from]);
    if (!byHash.get(hash)?.push(from)) byHash.set(hash, [from]);
  }
  const take = (at: number, from = -1): void => {
    if (origins[at] >= 0 || from < 0 || from >= base.items.length || taken.has(from)) return;
    origins[at] = from;
    taken.add(from);
  };
  list.items.forEach((item, at) => {
    const from = origins[at] < 0 ? byHash.get(hashOf(item))?.pop() : undefined;
    if (from !== undefined && equal(base.items[from], item)) take(at, from);
  });
  guesses.forEach((from, at) => void take(at, from));
  if ((list.type as Collection).kind === "array")
    origins.forEach(
      (_, at) => void ((at === 0 || origins[at - 1] >= 0) && take(at, at === 0 ? 0 : origins[at - 1] + 1)),
    );
  return origins;
}

/**
 * The value of `after` in the instances of `before`, so that what arrived whole is applied in place too. Parts that are
 * equal are those of `before` itself.
 */
export function inherit(before: Snapshot, after: Snapshot): Snapshot {
  if (same(before, after)) return before;
  if (!(before instanceof Composite && after instanceof Composite) || before.type !== after.type)
    return unlinked(after);
  if (before.bytes && after.bytes && sameBytes(before.bytes, after.bytes)) return before;
  const origins = after.type.hasItems ? alignByContent(before, after) : null;
  let unchanged = !after.bytes && after.items.length === before.items.length;
  const items = after.items.map((item, at) => {
    const from = origins ? origins[at] : at;
    const heir = from < 0 ? unlinked(item) : inherit(before.items[from], item);
    unchanged &&= from === at && Object.is(heir, before.items[at]);
    return heir;
  });
  if (unchanged) return before;
  const keys = after.keys?.map((key, at) => (origins && origins[at] >= 0 ? before.keys?.[origins[at]] : unlinked(key)));
  return new Composite(after.type, items, keys, after.bytes, before.instance);
}
