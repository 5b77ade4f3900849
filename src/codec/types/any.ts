import { malformed } from "../../errors.js";
import { type Capture, type Codec, type CompositeCodec, Unfit, wrongType } from "../codec.js";
import { Composite, isPlainObject, Ref, type Snapshot } from "../snapshot.js";
import { CollectionCodec } from "./collections.js";
import { date } from "./date.js";
import { number } from "./numbers.js";
import { bigint, string } from "./scalars.js";
import { classOfKind, kindOf, TYPED_ARRAYS, TypedArrayCodec } from "./typed-array.js";

const text = string();

// A value starts with one of these tags. The commonest come first, as small numbers take fewer bits.
const NUMBER = 0;
const STRING = 1;
const REF = 2;
const FIRST_CONSTANT = 3;
const CONSTANTS: Snapshot[] = [false, true, null, undefined];
const BIGINT = 7;
const FIRST_COMPOSITE = 8;

function captureObject(value: object, before: Snapshot, capture: Capture): Snapshot {
  if (Array.isArray(value)) return array.capture(value, before, capture);
  if (isPlainObject(value)) return record.capture(value, before, capture);
  const ref = capture.references.refTo(value, capture);
  if (ref && capture.field.writable) {
    throw new Unfit("wrong-type", "is written by clients, so a reference in it needs t.ref");
  }
  if (ref) return before instanceof Ref && before.id === ref.id ? before : ref;
  if (value instanceof Map) return map.capture(value, before, capture);
  if (value instanceof Set) return set.capture(value, before, capture);
  if (value instanceof Date) return date.capture(value, before, capture);
  const kind = TYPED_ARRAYS.indexOf(kindOf(value) as string);
  if (kind >= 0) return compositeAt(FIRST_TYPED_ARRAY + kind).capture(value, before, capture);
  if (value instanceof Promise) return wrongType(value, "data");
  const name = value.constructor?.name;
  throw new Unfit(
    "wrong-type",
    `holds an instance of ${name}, which needs a type: use t.struct({…}, () => new ${name}())`,
  );
}

export const any: Codec = {
  description: { kind: "any" },
  float: 64,
  refers: "maybe",
  hasItems: true,
  get parts() {
    return [array];
  },
  zero: () => undefined,
  capture(value, before, capture) {
    if (value === null || value === undefined || typeof value === "boolean") return value;
    if (typeof value === "number") return number.capture(value, before, capture);
    if (typeof value === "string") return text.capture(value, before, capture);
    if (typeof value === "object") return captureObject(value, before, capture);
    if (typeof value === "bigint") return bigint.capture(value, before, capture);
    return wrongType(value, "data");
  },
  write(writer, snapshot) {
    if (typeof snapshot === "number") {
      writer.small(NUMBER);
      number.write(writer, snapshot);
    } else if (typeof snapshot === "string") {
      writer.small(STRING);
      writer.string(snapshot);
    } else if (typeof snapshot === "bigint") {
      writer.small(BIGINT);
      bigint.write(writer, snapshot);
    } else if (snapshot instanceof Ref) {
      writer.small(REF);
      writer.uint(snapshot.id);
    } else if (snapshot instanceof Composite) {
      writer.small(FIRST_COMPOSITE + composites.indexOf(snapshot.type));
      snapshot.type.write(writer, snapshot);
    } else {
      writer.small(FIRST_CONSTANT + CONSTANTS.indexOf(snapshot));
    }
  },
  read(reader) {
    const tag = reader.small();
    if (tag === NUMBER) return number.read(reader);
    if (tag === STRING) return text.read(reader);
    if (tag === REF) return new Ref(reader.uint());
    if (tag < BIGINT) return CONSTANTS[tag - FIRST_CONSTANT];
    return (tag === BIGINT ? bigint : compositeAt(tag - FIRST_COMPOSITE)).read(reader);
  },
};

const array = new CollectionCodec("array", [any]);
const set = new CollectionCodec("set", [any]);
const map = new CollectionCodec("map", [any, any]);
const record = new CollectionCodec("record", [any]);
/** By tag. The typed arrays follow, each made when it is first met. */
const composites: CompositeCodec[] = [array, set, map, record, date];
const FIRST_TYPED_ARRAY = composites.length;

function compositeAt(index: number): CompositeCodec {
  composites[index] ??= new TypedArrayCodec(
    classOfKind(TYPED_ARRAYS[index - FIRST_TYPED_ARRAY] ?? malformed("an unknown kind of value")),
  );
  return composites[index];
}
