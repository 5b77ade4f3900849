import type { BitReader } from "../codec/bit-reader.js";
import type { BitWriter } from "../codec/bit-writer.js";
import { type Failure, readFailure, writeFailure } from "./failure.js";
import { Section } from "./sections.js";

/** A client's wish to own an object. Until the answer, its writes to that are whole values, tagged `claimWrite`. */
export function writeClaim(writer: BitWriter, objectID: number): void {
  writer.bits(Section.claim, 8);
  writer.uint(objectID);
  writer.align();
}

/** Claims are answered in order. */
export function writeClaimOutcome(writer: BitWriter, failure: Failure | undefined): void {
  writer.bits(Section.claimed, 8);
  if (writer.flag(!!failure)) writeFailure(writer, failure as Failure);
  writer.align();
}

export function readClaimOutcome(reader: BitReader): Failure | undefined {
  return reader.flag() ? readFailure(reader) : undefined;
}
