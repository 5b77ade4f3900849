import { Unfit } from "../codec/codec.js";
import { type ErrorCode, malformed, SyncError } from "../errors.js";

/** The first byte of everything on a link. A hello starts with the letters `SYNC`. */
export const Packet = {
  login: 1,
  welcome: 2,
  close: 3,
  frame: 4,
  ack: 5,
  ping: 6,
  pong: 7,
  firstPart: 8,
  part: 9,
  description: 10,
  lane: 11,
} as const;

/** Why a line ends for good. The handshake adds to it. */
export interface Closing {
  code: ErrorCode;
  message: string;
  description?: unknown;
  redirect?: unknown;
  /** The server's version of the game. */
  version?: number;
  /** With `filter-mismatch`: the name of the filter that sent it. */
  filter?: string;
}

/** The few packets of the handshake are JSON after their first byte. */
export function encodeJson(kind: number, body: object): Uint8Array {
  return new TextEncoder().encode(String.fromCharCode(kind) + JSON.stringify(body));
}

export function decodeJson<T>(bytes: Uint8Array): T {
  try {
    const body: unknown = JSON.parse(new TextDecoder().decode(bytes.subarray(1)));
    if (typeof body === "object" && body !== null) return body as T;
  } catch {
    // Reported below, like JSON of the wrong kind.
  }
  return malformed("a handshake packet is not a JSON object");
}

/** The error that ends a connection whose data could not be read. */
export function asProtocolError(problem: unknown, where?: string): SyncError {
  if (problem instanceof SyncError) {
    return where ? new SyncError(problem.code, `${problem.message}, in ${where}`) : problem;
  }
  if (problem instanceof Unfit) {
    const overLimit = ["too-long", "too-deep", "too-many-items", "message-too-large"].includes(problem.code);
    return new SyncError(overLimit ? problem.code : "protocol-error", `${where ?? "A value"} ${problem.problem}`);
  }
  return new SyncError("protocol-error", "Malformed data", { cause: problem });
}
