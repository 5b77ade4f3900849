import { alignByContent } from "../../codec/diff.js";
import { Composite, type Snapshot, unlinked } from "../../codec/snapshot.js";
import type { CollectionCodec } from "../../codec/types/collections.js";
import { type Conversion, linking, ofType, toWire, UNKNOWN } from "./conversion.js";
import { moves } from "./moves.js";

/** Leaves out the items that this side does not know, and puts them back into what it writes. */
export function collectionConversion(
  wire: CollectionCodec,
  own: CollectionCodec,
  item: Conversion,
  key: Conversion,
): Conversion {
  /** `places` is filled with where each item that is known lies on the wire. */
  const convert = (
    value: Composite,
    like: (at: number) => Snapshot,
    instance?: object,
    places?: number[],
  ): Composite => {
    const items: Snapshot[] = [];
    const keys: Snapshot[] = [];
    for (let i = 0; i < value.items.length; i++) {
      const ownKey = value.keys ? key.toOwn(value.keys[i], undefined, true) : null;
      const ownItem = item.toOwn(value.items[i], like(items.length), true);
      if (ownKey === UNKNOWN || ownItem === UNKNOWN) continue;
      items.push(ownItem);
      if (value.keys) keys.push(ownKey);
      places?.push(i);
    }
    return new Composite(own, items, value.keys && keys, null, instance);
  };
  const nothing = (): undefined => undefined;
  return {
    toOwn: linking(own, (value, last) => {
      if (value.inherited || !last?.items.some((each) => each instanceof Composite))
        return convert(value, nothing, last?.instance);
      // It has no history on this wire, so its items are found in the last value by their content.
      const origins = alignByContent(last, convert(unlinked(value) as Composite, nothing));
      return convert(value, (at) => last.items[origins[at]], last.instance);
    }),
    toWire(value, before, wireBefore) {
      const next = value as Composite;
      const there = ofType(before, own);
      const origin = moves.originOf(next, wire, { own: there, wire: there && ofType(wireBefore, wire) });
      const { own: last, wire: sent = wire.zero() as Composite } = origin;
      const places: number[] = [];
      convert(unlinked(sent) as Composite, nothing, undefined, places);
      const origins = last ? Array.from(alignByContent(last, next), (from) => (from < places.length ? from : -1)) : [];
      const entries = next.items.map((each, at): Entry => {
        const from = origins[at] ?? -1;
        const place = places[from];
        const wireKey = next.keys ? toWire(key, next.keys[at], last?.keys?.[from], sent.keys?.[place]) : null;
        return { key: wireKey, item: toWire(item, each, last?.items[from], sent.items[place]), place };
      });
      const all = places.length < sent.items.length ? withUnknownItems(entries, sent, new Set(places)) : entries;
      return new Composite(
        wire,
        all.map((entry) => entry.item),
        next.keys && all.map((entry) => entry.key),
      );
    },
  };
}

interface Entry {
  key: Snapshot;
  item: Snapshot;
  /** Where it was on the wire before, unless it is new. */
  place?: number;
}

/** Each stays behind the nearest known item that is still there. One whose key has been set anew gives way. */
function withUnknownItems(entries: Entry[], { items, keys }: Composite, known: Set<number>): Entry[] {
  const taken = new Set(entries.map(({ key }) => key));
  const runs = new Map(entries.map((entry) => [entry.place ?? entry, [entry]]));
  const first: Entry[] = [];
  let run = first;
  items.forEach((item, place) => {
    run = runs.get(place) ?? run;
    if (!known.has(place) && !(keys && taken.has(keys[place]))) run.push({ key: keys?.[place], item });
  });
  return [first, ...runs.values()].flat();
}
