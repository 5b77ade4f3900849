import { LENIENT } from "../../codec/bit-reader.js";
import { Capture, type Codec, type CompositeCodec, Unfit } from "../../codec/codec.js";
import { alignByContent } from "../../codec/diff.js";
import { Composite, equal, type Snapshot, unlinked } from "../../codec/snapshot.js";
import { wordsFor } from "../../codec/type-description.js";
import { CollectionCodec } from "../../codec/types/collections.js";
import { resolved } from "../../codec/types/lazy.js";
import { StructCodec } from "../../codec/types/struct.js";
import { UnionCodec } from "../../codec/types/union.js";
import { LOCAL_REFERENCES } from "../../schema/binding.js";
import type { Members } from "../../schema/field.js";
import { captureSample } from "../../schema/sample.js";
import { StateMap } from "../../util/state-map.js";
import { moves } from "./moves.js";
import { pairCases } from "./union-cases.js";

/** Stands for a value that this side's type cannot hold. */
export const UNKNOWN = Symbol("unknown");
export type Converted = Snapshot | typeof UNKNOWN;

/** Between the snapshots of one type as the server has it, and as this client does. */
export interface Conversion {
  /** `like` is what was there before. Outside the items of a collection, a member that is unknown keeps its value from that. */
  toOwn(wire: Snapshot, like: Snapshot, inItem: boolean): Converted;
  /** What this side does not know is taken from `wireBefore`, which `before` stands for. Throws `Unfit`. */
  toWire(own: Snapshot, before: Snapshot, wireBefore: Snapshot): Snapshot;
}

export const SAME: Conversion = { toOwn: (wire) => wire, toWire: (own) => own };

const lenient = new Capture(LOCAL_REFERENCES, LENIENT);
const strict = new Capture(LOCAL_REFERENCES);

/** Types of one kind convert into each other. */
export function kindOf(codec: Codec): string {
  if (codec instanceof StructCodec) return codec.options.alias ?? "struct";
  if (codec instanceof CollectionCodec) return codec.kind;
  if (codec instanceof UnionCodec) return "union";
  if (codec.parts && !codec.refers) return "nullable";
  return (codec.steps || codec.float) && !codec.refers ? "number" : codec.description.kind;
}

function ofType(snapshot: unknown, type: Codec): Composite | undefined {
  return snapshot instanceof Composite && snapshot.type === type ? snapshot : undefined;
}

export function toWire(conversion: Conversion, own: Snapshot, before?: Snapshot, wireBefore?: Snapshot): Snapshot {
  if (moves.noting && own instanceof Composite) return conversion.toWire(own, before, wireBefore);
  return wireBefore !== undefined && equal(own, before) ? wireBefore : conversion.toWire(own, before, wireBefore);
}

/**
 * Makes the conversions of one field or argument. A wire snapshot has no instance of the game's, so its `live` is what it was
 * converted to. Patches hand that on, and so unchanged parts are converted once and edited ones keep their instances.
 */
export class Converter {
  /** Whether the types can be converted at all. */
  fits = true;
  /** The last unknown value that was met, in words. */
  unknown: string | undefined;
  private readonly made = new StateMap<Codec, Map<Codec, Conversion>>(() => new Map());

  of(wireType: Codec, ownType: Codec): Conversion {
    const [wire, own] = [resolved(wireType), resolved(ownType)];
    if (wire === own) return SAME;
    const made = this.made.of(wire);
    // Listed before it is made, as a type may contain itself.
    if (!made.has(own)) Object.assign(made.set(own, { ...SAME }).get(own) as Conversion, this.make(wire, own));
    return made.get(own) as Conversion;
  }

  scalar(wire: Codec, own: Codec): Conversion {
    return {
      toOwn: (value) => {
        try {
          return lenient.run(own, value);
        } catch {
          return this.meet(
            typeof value === "string"
              ? JSON.stringify(value.slice(0, 100))
              : typeof value === "object"
                ? "an object"
                : String(value),
          );
        }
      },
      toWire(value) {
        const converted = strict.run(wire, value);
        if (!strict.repair) return converted;
        throw new Unfit("out-of-range", `is outside the server's ${wordsFor(wire.description)}`);
      },
    };
  }

  private make(wire: Codec, own: Codec): Conversion {
    const kind = kindOf(wire);
    if (kind !== kindOf(own)) return this.refuse();
    if (wire instanceof StructCodec) return this.struct(wire, own as StructCodec);
    if (wire instanceof CollectionCodec) return this.collection(wire, own as CollectionCodec);
    if (kind === "union") return this.union(wire.parts as StructCodec[], own.parts as StructCodec[]);
    if (wire.parts && own.parts) {
      const inner = this.of(wire.parts[0], own.parts[0]);
      return {
        toOwn: (value, like, inItem) => (value === null ? null : inner.toOwn(value, like, inItem)),
        toWire: (value, before, wireBefore) =>
          value === null ? null : inner.toWire(value, before, wireBefore ?? undefined),
      };
    }
    if (!("fill" in wire)) return wire.refers ? SAME : this.scalar(wire, own);
    // A typed array, whose max differs.
    const copy = (type: Codec, { items, bytes }: Composite, instance?: object): Composite =>
      new Composite(type as CompositeCodec, items, null, bytes, instance);
    return {
      toOwn: this.linking(own, (value, last) => copy(own, value, last?.instance)),
      toWire: (value) => copy(wire, value as Composite),
    };
  }

