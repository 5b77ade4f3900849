import { Applier } from "../../codec/apply.js";
import type { Collection } from "../../codec/capture-collection.js";
import { align } from "../../codec/diff.js";
import { Composite, collectRefs, equal, isObject, Ref, type Snapshot, unlinked } from "../../codec/snapshot.js";
import { resolved } from "../../codec/types/lazy.js";
import { checkKeys, checkOption, guard } from "../../errors.js";
import type { Field } from "../../schema/field.js";
import type { ClientObject, Observer } from "../state/client-object.js";
import type { Replica } from "../state/replica.js";
import { observe } from "./watch.js";

/** `key` is an array's index, a map's or plain object's key, or a set's item again. */
export interface ItemHandlers<Item, Key> {
  add?(item: Item, key: Key): unknown;
  /** For an item that was edited in place, `before` is a copy. */
  change?(item: Item, key: Key, before: Item): unknown;
  /** An array's index is the one that the item had. */
  remove?(item: Item, key: Key): unknown;
  /** An array's item has another index than it had, whether it was moved itself or shifted by others. */
  move?(item: Item, to: number, from: number): unknown;
}

export type HandlersFor<Collection> = Collection extends readonly (infer Item)[]
  ? ItemHandlers<NonNullable<Item> extends { objectID: number } ? NonNullable<Item> : Item, number>
  : Collection extends ArrayBufferView & Iterable<infer Item>
    ? ItemHandlers<Item, number>
    : Collection extends ReadonlyMap<infer Key, infer Item>
      ? ItemHandlers<Item, NonNullable<Key>>
      : Collection extends ReadonlySet<infer Item>
        ? ItemHandlers<NonNullable<Item>, NonNullable<Item>>
        : Collection extends Record<string, infer Item>
          ? ItemHandlers<Item, string>
          : unknown extends Collection
            ? ItemHandlers<unknown, unknown>
            : never;

type Resolve = (ref: Ref) => object | null;
type Entry = [item: unknown, key: unknown];

/** A collection's items as they were announced, each with the instance that it had then. */
interface Items {
  snapshot: Composite | null;
  items: Snapshot[];
  keys: Snapshot[] | null;
}

const EMPTY: Items = { snapshot: null, items: [], keys: null };

function present(snapshot: Snapshot, resolve: Resolve): unknown {
  return snapshot instanceof Ref ? resolve(snapshot) : snapshot instanceof Composite ? snapshot.live : snapshot;
}

function kindOf({ snapshot }: Items): Collection["kind"] | undefined {
  return (snapshot?.type as Collection | undefined)?.kind;
}

/** An item as the game has it, or null where a reference leaves a gap. In a list of references, `null` is one too. */
function entryAt(collection: Items, at: number, resolve: Resolve): Entry | null {
  const { snapshot, items, keys } = collection;
  const identity = keys ? keys[at] : items[at];
  const shown = present(identity, resolve);
  if (shown === null && identity !== null) return null;
  if (shown === null && !keys && resolved(((snapshot as Composite).type as Collection).item).refers === "always")
    return null;
  return keys ? [present(items[at], resolve), shown] : [shown, kindOf(collection) === "set" ? shown : at];
}

/** A snapshot may be tied to another instance later, such as an equal one that an owner has put there. */
function pin(part: Snapshot): Snapshot {
  if (!(part instanceof Composite)) return part;
  return Object.assign(new Composite(part.type, part.items, part.keys, part.bytes), { live: part.live });
}

/** For each item, the index that it had, or −1. With `moves`, a scalar that is elsewhere now counts as the same one. */
function originsOf(last: Items, next: Items, moves: boolean): ArrayLike<number> {
  const { snapshot } = next;
  if (!snapshot || snapshot.type !== last.snapshot?.type) return next.items.map(() => -1);
  if (snapshot.bytes || snapshot === last.snapshot)
    return next.items.map((_, at) => (at < last.items.length ? at : -1));
  const origins = align(
    new Composite(snapshot.type, last.items, last.keys),
    new Composite(snapshot.type, next.items, next.keys),
  );
  if (!moves || kindOf(next) !== "array") return origins;
  const sameLength = last.items.length === next.items.length;
  const stays = (at: number): boolean =>
    sameLength && !isObject(next.items[at]) && Object.is(next.items[at], last.items[at]);
  const guesses = origins.slice();
  const free = new Set(last.items.keys());
  const take = (at: number, from: number | undefined): void => {
    origins[at] = from !== undefined && free.delete(from) ? from : -1;
  };
  origins.fill(-1);
  next.items.forEach((_, at) => void (stays(at) && take(at, at)));
  next.items.forEach((item, at) => {
    if (origins[at] < 0 && (isObject(item) || Object.is(item, last.items[guesses[at]]))) take(at, guesses[at]);
  });
  const byValue = new Map<unknown, number[]>();
  for (const from of [...free].reverse()) {
    const places = byValue.get(last.items[from]) ?? [];
    byValue.set(last.items[from], places);
    places.push(from);
  }
  next.items.forEach((item, at) => void (origins[at] < 0 && take(at, byValue.get(item)?.pop())));
  next.items.forEach((_, at) => void (origins[at] < 0 && take(at, guesses[at])));
  return origins;
}

