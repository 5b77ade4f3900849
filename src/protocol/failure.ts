import type { BitReader } from "../codec/bit-reader.js";
import type { BitWriter } from "../codec/bit-writer.js";
import { checkLength } from "../codec/codec.js";
import { callbackFailed, malformed, Refusal, type Report, SyncError } from "../errors.js";

/** The ways in which a request can fail on the other side, by their number on the wire. */
const FAILURES = [
  "refused",
  "call-failed",
  "no-handler",
  "object-gone",
  "not-owner",
  "too-many-calls",
  "too-many-items",
  "storage-unavailable",
  "outcome-unknown",
  "unknown-value",
] as const;
export type FailureCode = (typeof FAILURES)[number];
const MAX_FAILURE_TEXT = 200;

export type Failure = [code: FailureCode, text: string];

/** Makes a promise that may be left unheeded: most calls are made for their effect, and any can cross a despawn. */
export function unheeded<T>(promise: Promise<T>): Promise<T> {
  promise.catch(() => {});
  return promise;
}

/** A failure that the caller is told of by its code. */
export class Rejection extends SyncError {
  declare readonly code: FailureCode;
}

export function tooMany(label: string, most: number): Rejection {
  return new Rejection("too-many-calls", `${label} would make over ${most} unanswered (limits.pendingCalls)`);
}

export function objectGone(label: string): Rejection {
  return new Rejection("object-gone", `The object of ${label} is gone`);
}

/** What went wrong inside a handler may be secret, so it is reported here, and only a refusal's own text goes back. */
export function failureOf(problem: unknown, label: string, report: Report): Failure {
  const told = problem instanceof Refusal || problem instanceof Rejection;
  if (!told) report(callbackFailed(`The handler of ${label}`, problem));
  const text = told ? problem.message : `The handler of ${label} failed`;
  return [told ? (problem.code as FailureCode) : "call-failed", text.slice(0, MAX_FAILURE_TEXT)];
}

export function errorOf([code, text]: Failure): SyncError {
  return code === "refused" ? new Refusal(text) : new SyncError(code, text);
}

export function writeFailure(writer: BitWriter, [code, text]: Failure): void {
  writer.small(FAILURES.indexOf(code));
  writer.string(text);
}

export function readFailure(reader: BitReader): Failure {
  const code = FAILURES[reader.small()] ?? malformed("an unknown kind of answer");
  const text = reader.string();
  checkLength(text.length, MAX_FAILURE_TEXT, reader.limits);
  return [code, text];
}
