import type { BitReader } from "../codec/bit-reader.js";
import type { BitWriter } from "../codec/bit-writer.js";
import type { Snapshot } from "../codec/snapshot.js";
import type { Registry } from "../schema/registry.js";
import type { Schema } from "../schema/schema.js";
import { asProtocolError } from "../transport/packet.js";
import { type Failure, readFailure, writeFailure } from "./failure.js";
import { Section } from "./sections.js";
import { readSchema } from "./write.js";

/** A client's wish for an object of a class, or with an `objectID`, for the end of one. */
export interface SpawnRequest {
  requestID: number;
  schema: Schema;
  objectID: number;
  /** By field index, for a spawn. One that is too large to send has only the hash of what it has to start as. */
  fields: { value?: Snapshot; hash?: number }[];
}

export interface SpawnOutcome {
  requestID: number;
  /** The object that was made. */
  objectID: number;
  failure?: Failure;
}

export function labelOf({ schema, objectID }: Pick<SpawnRequest, "schema" | "objectID">): string {
  return `${objectID ? "despawn" : "spawn"}(${schema.name})`;
}

export function writeSpawnRequest(writer: BitWriter, { requestID, schema, objectID, fields }: SpawnRequest): void {
  writer.bits(Section.spawn, 8);
  writer.uint(requestID);
  writer.small(schema.classID - 1);
  writer.uint(objectID);
  fields.forEach((field, i) => {
    if (writer.flag("value" in field)) schema.fields[i].codec.write(writer, field.value);
    else if (writer.flag(field.hash !== undefined)) writer.int(field.hash as number);
  });
  writer.align();
}

export function readSpawnRequest(reader: BitReader, registry: Registry): SpawnRequest {
  const requestID = reader.uint();
  const schema = readSchema(reader, registry);
  const objectID = reader.uint();
  try {
    const fields = (objectID ? [] : schema.fields).map(({ codec }) =>
      reader.flag() ? { value: codec.read(reader) } : reader.flag() ? { hash: reader.int() } : {},
    );
    return { requestID, schema, objectID, fields };
  } catch (problem) {
    throw asProtocolError(problem, labelOf({ schema, objectID }));
  }
}

export function writeSpawnOutcome(writer: BitWriter, { requestID, objectID, failure }: SpawnOutcome): void {
  writer.bits(Section.spawned, 8);
  writer.uint(requestID);
  writer.uint(objectID);
  if (writer.flag(!!failure)) writeFailure(writer, failure as Failure);
  writer.align();
}

export function readSpawnOutcome(reader: BitReader): SpawnOutcome {
  return {
    requestID: reader.uint(),
    objectID: reader.uint(),
    failure: reader.flag() ? readFailure(reader) : undefined,
  };
}
