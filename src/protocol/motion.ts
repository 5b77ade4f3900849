import type { BitReader } from "../codec/bit-reader.js";
import type { BitWriter } from "../codec/bit-writer.js";
import type { Snapshot } from "../codec/snapshot.js";
import { float32 } from "../codec/types/numbers.js";
import { malformed } from "../errors.js";
import type { Field } from "../schema/field.js";
import type { Registry } from "../schema/registry.js";
import type { Schema } from "../schema/schema.js";
import { asProtocolError } from "../transport/packet.js";
import { Section } from "./sections.js";
import { readSchema } from "./write.js";

/** The moment on a client's screen, and the present as it reckons it. Both travel as ticks after its frame's tick. */
export interface Screen {
  displayTick: number;
  presentTick: number;
}

export function writeScreen(writer: BitWriter, { displayTick, presentTick }: Screen, seenTick: number): void {
  writer.bits(Section.screen, 8);
  writer.float32(displayTick - seenTick);
  writer.float32(presentTick - seenTick);
}

export function readScreen(reader: BitReader, seenTick: number): Screen {
  const read = (): number => seenTick + (float32.read(reader) as number);
  return { displayTick: read(), presentTick: read() };
}

/**
 * One tick's input to a controlled object. For a member of a predicted set, `serial` is the tick that it is for. `resumes` is
 * from the last welcome, and tells stale inputs from new ones.
 */
export interface Input {
  objectID: number;
  schema: Schema;
  serial: number;
  resumes: number;
  value: Snapshot;
}

export function writeInput(
  writer: BitWriter,
  { objectID, schema, serial, resumes, value }: Input,
  classID = schema.classID,
): void {
  writer.bits(Section.input, 8);
  writer.uint(objectID);
  writer.small(classID - 1);
  writer.uint(serial);
  writer.uint(resumes);
  schema.step?.input.write(writer, value);
  writer.align();
}

export function readInput(reader: BitReader, registry: Registry): Input {
  const objectID = reader.uint();
  const schema = readSchema(reader, registry);
  const { input, label } = schema.step ?? malformed(`an input for ${schema.name}, which has no @predicted method`);
  try {
    return { objectID, schema, serial: reader.uint(), resumes: reader.uint(), value: input.read(reader) };
  } catch (problem) {
    throw asProtocolError(problem, `The input of ${label}`);
  }
}

/** Tells a client the last of its inputs to an object, or for a set's member of its presses, that this frame includes. */
export function writeStepped(writer: BitWriter, objectID: number, serial: number): void {
  writer.bits(Section.stepped, 8);
  writer.uint(objectID);
  writer.uint(serial);
  writer.align();
}

export function readStepped(reader: BitReader): [objectID: number, serial: number] {
  return [reader.uint(), reader.uint()];
}

/** Follows the write of a field with a `tolerance`: how fast each of its numbers is moving, per tick. */
export interface Velocities {
  objectID: number;
  field: Field;
  velocities: number[];
}

export function writeVelocities(writer: BitWriter, { objectID, field, velocities }: Velocities, schema: Schema): void {
  writer.bits(Section.velocities, 8);
  writer.uint(objectID);
  writer.small(schema.classID - 1);
  writer.small(field.index);
  for (const velocity of velocities) writer.float32(velocity);
  writer.align();
}

export function readVelocities(reader: BitReader, registry: Registry): Velocities {
  const objectID = reader.uint();
  const field = readSchema(reader, registry).fields[reader.small()];
  if (!field?.tolerance || !field.writable) malformed("a velocity for a field that has none");
  const velocities = Array.from({ length: field.valueSlots }, () => float32.read(reader) as number);
  return { objectID, field, velocities };
}
