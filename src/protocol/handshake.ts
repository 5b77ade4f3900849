import { Unfit } from "../codec/codec.js";
import { type ErrorCode, malformed, SyncError } from "../errors.js";
import type { Description } from "../schema/registry.js";
import type { Limits } from "./limits.js";

export const PROTOCOL_VERSION = 2;

/** The first byte of everything on a link. A hello starts with the letters `SYNC`. */
export const Packet = {
  login: 1,
  welcome: 2,
  close: 3,
  frame: 4,
  ack: 5,
  ping: 6,
  pong: 7,
  part: 8,
  lastPart: 9,
} as const;

export const HELLO = new Uint8Array([0x53, 0x59, 0x4e, 0x43, PROTOCOL_VERSION]);

/** The tags of a frame's sections. Each starts on a byte of its own. */
export const Section = {
  // From the server
  common: 1,
  personal: 2,
  processed: 3,
  details: 4,
  ready: 5,
  // From a client
  write: 6,
  // Both ways
  message: 7,
  // From the server
  visitors: 8,
  adoption: 9,
  stepped: 10,
  // From a client with `Motion`
  screen: 11,
  input: 12,
  velocities: 13,
} as const;

export type RoomFilter = Record<string, string | number | boolean>;

/** Which room a client wants: one with this `id`, or one of this `type`. */
export interface RoomRequest {
  type?: string;
  id?: string;
  /** Only a room whose metadata has these values. */
  filter?: RoomFilter;
  /** A new room, even if others have free seats. */
  create?: boolean;
  /** With `create`: a room that only its ID leads to. */
  unlisted?: boolean;
  /** @internal Claims the seat that a redirect has reserved. */
  seat?: string;
}

export interface Login {
  room?: RoomRequest;
  /** The fingerprint of the client's description. */
  schema: string;
  /** From its last welcome, or before the first one, of its own choosing. */
  token: string;
  /** How many frames it has, if it wants to resume. */
  received?: number;
  auth?: unknown;
}

export interface Welcome {
  peerID: number;
  roomID?: string;
  tickRate: number;
  ticksPerSend: number;
  /** The world's time in milliseconds, and whether it wants to know what is on the client's screen. */
  time: number;
  rewinds: boolean;
  /** How many links this login has had before. */
  resumes: number;
  token: string;
  /** How many frames the server has, if this is a resume. */
  received?: number;
  /** JSON has no `Infinity`, so no limit reads as `null`. */
  limits: Record<keyof Limits, number | null>;
}

export interface Close {
  code: ErrorCode;
  message: string;
  /** With `schema-mismatch`: what the server has, for the client to compare. */
  description?: Description;
  /** With `redirect`: where to log in instead, and what to ask for there. */
  redirect?: { url: string; room: RoomRequest };
  /** With `filter-mismatch`: the name of the filter that sent it. */
  filter?: string;
}

/** The few packets of the handshake are JSON after their first byte. */
export function encodeJson(kind: number, body: Login | Welcome | Close): Uint8Array {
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

/** Two independent 32-bit hashes. They guard against accidents: a client that lies only confuses itself. */
export function fingerprint(description: Description): string {
  const text = JSON.stringify(description);
  const hash = (multiplier: number): string => {
    let state = text.length;
    for (let i = 0; i < text.length; i++) state = Math.imul(state ^ (state >>> 15) ^ text.charCodeAt(i), multiplier);
    return (state >>> 0).toString(36);
  };
  return `${hash(0x85ebca6b)}-${hash(0x27d4eb2f)}`;
}

/** The error that ends a connection whose data could not be read. */
export function asProtocolError(problem: unknown, where?: string): SyncError {
  if (problem instanceof SyncError) {
    return where ? new SyncError(problem.code, `${problem.message}, in ${where}`) : problem;
  }
  if (problem instanceof Unfit) {
    const overLimit = ["too-long", "too-deep", "message-too-large"].includes(problem.code);
    return new SyncError(overLimit ? problem.code : "protocol-error", `${where ?? "A value"} ${problem.problem}`);
  }
  return new SyncError("protocol-error", "Malformed data", { cause: problem });
}
