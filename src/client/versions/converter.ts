import { LENIENT } from "../../codec/bit-reader.js";
import { Capture, type Codec, type CompositeCodec, Unfit } from "../../codec/codec.js";
import { Composite, isObject, type Snapshot, unlinked } from "../../codec/snapshot.js";
import { wordsFor } from "../../codec/type-description.js";
import { CollectionCodec } from "../../codec/types/collections.js";
import { resolved } from "../../codec/types/lazy.js";
import { StructCodec } from "../../codec/types/struct.js";
import { UnionCodec } from "../../codec/types/union.js";
import { LOCAL_REFERENCES } from "../../schema/binding.js";
import type { Members } from "../../schema/field.js";
import { captureSample } from "../../schema/sample.js";
import { StateMap } from "../../util/state-map.js";
import { collectionConversion } from "./collection-conversion.js";
import { type Conversion, linking, ofType, SAME, toWire, UNKNOWN } from "./conversion.js";
import { moves } from "./moves.js";
import { pairCases } from "./union-cases.js";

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

/** Makes the conversions of one field or argument. */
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
          return this.meet(isObject(value) ? "an object" : JSON.stringify(String(value).slice(0, 100)));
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
    if (wire instanceof CollectionCodec && own instanceof CollectionCodec)
      return collectionConversion(
        wire,
        own,
        this.of(wire.item, own.item),
        wire.key && own.key ? this.of(wire.key, own.key) : SAME,
      );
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
      toOwn: linking(own, (value, last) => copy(own, value, last?.instance)),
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
      toOwn: linking(own, (value, last, inItem) => {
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
}
