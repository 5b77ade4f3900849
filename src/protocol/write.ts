import type { BitReader } from "../codec/bit-reader.js";
import type { BitWriter } from "../codec/bit-writer.js";
import type { Snapshot } from "../codec/snapshot.js";
import { malformed } from "../errors.js";
import type { Field } from "../schema/field.js";
import type { Registry } from "../schema/registry.js";
import type { Schema } from "../schema/schema.js";
import { asProtocolError, Section } from "./packets.js";

/**
 * A client's new value for one field: ObjectID, ClassID, the field's index, the value. The class is there so that the
 * value can be read even when its object has gone. A write's number is its place among that client's writes.
 */
export interface Write {
  objectID: number;
  schema: Schema;
  field: Field;
  value: Snapshot;
}

export function writeWrite(writer: BitWriter, { objectID, schema, field, value }: Write): void {
  writer.bits(Section.write, 8);
  writer.uint(objectID);
  writer.small(schema.classID - 1);
  writer.small(field.index);
  field.codec.write(writer, value);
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
  try {
    return { objectID, schema, field, value: field.codec.read(reader) };
  } catch (problem) {
    throw asProtocolError(problem, field.label);
  }
}
