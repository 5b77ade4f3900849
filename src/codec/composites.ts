import { checkOption } from "../errors.js";
import type { BitReader } from "./bit-reader.js";
import type { BitWriter } from "./bit-writer.js";
import { type Codec, checkDepth, checkLength, isCodec, type Struct, wrongType } from "./codec.js";
import { type MaxLength, withMax } from "./scalars.js";
import { Composite, LIST, MAP, NO_ITEMS, RECORD, SET, type Snapshot, STRUCT } from "./snapshot.js";
import { captureCollection } from "./walk.js";

export function checkCodec(where: string, codec: unknown): Codec {
  checkOption(isCodec(codec), `${where} needs a type, with its parentheses, such as t.int()`);
  return codec;
}

export function writeCollection(writer: BitWriter, codec: Codec, { keys, items }: Composite): void {
  writer.uint(items.length);
  for (let i = 0; i < items.length; i++) {
    if (keys) codec.key?.write(writer, keys[i]);
    codec.item?.write(writer, items[i]);
  }
}

export function readCollection(reader: BitReader, codec: Codec, shape: number, max?: number): Composite {
  const length = reader.count(1);
  checkLength(length, max, reader.limits);
  checkDepth(++reader.depth, reader.limits);
  const keys: Snapshot[] | null = shape === MAP || shape === RECORD ? [] : null;
  const items = NO_ITEMS.slice();
  for (let i = 0; i < length; i++) {
    keys?.push(codec.key?.read(reader));
    items.push(codec.item?.read(reader));
  }
  reader.depth--;
  return new Composite(shape, items, keys);
}

const COLLECTIONS = { array: [LIST, Array], set: [SET, Set], map: [MAP, Map] } as const;

export function collection(name: keyof typeof COLLECTIONS, types: unknown[], options: MaxLength = {}): Codec {
  const { max } = options;
  const [shape, Native] = COLLECTIONS[name];
  const parts = types.map((type) => checkCodec(`t.${name}`, type));
  const namesRefs = parts.some((part) => part.namesRefs);
  const codec: Codec = {
    signature: withMax(`${name}<${parts.map((part) => part.signature).join(", ")}>`, options),
    zero: new Composite(shape, NO_ITEMS, shape === MAP ? [] : null),
    key: shape === MAP ? parts[0] : undefined,
    item: parts.at(-1),
    holdsRefs: parts.some((part) => part.holdsRefs),
    namesRefs,
    collectsRefs: namesRefs,
    rounds: parts.some((part) => part.rounds),
    capture: (value, before, capture) =>
      value instanceof Native
        ? captureCollection(codec, shape, max, value, before, capture)
        : wrongType(value, `an instance of ${Native.name}`),
    write: (writer, snapshot) => writeCollection(writer, codec, snapshot as Composite),
    read: (reader) => readCollection(reader, codec, shape, max),
  };
  return codec;
}

export function struct(types: Record<string, unknown>, make: (() => object) | null = null): Codec {
  const names = Object.keys(types);
  checkOption(names.length > 0 && !names.includes("__proto__"), "t.struct needs at least one member, and no __proto__");
  const members = names.map((name) => checkCodec(`The member "${name}" of t.struct`, types[name]));
  const layout: Struct = { names, members, make };
  const build = (items: Snapshot[]): Composite => new Composite(STRUCT, items, names, null, make);
  return {
    signature: `{ ${names.map((name, i) => `${name}: ${members[i].signature}`).join(", ")} }`,
    zero: build(members.map((member) => member.zero)),
    struct: layout,
    holdsRefs: members.some((member) => member.holdsRefs),
    rounds: members.some((member) => member.rounds),
    namesRefs: members.some((member) => member.namesRefs),
    collectsRefs: members.some((member) => member.collectsRefs),
    capture(value, before, capture) {
      if (typeof value !== "object" || value === null) return wrongType(value, `an object with ${names.join(", ")}`);
      const old = before instanceof Composite ? before : undefined;
      let items = old ? old.items : NO_ITEMS.slice();
      capture.enter(value);
      if (old && layout.recapture) items = layout.recapture(value, items, members, capture);
      else
        for (let i = 0; i < members.length; i++) {
          const item = members[i].capture((value as Record<string, unknown>)[names[i]], old?.items[i], capture);
          if (items === old?.items) {
            if (Object.is(item, items[i])) continue;
            items = items.slice();
          }
          items[i] = item;
        }
      capture.leave();
      const snapshot = items === old?.items ? old : build(items);
      snapshot.continued = old?.live === value;
      snapshot.live = value;
      return snapshot;
    },
    write(writer, snapshot) {
      for (let i = 0; i < members.length; i++) members[i].write(writer, (snapshot as Composite).items[i]);
    },
    read(reader) {
      checkDepth(++reader.depth, reader.limits);
      const items = members.map((member) => member.read(reader));
      reader.depth--;
      return build(items);
    },
  };
}

export function nullable(type: unknown): Codec {
  const inner = checkCodec("t.nullable", type);
  return {
    ...inner,
    signature: `nullable<${inner.signature}>`,
    zero: null,
    nullable: true,
    steps: undefined,
    float: undefined,
    capture(value, before, capture) {
      // A reference knows best what its own null means.
      if ((value === null || value === undefined) && inner.zero !== null) return null;
      return inner.capture(value ?? null, before, capture);
    },
    write(writer, snapshot) {
      if (writer.flag(snapshot !== null)) inner.write(writer, snapshot);
    },
    read: (reader) => (reader.flag() ? inner.read(reader) : null),
  };
}
