import { malformed } from "../errors.js";
import { type Capture, type Codec, Unfit, wrongType } from "./codec.js";
import { readCollection, writeCollection } from "./composites.js";
import { checkFinite, number } from "./numbers.js";
import { bigint, bytes, string } from "./scalars.js";
import { BYTES, Composite, DATE, isPlainObject, LIST, MAP, RECORD, Ref, SET, type Snapshot } from "./snapshot.js";
import { captureCollection } from "./walk.js";

const text = string();
const binary = bytes();

// A value starts with one of these tags. The commonest come first, as small numbers take fewer bits.
const NUMBER = 0;
const STRING = 1;
const REF = 2;
const FIRST_CONSTANT = 3;
const CONSTANTS: Snapshot[] = [false, true, null, undefined];
const BIGINT = 7;
const FIRST_SHAPE = 8;

function captureDate(value: Date, before: Snapshot, { limits }: Capture): Composite {
  checkFinite(value.getTime(), limits);
  const unchanged = before instanceof Composite && before.shape === DATE && Object.is(before.items[0], value.getTime());
  const snapshot = unchanged ? before : new Composite(DATE, [value.getTime()]);
  snapshot.live = value;
  return snapshot;
}

function captureObject(value: object, before: Snapshot, capture: Capture): Snapshot {
  if (Array.isArray(value)) return captureCollection(any, LIST, undefined, value, before, capture);
  if (isPlainObject(value)) return captureCollection(any, RECORD, undefined, value, before, capture);
  const ref = capture.references.refTo(value, capture);
  if (ref && capture.writable) throw new Unfit("wrong-type", "is written by clients, so a reference in it needs t.ref");
  if (ref) return before instanceof Ref && before.id === ref.id ? before : ref;
  if (value instanceof Map) return captureCollection(any, MAP, undefined, value, before, capture);
  if (value instanceof Set) return captureCollection(any, SET, undefined, value, before, capture);
  if (value instanceof Uint8Array) return binary.capture(value, before, capture);
  if (value instanceof Date) return captureDate(value, before, capture);
  const name = value.constructor?.name;
  throw new Unfit(
    "wrong-type",
    `holds an instance of ${name}, which needs a type: use t.struct({…}, () => new ${name}())`,
  );
}

export const any: Codec = {
  signature: "any",
  zero: undefined,
  float: 64,
  holdsRefs: true,
  get key() {
    return any;
  },
  get item() {
    return any;
  },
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
      writer.small(FIRST_SHAPE + snapshot.shape);
      if (snapshot.shape === BYTES) binary.write(writer, snapshot);
      else if (snapshot.shape === DATE) number.write(writer, snapshot.items[0]);
      else writeCollection(writer, any, snapshot);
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
    if (tag === BIGINT) return bigint.read(reader);
    const shape = tag - FIRST_SHAPE;
    if (shape === BYTES) return binary.read(reader);
    if (shape === DATE) return new Composite(DATE, [number.read(reader)]);
    if (shape > RECORD) malformed("an unknown kind of value");
    const snapshot = readCollection(reader, any, shape);
    if (shape === RECORD && snapshot.keys?.some((key) => typeof key !== "string")) malformed("a key is not a string");
    return snapshot;
  },
};
