import { BitWriter } from "../bit-writer.js";
import type { Collection } from "../capture-collection.js";
import { type Merge, MISSING, type Part } from "../merge.js";
import { Composite, equal, isObject, type Snapshot } from "../snapshot.js";

/** Text that is the same for equal keys. The collection's own type writes them, as only that names a union's case. */
function nameOf({ type }: Composite, key: Snapshot): string {
  if (!isObject(key)) return `${typeof key} ${key}`;
  const writer = new BitWriter();
  ((type as Collection).key ?? (type as Collection).item).write(writer, key);
  return `${writer.peek()}`;
}

/** By the name of each key, its place. A set can have several equal structs, which are told apart by their order. */
function placesOf(side: Composite, start: number): Map<string, number> {
  const { keys, items } = side;
  const places = new Map<string, number>();
  const repeats = new Map<string, number>();
  for (let at = start; at < items.length; at++) {
    const name = nameOf(side, (keys ?? items)[at]);
    const count = places.has(name) ? (repeats.get(name) ?? 0) + 1 : 0;
    if (count > 0) repeats.set(name, count);
    places.set(count > 0 ? `${count} ${name}` : name, at);
  }
  return places;
}

export function mergeByKey(base: Composite, earlier: Composite, later: Composite, merge: Merge): Composite {
  const sides = [base, earlier, later];
  const keys: Snapshot[] = [];
  const items: Snapshot[] = [];
  // While the three have the same keys in the same places, nothing has to be looked up.
  const [oldKeys, firstKeys, secondKeys] = sides.map((side) => side.keys ?? side.items);
  const shortest = Math.min(oldKeys.length, firstKeys.length, secondKeys.length);
  for (let at = 0; at < shortest && equal(oldKeys[at], firstKeys[at]) && equal(oldKeys[at], secondKeys[at]); at++) {
    const [old, first, second] = [base.items[at], earlier.items[at], later.items[at]];
    keys.push(firstKeys[at]);
    items.push(equal(old, second) ? first : (merge.part(nameOf(base, oldKeys[at]), old, first, second) as Snapshot));
  }
  const places = sides.map((side) => placesOf(side, items.length));
  const [inBase, inEarlier, inLater] = places;
  const order = [...inLater.keys()].map((name) => inBase.get(name) ?? Infinity);
  // The earlier write's order stands, unless the later one has done more than append.
  const reordered = order.some((place, at) => place < order[at - 1]);
  for (const name of new Set(
    (reordered ? [inLater, inEarlier] : [inEarlier, inLater]).flatMap((at) => [...at.keys()]),
  )) {
    const [old, first, second] = places.map(
      (at, side): Part => (at.has(name) ? sides[side].items[at.get(name) ?? 0] : MISSING),
    );
    const item = merge.part(name, old, first, second);
    if (item === MISSING) continue;
    keys.push(inEarlier.has(name) ? firstKeys[inEarlier.get(name) ?? 0] : secondKeys[inLater.get(name) ?? 0]);
    items.push(item);
  }
  return new Composite(base.type, items, base.keys && keys);
}
