import type { BitReader } from "../codec/bit-reader.js";
import type { BitWriter } from "../codec/bit-writer.js";
import { collectRefs, type Snapshot } from "../codec/snapshot.js";
import { malformed } from "../errors.js";
import type { Procedure } from "../schema/procedures.js";
import { asProtocolError } from "../transport/packet.js";
import { type Failure, readFailure, writeFailure } from "./failure.js";
import { Section } from "./sections.js";

export const ASK = 0;
export const REPLY = 1;
export const FAILURE = 2;

/**
 * A message, a call, or the answer to one: two bits for which, the procedure, the request's number or 0, and then
 *
 *   ASK      for a call its ObjectID, `input` and one bit for `predicted`, and then the arguments
 *   REPLY    the result, if there is one. The procedure is named again so that a late reply can still be read
 *   FAILURE  its number and its text
 */
export interface WireMessage {
  kind: number;
  procedure: Procedure;
  requestID: number;
  objectID: number;
  /** For a call that a predicted step made in an effect: the serial number of that step's input. */
  input?: number;
  /** The caller has run it ahead, and wants to know which frame is the first to include it. */
  predicted?: boolean;
  values: Snapshot[];
  /** Set by a receiver of another version that cannot run it. */
  refusal?: Error;
}

export function writeMessage(
  writer: BitWriter,
  { kind, procedure, requestID, objectID, input = 0, predicted = false, values }: WireMessage,
): void {
  writer.bits(Section.message, 8);
  writer.bits(kind, 2);
  writer.small(procedure.index);
  writer.uint(requestID);
  if (kind === ASK) {
    if (procedure.kind === "method") {
      writer.uint(objectID);
      writer.uint(input);
      writer.flag(predicted);
    }
    for (let i = 0; i < values.length; i++) procedure.parameters[i].write(writer, values[i]);
  } else if (kind === REPLY) {
    procedure.returns?.write(writer, values[0]);
  } else {
    writeFailure(writer, values as Failure);
  }
  writer.align();
}

export function readMessage(reader: BitReader, procedures: Procedure[]): WireMessage {
  const kind = reader.bits(2);
  const procedure = procedures[reader.small()] ?? malformed("an unknown message");
  const message: WireMessage = {
    kind,
    procedure,
    requestID: reader.uint(),
    objectID: 0,
    input: 0,
    predicted: false,
    values: [],
  };
  try {
    if (kind === ASK) {
      if (procedure.kind === "method") {
        message.objectID = reader.uint();
        message.input = reader.uint();
        message.predicted = reader.flag();
      }
      for (const codec of procedure.parameters) message.values.push(codec.read(reader));
    } else if (kind === REPLY) {
      message.values.push(procedure.returns?.read(reader));
    } else {
      if (kind !== FAILURE) malformed("an unknown kind of answer");
      message.values = readFailure(reader);
    }
  } catch (problem) {
    throw asProtocolError(problem, procedure.label);
  }
  return message;
}

/** The objects that a call or message names. */
export function objectIDsOf({ objectID, values }: Pick<WireMessage, "objectID" | "values">): number[] {
  return values.reduce((found: number[], value) => collectRefs(value, found), objectID ? [objectID] : []);
}
