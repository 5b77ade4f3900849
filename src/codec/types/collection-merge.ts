import { align } from "../align.js";
import { BitWriter } from "../bit-writer.js";
import { type Merge, MISSING, type Part } from "../merge.js";
import { Composite, equal, isObject, type Snapshot } from "../snapshot.js";

/** A list as an edit of `base`: what it has appended, what comes before that, and whether those kept their places. */
function split(base: Composite, list: Composite): { body: Composite; appended: Snapshot[]; inPlace: boolean } {
  const origins = align(base, list);
  let end = origins.length;
  while (end > 0 && origins[end - 1] < 0) end--;
  return {
    body: new Composite(list.type, list.items.slice(0, end)),
    appended: list.items.slice(end),
    inPlace: end === base.items.length && origins.every((from, at) => from < 0 || from === at),
  };
}

/** Appends merge with anything, and edits in place with each other. Items have no keys to merge any more by. */
export function mergeLists(base: Composite, earlier: Composite, later: Composite, merge: Merge): Composite | undefined {
  const first = split(base, earlier);
  const second = split(base, later);
  let { items } = first.body;
  if (first.inPlace && second.inPlace) {
    items = items.map((item, i) => merge.part(i, base.items[i], item, second.body.items[i]) as Snapshot);
  } else if (!equal(second.body, base) && !equal(second.body, first.body)) {
    if (!equal(first.body, base)) return undefined;
    items = (merge.part("order", MISSING, MISSING, second.body) as Composite).items;
  }
  if (second.appended.length > 0) merge.part("end", MISSING, MISSING, null);
  return new Composite(base.type, items.concat(first.appended, second.appended));
}

/** Text that is the same for equal keys. */
function nameOf(key: Snapshot): string {
  if (!isObject(key)) return `${typeof key} ${key}`;
  const writer = new BitWriter();
  (key as Composite).type.write(writer, key);
  return `${(key as Composite).type.noun} ${writer.peek()}`;
}

/** By the name of each key, its place. A set can have several equal structs, which are told apart by their order. */
function placesOf({ keys, items }: Composite, start: number): Map<string, number> {
  const places = new Map<string, number>();
  const repeats = new Map<string, number>();
  for (let at = start; at < items.length; at++) {
    const name = nameOf((keys ?? items)[at]);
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
    items.push(equal(old, second) ? first : (merge.part(nameOf(oldKeys[at]), old, first, second) as Snapshot));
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
