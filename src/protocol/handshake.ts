import type { Description } from "../schema/description.js";
import type { Limits } from "../transport/limits.js";
import type { Closing } from "../transport/packet.js";

export const PROTOCOL_VERSION = 2;

export const HELLO = new Uint8Array([0x53, 0x59, 0x4e, 0x43, PROTOCOL_VERSION]);

export type RoomFilter = Record<string, string | number | boolean>;

/** Which room a client wants: one with this `id`, or one of this `type`. */
export interface RoomRequest {
  type?: string;
  id?: string;
  /** With a `type` that has `admit`: the one room of that name, which is made if there is none. */
  key?: string;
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
  version?: number;
  compatibleWith?: number;
  /** Set by a client without messages or calls, which has no code to read those of a later version. */
  deaf?: boolean;
  /** From its last welcome, or before the first one, of its own choosing. */
  token: string;
  /** How many frames it has, if it wants to resume, and how many parts of the next. */
  received?: number;
  parts?: number;
  /** Its secret, for a server with `guests`. */
  guest?: string;
  auth?: unknown;
}

/** To a server of another version, which has sent its description: the differences, if they rule out playing. */
export interface DescriptionAnswer {
  refusal?: string;
}

export interface Welcome {
  /** The fingerprint of the server's description, and its version of the game. */
  schema: string;
  version?: number;
  peerID: number;
  roomID?: string;
  /** For a saved world: it stays the same for as long as ObjectIDs keep their meaning. */
  saveID?: string;
  tickRate: number;
  ticksPerSend: number;
  /** The world's time in milliseconds, and whether it wants to know what is on the client's screen. */
  time: number;
  rewinds: boolean;
  /** The ClassIDs of the members of its predicted set. */
  members?: number[];
  /** Whether the client should keep its secret for a reload. */
  guest?: boolean;
  /** How many links this login has had before. */
  resumes: number;
  token: string;
  /** How many frames the server has, if this is a resume, and how many parts of the next. */
  received?: number;
  parts?: number;
  /** Why it is none, for a peer that has been kept. */
  restarted?: string;
  /** JSON has no `Infinity`, so no limit reads as `null`. */
  limits: Record<keyof Limits, number | null>;
}

export interface Close extends Closing {
  /** With `schema-mismatch`: what the server has, for the client to compare. */
  description?: Description;
  /** With `redirect`: where to log in instead, and what to ask for there. */
  redirect?: { url: string; room: RoomRequest };
}
