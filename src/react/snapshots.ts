import { Applier } from "../codec/apply.js";
import { Composite, equal, Ref, type Snapshot, targetOf } from "../codec/snapshot.js";
import type { Synchronisable } from "../schema/synchronisable.js";

/** A value that is read-only at every depth. The objects that it refers to are the live ones. */
export type Immutable<T> = T extends Synchronisable | ((...values: never[]) => unknown) | Date | ArrayBufferView
  ? T
  : T extends ReadonlyMap<infer Key, infer Value>
    ? ReadonlyMap<Immutable<Key>, Immutable<Value>>
    : T extends ReadonlySet<infer Item>
      ? ReadonlySet<Immutable<Item>>
      : T extends object
        ? { readonly [Name in keyof T]: Immutable<T[Name]> }
        : T;

const applier = /* @__PURE__ */ new Applier(targetOf);
const values = /* @__PURE__ */ new WeakMap<Composite, object>();
/** By the game's instance: its last snapshot. An item that has moved may be captured anew, and is still the same. */
const latest = /* @__PURE__ */ new WeakMap<object, Composite>();

/** A snapshot shares its unchanged parts with the one before, and so do the values made of them. */
export function immutableOf(snapshot: Snapshot): unknown {
  if (!(snapshot instanceof Composite)) return snapshot instanceof Ref ? targetOf(snapshot) : snapshot;
  const earlier = snapshot.live && latest.get(snapshot.live);
  let value = values.get(snapshot) ?? (earlier && equal(earlier, snapshot) ? values.get(earlier) : undefined);
  if (snapshot.live) latest.set(snapshot.live, snapshot);
  if (value) {
    values.set(snapshot, value);
    return value;
  }
  // A part that has been made goes in as a reference to itself, which the applier takes as it is.
  const asMade = (part: Snapshot): Snapshot =>
    part instanceof Composite ? new Ref(0, immutableOf(part) as object) : part;
  const { type, items, keys, bytes } = snapshot;
  value = applier.copy(new Composite(type, items.map(asMade), keys?.map(asMade), bytes)) as object;
  // A typed array cannot be frozen.
  values.set(snapshot, ArrayBuffer.isView(value) ? value : Object.freeze(value));
  return value;
}