  private refuse(): Conversion {
    this.fits = false;
    return SAME;
  }

  private meet(words: string): typeof UNKNOWN {
    this.unknown = words;
    return UNKNOWN;
  }

  private linking(
    own: Codec,
    convert: (wire: Composite, last: Composite | undefined, inItem: boolean) => Composite | typeof UNKNOWN,
  ): Conversion["toOwn"] {
    return (value, like, inItem) => {
      const wire = value as Composite;
      if (wire.live) return wire.live as Composite;
      const converted = convert(wire, ofType(wire.inherited ?? like, own), inItem);
      if (converted !== UNKNOWN) wire.live = converted;
      return converted;
    };
  }

  private struct(wire: StructCodec, own: StructCodec): Conversion {
    const sources = own.names.map((name) => wire.names.indexOf(name));
    const targets = wire.names.map((name) => own.names.indexOf(name));
    const parts = own.parts.map((part, i) => (sources[i] < 0 ? SAME : this.of(wire.parts[sources[i]], part)));
    const initials: Snapshot[] = [];
    const initial = (i: number): Snapshot => {
      initials[i] ??= captureSample(own.parts[i], (own.sample as Members | undefined)?.[own.names[i]]);
      return unlinked(initials[i]);
    };
    return {
      toOwn: this.linking(own, (value, last, inItem) => {
        const items = sources.map((from, i) => {
          const item = from < 0 ? UNKNOWN : parts[i].toOwn(value.items[from], last?.items[i], inItem);
          if (item !== UNKNOWN || (from >= 0 && (inItem || !last))) return item;
          return last ? last.items[i] : initial(i);
        });
        return items.includes(UNKNOWN) ? UNKNOWN : new Composite(own, items as Snapshot[], null, null, last?.instance);
      }),
      toWire(value, before, wireBefore) {
        const there = ofType(before, own);
        const { own: last, wire: sent } = moves.originOf(value as Composite, wire, {
          own: there,
          wire: before === undefined || there ? ofType(wireBefore, wire) : undefined,
        });
        const items = targets.map((from, i) => {
          if (from < 0) return sent ? sent.items[i] : wire.parts[i].zero();
          return toWire(parts[from], (value as Composite).items[from], last?.items[from], sent?.items[i]);
        });
        return new Composite(wire, items);
      },
    };
  }

  private union(wire: StructCodec[], own: StructCodec[]): Conversion {
    const pairs = pairCases(wire, own);
    if (!pairs) return this.refuse();
    const cases = new Map(pairs.flatMap((pair) => pair.map((type) => [type as Codec, this.of(...pair)])));
    return {
      toOwn: (value, like, inItem) => {
        const { type } = value as Composite;
        const conversion = cases.get(type);
        return conversion
          ? conversion.toOwn(value, like, inItem)
          : this.meet(`the case ${wordsFor(type.description).slice(0, 100)}`);
      },
      toWire(value, before, wireBefore) {
        const { type, instance } = value as Composite;
        const isStandIn =
          wireBefore instanceof Composite &&
          !cases.has(wireBefore.type) &&
          (before as Composite | null)?.instance === instance;
        if (isStandIn && moves.noting) return wireBefore;
        if (isStandIn)
          throw new Unfit("unknown-value", "was edited where the server has a case that this version does not know");
        const conversion = cases.get(type);
        if (!conversion) throw new Unfit("wrong-type", "holds a case of its union that the server lacks");
        return conversion.toWire(value, before, wireBefore);
      },
    };
  }

  private collection(wire: CollectionCodec, own: CollectionCodec): Conversion {
    const item = this.of(wire.item, own.item);
    const key = wire.key && own.key ? this.of(wire.key, own.key) : SAME;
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
      toOwn: this.linking(own, (value, last) => {
        if (value.inherited || !last?.items.some((each) => each instanceof Composite))
          return convert(value, nothing, last?.instance);
        // It has no history on this wire, so its items are found in the last value by their content.
        const origins = alignByContent(last, convert(unlinked(value) as Composite, nothing));
        return convert(value, (at) => last.items[origins[at]], last.instance);
      }),
      toWire(value, before, wireBefore) {
        const next = value as Composite;
        const last = ofType(before, own);
        const sent = (last && ofType(wireBefore, wire)) || (wire.zero() as Composite);
        const places: number[] = [];
        convert(unlinked(sent) as Composite, nothing, undefined, places);
        const origins = last
          ? Array.from(alignByContent(last, next), (from) => (from < places.length ? from : -1))
          : [];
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
