import { Composite, equal, LIST, Ref, type Snapshot, STRUCT, same, sameBytes } from "./snapshot.js";

/** How many items in a row must agree before a place is trusted, and how far to look for such a place. */
const RUN = 8;

function hashOf(snapshot: Snapshot): number {
  let hash = 17;
  const mix = (value: number): void => {
    hash = Math.imul(hash ^ value, 0x9e3779b1) ^ (hash >>> 15);
  };
  if (snapshot instanceof Composite) {
    if (snapshot.hash) return snapshot.hash;
    for (const item of snapshot.items) mix(hashOf(item));
    if (snapshot.shape !== STRUCT) for (const key of snapshot.keys ?? []) mix(hashOf(key));
    snapshot.bytes?.forEach(mix);
    snapshot.hash = hash | 1;
    return snapshot.hash;
  }
  if (typeof snapshot === "number") return Math.imul(snapshot, 0x85ebca6b) ^ ((snapshot % 1) * 2 ** 31);
  if (snapshot instanceof Ref) return ~snapshot.id;
  const text = String(snapshot);
  for (let i = 0; i < text.length; i++) mix(text.charCodeAt(i));
  return hash;
}

/** Whether `next` is `old`, perhaps edited. A wrong guess costs bytes, never correctness. */
function matches(old: Snapshot, next: Snapshot): boolean {
  if (same(old, next)) return true;
  if (!(old instanceof Composite && next instanceof Composite)) return false;
  return next.continued ? old.live === next.live : hashOf(old) === hashOf(next);
}

/** The search for each new item's place in the old list. Every step is bounded, so the whole is linear. */
class Alignment {
  readonly origins: Int32Array;
  readonly taken: Uint8Array;
  private readonly indexes: (Map<unknown, number> | undefined)[] = [];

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

  fits(at: number, from: number): boolean {
    return this.taken[from] === 0 && at < this.next.length && matches(this.old[from], this.next[at]);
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
    const identified = this.unique || (item instanceof Composite && item.continued);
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

  private lookUp(item: Snapshot): number {
    const bySource = item instanceof Composite && item.continued ? 1 : 0;
    const keyOf = (snapshot: Snapshot): unknown => {
      if (snapshot instanceof Composite) return bySource ? snapshot.live : `#${hashOf(snapshot)}`;
      return snapshot instanceof Ref ? `@${snapshot.id}` : snapshot;
    };
    let index = this.indexes[bySource];
    if (!index) {
      index = this.indexes[bySource] = new Map();
      for (let i = this.old.length - 1; i >= 0; i--) if (!this.taken[i]) index.set(keyOf(this.old[i]), i);
    }
    return index.get(keyOf(item)) ?? -1;
  }
}

/** For each item of a collection, the index of the item in `before` that it stands for, or −1. None is used twice. */
export function align(before: Composite, after: Composite): Int32Array {
  const alignment = new Alignment(before.keys ?? before.items, after.keys ?? after.items, after.shape !== LIST);
  const { origins, taken, old, next } = alignment;
  alignment.search();
  for (let at = 0; at < next.length; at++) {
    if (after.keys) {
      if (origins[at] >= 0 && !equal(old[origins[at]], next[at])) origins[at] = -1;
    } else if (origins[at] < 0 && (at === 0 || origins[at - 1] >= 0)) {
      // What took the place of a lost item is an edit of it, unless either is known by its identity.
      const from = at === 0 ? 0 : origins[at - 1] + 1;
      const editable =
        after.shape === LIST
          ? !(old[from] instanceof Ref || next[at] instanceof Ref)
          : old[from] instanceof Composite && next[at] instanceof Composite;
      if (editable && taken[from] === 0) alignment.take(at, from);
    }
  }
  return origins;
}

/**
 * Lets a value that arrived whole take over the instances of the one before it, so that it too is shown in place.
 * Returns `before` if they are equal.
 */
export function inherit(before: Snapshot, after: Snapshot, claimed?: Set<unknown>): Snapshot {
  if (!(before instanceof Composite && after instanceof Composite) || before.shape !== after.shape) {
    return same(before, after) ? before : after;
  }
  // A list that the game built may hold one instance twice, and only one item can be shown in it.
  claimed ??= new Set();
  if (before.live && claimed.has(before.live)) return after;
  claimed.add(before.live);
  after.live = before.live;
  if (before.bytes && after.bytes) return sameBytes(before.bytes, after.bytes) ? before : after;
  const { items, keys } = after;
  const origins = after.shape < STRUCT ? align(before, after) : null;
  let unchanged = items.length === before.items.length;
  for (let at = 0; at < items.length; at++) {
    const from = origins ? origins[at] : at;
    if (from >= 0) items[at] = inherit(before.items[from], items[at], claimed);
    if (from >= 0 && origins && keys) keys[at] = before.keys?.[from];
    unchanged &&= from === at && Object.is(items[at], before.items[at]);
  }
  after.origins = origins;
  return unchanged ? before : after;
}
