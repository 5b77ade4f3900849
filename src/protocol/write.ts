import { BitReader, type ValueLimits } from "../codec/bit-reader.js";
import { BitWriter } from "../codec/bit-writer.js";
import { type Codec, Unfit } from "../codec/codec.js";
import { readChange, writeChange } from "../codec/patch.js";
import { Composite, type Snapshot } from "../codec/snapshot.js";
import { malformed } from "../errors.js";
import type { Field } from "../schema/field.js";
import type { Registry } from "../schema/registry.js";
import type { Schema } from "../schema/schema.js";
import { HEADER_BYTES } from "../transport/channel.js";
import type { Limits } from "../transport/limits.js";
import { asProtocolError } from "../transport/packet.js";
import { Rejection } from "./failure.js";
import { Section } from "./sections.js";

/**
 * A client's new value for one field: ObjectID, ClassID, the field's index, and one bit for what it starts from: the last
 * value that the server sent it, or its own last write. A write's number is its place among that client's writes.
 *
 * A scalar follows whole. Anything else is an edit, with its length in front, as it cannot be read without that start:
 * one bit and the change from there to the writer's base, if that differs, and then the change from the base.
 */
export interface Write {
  objectID: number;
  schema: Schema;
  field: Field;
  fromServer: boolean;
  value: Snapshot | Uint8Array;
}

/** `base` is what the writer saw before its edit, which may include earlier writes that are still under way. */
export interface Edit {
  base: Snapshot;
  value: Snapshot;
}

const scratch = new BitWriter();
/** No write's header, with its edit's flags, is longer. */
const WRITE_HEADER_BYTES = 24;

export function encodeEdit({ codec, holdsComposites }: Field, start: Snapshot, { base, value }: Edit): Write["value"] {
  if (!holdsComposites) return value;
  if (scratch.reset().flag(!Object.is(start, base))) writeChange(scratch, codec, start, base);
  const at = scratch.length;
  writeChange(scratch, codec, base, value);
  const patched = scratch.length;
  // A patch that changes everything is longer than the value.
  if (base instanceof Composite && patched - at > 256) {
    codec.write(scratch, value);
    const whole = scratch.length - patched < patched - at;
    scratch.truncate(whole ? at : patched);
    if (whole) {
      scratch.flag(false);
      codec.write(scratch, value);
    }
  }
  return scratch.finish();
}

export function decodeEdit(reader: BitReader, { field, value }: Write, start: Snapshot): Edit {
  if (!(value instanceof Uint8Array)) return { base: start, value };
  try {
    const base = reader.reset(value).flag() ? readChange(reader, field.codec, start) : start;
    const { items } = reader;
    // Each of the two may be as large as a value.
    reader.items = 0;
    const edited = readChange(reader, field.codec, base);
    reader.items += items;
    return { base, value: edited };
  } catch (problem) {
    throw asProtocolError(problem, field.label);
  }
}

export function valueLimitsOf({ length, depth, items }: Limits): ValueLimits {
  return { length, depth, items, finite: true };
}

/** Holds a whole value to a client's limits, however small the edits that made it. */
export class WriteLimits {
  readonly reader: BitReader;
  /** The size of the last value that was checked. */
  bytes = 0;

  constructor(private readonly limits: Limits) {
    this.reader = new BitReader(valueLimitsOf(limits));
  }

  /** Throws `Unfit`, or returns a copy that is tied to no instances. */
  check(codec: Codec, value: Snapshot): Snapshot {
    const { messageBytes } = this.limits;
    codec.write(scratch.reset(), value);
    const encoded = scratch.peek();
    this.bytes = encoded.length;
    if (encoded.length + WRITE_HEADER_BYTES + HEADER_BYTES > messageBytes) {
      throw new Unfit(
        "message-too-large",
        `takes ${encoded.length} bytes, and with its headers is over limits.messageBytes of ${messageBytes}`,
      );
    }
    return codec.read(this.reader.reset(encoded));
  }
}

export function writeWrite(
  writer: BitWriter,
  { objectID, schema, field, fromServer, value }: Write,
  tag: number = Section.write,
): void {
  writer.bits(tag, 8);
  writer.uint(objectID);
  writer.small(schema.classID - 1);
  writer.small(field.index);
  writer.flag(fromServer);
  if (value instanceof Uint8Array) {
    writer.uint(value.length);
    writer.align();
    writer.bytes(value);
  } else {
    field.codec.write(writer, value);
  }
  writer.align();
}

export function readSchema(reader: BitReader, registry: Registry): Schema {
  return registry.schemas[reader.small()] ?? malformed("an unknown class");
}

export function readWrite(reader: BitReader, registry: Registry): Write {
  const objectID = reader.uint();
  const schema = readSchema(reader, registry);
  const field = schema.fields[reader.small()] ?? malformed(`a field that ${schema.name} does not have`);
  if (!field.writable) malformed(`a write to ${field.label}, which only the server writes`);
  const fromServer = reader.flag();
  if (field.holdsComposites) {
    const length = reader.count(8);
    reader.align();
    return { objectID, schema, field, fromServer, value: reader.bytes(new Uint8Array(length)) };
  }
  try {
    return { objectID, schema, field, fromServer, value: field.codec.read(reader) };
  } catch (problem) {
    throw asProtocolError(problem, field.label);
  }
}

/** Whether several may write a field at once, so that their edits are merged. A position that is carried on is not. */
export function merges({ ownerID }: { ownerID: unknown }, field: Field): boolean {
  return ownerID === "everyone" && !field.tolerance;
}

/** Tells a client how many more of its writes have been dealt with. */
export function writeProcessed(writer: BitWriter, count: number): void {
  writer.bits(Section.processed, 8);
  writer.uint(count);
  writer.align();
}

/*
 * A grants section says what a client may write. Each record follows a one bit, and is an ObjectID, a field's index and one
 * of these. After the first two come two bits for a `Loss`, and the change since the last value that came this way.
 */
export const GRANT = 0;
export const CORRECT = 1;
export const REVOKE = 2;

/** Why a write has not been stored, where its writer should hear of that. */
export const Loss = { none: 0, crossed: 1, overStoredItems: 2 } as const;

export function overStoredItems(label: string, most: number): Rejection {
  return new Rejection(
    "too-many-items",
    `${label} would make over ${most} items that this client has stored (limits.storedItems)`,
  );
}
