import { type Capture, type Codec, type CompositeCodec, checkLength, Unfit } from "./codec.js";
import { Composite, equal, NO_ITEMS, Ref, type Snapshot, same } from "./snapshot.js";

/** An array, set, map or record. Only the last two have a `key`. */
export interface Collection extends CompositeCodec {
  readonly kind: "array" | "set" | "map" | "record";
  readonly key: Codec | undefined;
  readonly item: Codec;
  readonly max: number | undefined;
  /**
   * A server's shortcut. If the collection has the keys and instances that it had, in their order, it lists the places and
   * values of the items that may have changed, as pairs, or gives `null` for none. Otherwise it gives `undefined`.
   * Only if `thorough` does it look for members that have been added to items that are otherwise as they were.
   */
  findSuspects?: (source: object, before: Composite, thorough: boolean) => unknown[] | null | undefined;
  /** Where that goes by a snapshot's `mirror`: puts an item that has just been captured into one. */
  reflect?: (mirror: unknown[], at: number, item: unknown) => void;
}

/** How far to look ahead for an item's previous snapshot before building an index. */
const NEAR = 8;

/** The game's value that a snapshot was captured from. */
function sourceOf(snapshot: Snapshot): unknown {
  if (snapshot instanceof Composite) return snapshot.live;
  return snapshot instanceof Ref ? snapshot.target : snapshot;
}

/** Captures the items of one collection beside its previous snapshot. Nothing is copied until an item differs. */
class Walk {
  capture!: Capture;
  keyCodec: Codec | undefined;
  itemCodec!: Codec;
  oldKeys = NO_ITEMS;
  oldItems = NO_ITEMS;
  keys: Snapshot[] | null = null;
  items: Snapshot[] | null = null;
  count = 0;
  /** Where in the old snapshot the next item is expected. */
  cursor = 0;
  index: Map<unknown, number> | null = null;
  /** How far the cursor has been, and the old items that new ones have been compared with. */
  furthest = 0;
  lent: Set<number> | null = null;
  busy = false;
  /** Whether a key, or an item without one, was rounded or repaired. */
  altered = false;

  visit(value: unknown, rawKey?: unknown): void {
    const { keyCodec, capture, count } = this;
    let from = this.cursor;
    let known = from < this.oldItems.length;
    // Only composites gain from meeting their own previous snapshot.
    if (typeof value === "object" && value !== null) {
      if (this.keepsNext(value, rawKey)) return;
      from = keyCodec ? this.find(this.oldKeys, rawKey) : this.find(this.oldItems, value);
      known = from < this.oldItems.length && this.claim(from, keyCodec ? rawKey : value);
    }
    this.cursor = from + 1;
    const key = keyCodec?.capture(rawKey, known ? this.oldKeys[from] : undefined, capture);
    const item = this.itemCodec.capture(value, known ? this.oldItems[from] : undefined, capture);
    const identity = keyCodec ? key : item;
    if (typeof identity !== "object" || identity === null) this.altered ||= identity !== (keyCodec ? rawKey : value);
    if (this.items === null) {
      if (count < this.oldItems.length && same(item, this.oldItems[count])) {
        if (!keyCodec || same(key, this.oldKeys[count])) {
          this.count++;
          return;
        }
      }
      this.diverge();
    }
    this.keys?.push(key);
    this.items?.push(item);
  }

  /** Whether an old item is free to be built on. If two items shared its parts, applying would make those one instance. */
  private claim(from: number, source: unknown): boolean {
    this.furthest = Math.max(this.furthest, this.cursor);
    if (sourceOf((this.keyCodec ? this.oldKeys : this.oldItems)[from]) === source) return !this.lent?.has(from);
    if (from < this.furthest) return false;
    this.lent ??= new Set();
    this.lent.add(from);
    return true;
  }

  /** The usual case: the next old item is this one, just as it was. */
  private keepsNext(value: object, rawKey: unknown): boolean {
    const { cursor, oldItems, oldKeys } = this;
    if (cursor >= oldItems.length || (this.keyCodec && rawKey !== oldKeys[cursor])) return false;
    if ((this.items === null && cursor !== this.count) || !this.itemCodec.isUnchanged?.(value, oldItems[cursor]))
      return false;
    if (this.items === null) this.count++;
    this.keys?.push(oldKeys[cursor]);
    this.items?.push(oldItems[cursor]);
    this.cursor++;
    return true;
  }

  diverge(): void {
    // An empty snapshot may be an array of any kind, and `NO_ITEMS` is of the kind that compares without garbage.
    this.items = (this.count ? this.oldItems : NO_ITEMS).slice(0, this.count);
    if (this.keyCodec) this.keys = (this.count ? this.oldKeys : NO_ITEMS).slice(0, this.count);
  }

  private find(old: Snapshot[], source: unknown): number {
    const { cursor } = this;
    if (cursor >= old.length && !this.index) return cursor;
    for (let i = cursor; i < cursor + NEAR && i < old.length; i++) if (sourceOf(old[i]) === source) return i;
    this.index ??= new Map(old.map((snapshot, i) => [sourceOf(snapshot), i]));
    return this.index.get(source) ?? cursor;
  }
}