const sameInstance = (a: Snapshot, b: Snapshot): boolean =>
  !(a instanceof Composite && b instanceof Composite) || a.live === b.live;

/** Announces a collection's changes from the snapshots that the client holds anyway. */
class ItemWatcher implements Observer {
  private last = EMPTY;
  private flipsSeen: number;
  private stopped = false;

  constructor(
    private readonly replica: Replica,
    private readonly object: ClientObject,
    private readonly field: Field,
    private readonly handlers: ItemHandlers<unknown, unknown>,
  ) {
    checkOption(!!field.codec.hasItems, `${field.label} is not a collection: use watch for it`);
    checkKeys("watchItems", handlers, ["add", "change", "remove", "move"]);
    this.flipsSeen = replica.references.flips;
  }

  check(): void {
    const snapshot = this.replica.snapshotOf(this.object, this.field);
    if (!(snapshot instanceof Composite && snapshot.type.hasItems)) {
      this.moveTo(EMPTY);
    } else if (snapshot !== this.last.snapshot || this.flipped || this.object.local?.[this.field.index]) {
      const items = snapshot.type.itemsOf?.(snapshot) ?? snapshot.items.map(pin);
      this.moveTo({ snapshot, items, keys: snapshot.keys?.map(pin) ?? null });
    }
  }

  end(): void {
    this.moveTo(EMPTY);
  }

  stop(): void {
    this.stopped = true;
  }

  /** Whether the target of some reference has come or gone since the last look. */
  private get flipped(): boolean {
    return this.field.holdsRefs && this.replica.references.flips !== this.flipsSeen;
  }

  private moveTo(next: Items): void {
    const { replica, object, last, flipsSeen, flipped } = this;
    const { references } = replica;
    this.last = next;
    this.flipsSeen = references.flips;

    // An object that is leaving keeps the references that it had.
    const now: Resolve = (ref) => replica.resolve(ref, !object.alive);
    const then: Resolve = (ref) => references.targetBefore(ref.id, flipsSeen, now(ref));
    const origins = originsOf(last, next, !!this.handlers.move);
    const moves = !!this.handlers.move && kindOf(next) === "array";
    const kept = new Uint8Array(last.items.length);
    const later: Parameters<ItemWatcher["announce"]>[] = [];
    for (let at = 0; at < next.items.length; at++) {
      let from = origins[at];
      if (!sameInstance(last.keys?.[from], next.keys?.[at])) from = -1;
      const [old, item] = [last.items[from], next.items[at]];
      const untouched =
        from >= 0 &&
        sameInstance(old, item) &&
        equal(old, item) &&
        !(flipped && collectRefs(item, collectRefs(next.keys?.[at], [])).some((id) => then({ id }) !== now({ id })));
      if (untouched && (from === at || !moves)) {
        kept[from] = 1;
        continue;
      }
      const entry = entryAt(next, at, now);
      const before = from < 0 ? null : entryAt(last, from, then);
      if (!entry) continue;
      // Without a key, a different instance in the same place is a different item.
      const scalarEdit = typeof old !== "object" && typeof item !== "object" && (from === at || !moves);
      if (before && (next.keys || Object.is(before[0], entry[0]) || scalarEdit)) {
        kept[from] = 1;
        if (moves && from !== at) later.push(["move", () => [entry[0], at, from]]);
        if (!untouched) later.push(["change", () => [...entry, new Applier(then).copy(unlinked(old))]]);
      } else {
        later.push(["add", () => entry]);
      }
    }
    for (let from = kept.length - 1; from >= 0; from--) {
      const entry = kept[from] === 0 && entryAt(last, from, then);
      if (entry) this.announce("remove", () => entry);
    }
    for (const news of later) this.announce(...news);
  }

  /** `values` is a function, as a copy takes time and runs the game's `make` and setters. */
  private announce(event: keyof ItemHandlers<unknown, unknown>, values: () => unknown[]): void {
    const handler = this.handlers[event] as ((...values: unknown[]) => unknown) | undefined;
    if (!handler || this.stopped) return;
    guard(this.replica.report, `The ${event} handler of ${this.field.label}`, () => handler(...values()));
  }
}

export function watchItems(
  replica: Replica,
  object: ClientObject,
  name: string,
  handlers: ItemHandlers<unknown, unknown>,
): () => void {
  const watcher = new ItemWatcher(replica, object, object.schema.field(name), handlers);
  // The row of an object that has gone may be another's by now.
  if (replica.objects.get(object.id) !== object) return () => {};
  const unobserve = observe(object, watcher);
  watcher.check();
  return () => {
    watcher.stop();
    unobserve();
  };
}
