import type { BitReader } from "../codec/bit-reader.js";
import type { BitWriter } from "../codec/bit-writer.js";
import { checkLength } from "../codec/codec.js";
import type { Snapshot } from "../codec/snapshot.js";
import { malformed } from "../errors.js";
import type { Procedure } from "../schema/procedures.js";
import { asProtocolError, Section } from "./handshake.js";

export const ASK = 0;
export const REPLY = 1;
export const FAILURE = 2;

/** The ways in which a request can fail on the other side, by their number on the wire. */
const FAILURES = ["refused", "call-failed", "no-handler", "object-gone", "not-owner", "too-many-calls"] as const;
export type FailureCode = (typeof FAILURES)[number];
export const MAX_FAILURE_TEXT = 200;

/**
 * A message, a call, or the answer to one: two bits for which, the procedure, the request's number or 0, and then
 *
 *   ASK      for a procedure on an object its ObjectID and `input`, and then the arguments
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
  values: Snapshot[];
}

function isOnObject({ kind }: Procedure): boolean {
  return kind === "method" || kind === "despawn";
}

export function writeMessage(
  writer: BitWriter,
  { kind, procedure, requestID, objectID, input = 0, values }: WireMessage,
): void {
  writer.bits(Section.message, 8);
  writer.bits(kind, 2);
  writer.small(procedure.index);
  writer.uint(requestID);
  if (kind === ASK) {
    if (isOnObject(procedure)) {
      writer.uint(objectID);
      writer.uint(input);
    }
    for (let i = 0; i < values.length; i++) procedure.parameters[i].write(writer, values[i]);
  } else if (kind === REPLY) {
    procedure.returns?.write(writer, values[0]);
  } else {
    writer.small(FAILURES.indexOf(values[0] as FailureCode));
    writer.string(values[1] as string);
  }
  writer.align();
}

export function readMessage(reader: BitReader, procedures: Procedure[]): WireMessage {
  const kind = reader.bits(2);
  const procedure = procedures[reader.small()] ?? malformed("an unknown message");
  const message: WireMessage = { kind, procedure, requestID: reader.uint(), objectID: 0, input: 0, values: [] };
  try {
    if (kind === ASK) {
      if (isOnObject(procedure)) {
        message.objectID = reader.uint();
        message.input = reader.uint();
      }
      for (const codec of procedure.parameters) message.values.push(codec.read(reader));
    } else if (kind === REPLY) {
      message.values.push(procedure.returns?.read(reader));
    } else {
      const code = (kind === FAILURE && FAILURES[reader.small()]) || malformed("an unknown kind of answer");
      const text = reader.string();
      checkLength(text.length, MAX_FAILURE_TEXT, reader.limits);
      message.values.push(code, text);
    }
  } catch (problem) {
    throw asProtocolError(problem, procedure.label);
  }
  return message;
}