/** One walk for each level of nesting, reused so that an unchanged collection allocates nothing. */
const walks: Walk[] = [];

function visitItem(this: Walk, value: unknown, key: unknown): void {
  this.visit(value, key);
}

function visitAll(walk: Walk, kind: Collection["kind"], source: object): void {
  if (kind === "array") {
    const list = source as unknown[];
    const old = walk.oldItems;
    if (typeof old[0] === "number") walk.cursor = walk.count = walk.itemCodec.countUnchanged?.(list, old) ?? 0;
    for (let i = walk.count; i < list.length; i++) {
      // A scalar that equals its snapshot needs no codec.
      if (walk.items === null && i < old.length && Object.is(list[i], old[i])) walk.cursor = ++walk.count;
      else walk.visit(list[i]);
    }
  } else if (kind !== "record") {
    (source as Map<unknown, unknown>).forEach(visitItem, walk);
  } else {
    for (const key in source) if (Object.hasOwn(source, key)) walk.visit((source as Record<string, unknown>)[key], key);
  }
}

const LOST_ENTRY = /* @__PURE__ */ new Unfit(
  "extra-member",
  "has keys that its type makes equal, so only the last of their values is sent",
);

/** Keys that differ in the game can be equal once rounded. They become one entry, as they would on the receiver. */
function mergeEqualKeys({ type, items, keys }: Composite, old: Composite | undefined, capture: Capture): Composite {
  const entries = new Map((keys ?? items).map((key, i) => [key, items[i]]));
  if (keys?.some((key, i) => !equal(entries.get(key), items[i]))) capture.repair ??= LOST_ENTRY;
  const merged = new Composite(type, [...entries.values()], keys && [...entries.keys()]);
  return old && equal(old, merged) ? old : merged;
}

function captureSuspects(codec: Collection, suspects: unknown[], old: Composite, capture: Capture): Composite {
  let { items } = old;
  for (let i = 0; i < suspects.length; i += 2) {
    const at = suspects[i] as number;
    const item = codec.item.capture(suspects[i + 1], old.items[at], capture);
    if (same(item, old.items[at])) continue;
    if (items === old.items) items = items.slice();
    items[at] = item;
  }
  const snapshot = items === old.items ? old : new Composite(codec, items, old.keys);
  const { mirror } = old;
  old.mirror = null;
  if (mirror)
    for (let i = 0; i < suspects.length; i += 2) codec.reflect?.(mirror, suspects[i] as number, suspects[i + 1]);
  snapshot.mirror = mirror;
  return snapshot;
}

function mirrorOf({ kind, reflect }: Collection, source: object): unknown[] {
  const mirror = NO_ITEMS.slice();
  let at = 0;
  for (const item of kind === "record" ? Object.values(source) : (source as unknown[]).values())
    reflect?.(mirror, at++, item);
  // A copy has no room to spare.
  return mirror.slice();
}

/** Captures an array, set, map or plain object, in time linear in its size. */
export function captureCollection(codec: Collection, source: object, before: Snapshot, capture: Capture): Composite {
  const { kind, max } = codec;
  const found = capture.suspects;
  capture.suspects = undefined;
  if (kind !== "record") {
    checkLength(kind === "array" ? (source as unknown[]).length : (source as Set<unknown>).size, max, capture.limits);
  }
  capture.enter(source);
  const old = before instanceof Composite && before.type === codec ? before : undefined;
  const suspects = found ?? (old && codec.findSuspects?.(source, old, true));
  if (old && suspects !== undefined) {
    const snapshot = suspects ? captureSuspects(codec, suspects, old, capture) : old;
    capture.leave();
    return capture.link(snapshot, old, source);
  }
  let level = capture.depth;
  // A getter may capture a value of its own, by sending a message.
  while (walks[level]?.busy) level++;
  walks[level] ??= new Walk();
  const walk = walks[level];
  walk.busy = true;
  walk.altered = false;
  walk.capture = capture;
  walk.keyCodec = codec.key;
  walk.itemCodec = codec.item;
  walk.oldKeys = old?.keys ?? NO_ITEMS;
  walk.oldItems = old?.items ?? NO_ITEMS;
  walk.count = walk.cursor = walk.furthest = 0;
  try {
    visitAll(walk, kind, source);
    if (walk.items === null && (!old || walk.count < old.items.length)) walk.diverge();
    let snapshot = walk.items ? new Composite(codec, walk.items, walk.keys) : (old as Composite);
    if (walk.items && walk.altered && kind !== "array") snapshot = mergeEqualKeys(snapshot, old, capture);
    if (kind === "record") checkLength(snapshot.items.length, max, capture.limits);
    // One that grows or shrinks at every send would never use it.
    const isSteady = !old || old.items.length === snapshot.items.length;
    if (codec.reflect) snapshot.mirror = isSteady && !walk.altered ? mirrorOf(codec, source) : null;
    capture.leave();
    return capture.link(snapshot, old, source);
  } finally {
    walk.busy = false;
    walk.keys = walk.items = walk.index = walk.lent = null;
    walk.oldKeys = walk.oldItems = NO_ITEMS;
  }
}
