import { align } from "../codec/align.js";
import { Presenter } from "../codec/show.js";
import {
  Composite,
  collectRefs,
  detach,
  equal,
  LIST,
  MAP,
  RECORD,
  Ref,
  SET,
  type Snapshot,
  same,
} from "../codec/snapshot.js";
import { checkKeys, checkOption, guard } from "../errors.js";
import type { Field } from "../schema/field.js";
import type { Copy, Observer } from "./copy.js";
import type { Replica } from "./replica.js";
import { observe } from "./watch.js";

/** `key` is an array's index, a map's or plain object's key, or a set's item again. */
export interface ItemHandlers<Item, Key> {
  add?(item: Item, key: Key): unknown;
  /** For an item that was edited in place, `before` is a copy. */
  change?(item: Item, key: Key, before: Item): unknown;
  /** An array's index is the one that the item had. */
  remove?(item: Item, key: Key): unknown;
}

export type HandlersFor<Collection> = Collection extends readonly (infer Item)[]
  ? ItemHandlers<NonNullable<Item> extends { objectID: number } ? NonNullable<Item> : Item, number>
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

const EMPTY = /* @__PURE__ */ new Composite(LIST, []);

function present(snapshot: Snapshot, resolve: Resolve): unknown {
  return snapshot instanceof Ref ? resolve(snapshot) : snapshot instanceof Composite ? snapshot.live : snapshot;
}

/** An item as the game has it, or null where a reference leaves a gap. */
function entryAt({ shape, items, keys }: Composite, at: number, resolve: Resolve): Entry | null {
  const identity = keys ? keys[at] : items[at];
  const shown = present(identity, resolve);
  if (shown === null && identity instanceof Ref) return null;
  return keys ? [present(items[at], resolve), shown] : [shown, shape === SET ? shown : at];
}

/** An owner's snapshots are pointed at whichever equal instance the game puts there, so this keeps the announced ones. */
function pin({ shape, items, keys }: Composite): Composite {
  const hold = (part: Snapshot): Snapshot =>
    part instanceof Composite ? Object.assign(new Composite(part.shape, part.items), part) : part;
  return new Composite(shape, items.map(hold), keys?.map(hold));
}

const sameInstance = (a: Snapshot, b: Snapshot): boolean =>
  !(a instanceof Composite && b instanceof Composite) || a.live === b.live;

/** Announces a collection's changes from the snapshots that the client holds anyway, so it keeps no copy of its own. */
class ItemWatcher implements Observer {
  private last = EMPTY;
  private lastWasClaimed = false;
  private flipsSeen: number;
  private stopped = false;

  constructor(
    private readonly replica: Replica,
    private readonly copy: Copy,
    private readonly field: Field,
    private readonly handlers: ItemHandlers<unknown, unknown>,
  ) {
    checkOption(!!field.codec.item, `${field.label} is not a collection: use watch for it`);
    checkKeys("watchItems", handlers, ["add", "change", "remove"]);
    this.flipsSeen = replica.references.flips;
  }

  check(): void {
    const snapshot = this.replica.snapshotOf(this.copy, this.field);
    this.moveTo(snapshot instanceof Composite && [LIST, SET, MAP, RECORD].includes(snapshot.shape) ? snapshot : EMPTY);
  }

  end(): void {
    this.moveTo(EMPTY);
  }

  stop(): void {
    this.stopped = true;
  }

  private moveTo(next: Composite): void {
    const { replica, copy, field, last, flipsSeen } = this;
    const { references } = replica;
    const flipped = !!field.codec.holdsRefs && references.flips !== flipsSeen;
    const claimed = !!copy.claims?.[field.index];
    const patched = !claimed && !this.lastWasClaimed && next.origins;
    const pinned = this.lastWasClaimed;
    this.last = claimed ? pin(next) : next;
    this.lastWasClaimed = claimed;
    this.flipsSeen = references.flips;
    if (next === last && !flipped) return;

    // An object that is leaving keeps the references that it had.
    const now: Resolve = (ref) => replica.resolve(ref, !copy.alive);
    const then: Resolve = (ref) => references.targetBefore(ref.id, flipsSeen, now(ref));
    const comparable = next.shape === last.shape && last.items.length > 0 && next.items.length > 0;
    const origins = next === last || !comparable ? null : patched || align(last, next);
    const kept = new Uint8Array(last.items.length);
    const later: (() => void)[] = [];
    for (let at = 0; at < next.items.length; at++) {
      let from = next === last ? at : (origins?.[at] ?? -1);
      if (!sameInstance(last.keys?.[from], next.keys?.[at])) from = -1;
      const [old, item] = [last.items[from], next.items[at]];
      const untouched =
        from >= 0 &&
        (pinned ? sameInstance(old, item) && equal(old, item) : same(old, item)) &&
        !(flipped && collectRefs(item, collectRefs(next.keys?.[at], [])).some((id) => then({ id }) !== now({ id })));
      if (untouched) {
        kept[from] = 1;
        continue;
      }
      const entry = this.entry(next, at, now);
      const before = from < 0 ? null : this.entry(last, from, then);
      if (!entry) continue;
      // Without a key, a different instance in the same place is a different item.
      if (before && (next.keys || before[0] === entry[0] || (typeof old !== "object" && typeof item !== "object"))) {
        kept[from] = 1;
        later.push(() => this.announce("change", ...entry, new Presenter(then).show(detach(old))));
      } else {
        later.push(() => this.announce("add", ...entry));
      }
    }
    for (let from = kept.length - 1; from >= 0; from--) {
      const entry = kept[from] === 0 && this.entry(last, from, then);
      if (entry) this.announce("remove", ...entry);
    }
    for (const run of later) run();
  }

  /** In a list of references, `null` is a gap too. */
  private entry(collection: Composite, at: number, resolve: Resolve): Entry | null {
    const isGap = collection.items[at] === null && !collection.keys && this.field.codec.item?.signature === "ref";
    return isGap ? null : entryAt(collection, at, resolve);
  }

  private announce(event: "add" | "change" | "remove", ...values: unknown[]): void {
    const handler = this.handlers[event] as ((...values: unknown[]) => unknown) | undefined;
    if (!handler || this.stopped) return;
    guard(this.replica.report, `The ${event} handler of ${this.field.label}`, () => handler(...values));
  }
}

export function watchItems(
  replica: Replica,
  copy: Copy,
  name: string,
  handlers: ItemHandlers<unknown, unknown>,
): () => void {
  const watcher = new ItemWatcher(replica, copy, copy.schema.field(name), handlers);
  // The row of an object that has gone may be another's by now.
  if (replica.copies.get(copy.id) !== copy) return () => {};
  const unobserve = observe(copy, watcher);
  watcher.check();
  return () => {
    watcher.stop();
    unobserve();
  };
}
