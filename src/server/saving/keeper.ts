import type { SyncError } from "../../errors.js";
import type { Login } from "../../protocol/handshake.js";
import type { WireMessage } from "../../protocol/message.js";
import type { Peer } from "../peer.js";
import type { Admission } from "../peers/login.js";

/** What a world asks of whatever saves it. */
export interface Keeper {
  /** Tells clients that this is the world that they knew before a restart. */
  readonly id: string;
  /** Set by one that keeps the world within this process, and so can keep code too. */
  readonly keepsCode?: boolean;
  /** Whether the world has to stand still. */
  readonly paused: boolean;
  /** Whether storage is known to be away. */
  readonly away: boolean;
  /** The game's part of a tick is over. */
  beforeSend(): void;
  /** Calls `settle` once all that has happened so far is stored, or with the reason why that is not known. */
  whenStored(settle: (failure?: SyncError) => void): void;
  /** Whether the last commit has had to leave out a value that a peer's call or request may have changed. */
  lacks(peer: Peer, message: WireMessage): boolean;
  /** The peer from before a restart that a login belongs to, where its identity alone does not say so. */
  findReturning(login: Login, admission: Admission): Peer | undefined;
  /** Stores the world with its peers, and sends their clients away. */
  stop(reason: SyncError): Promise<void>;
  /** For a simulation: whether it waits for a real database, and when that has answered. */
  readonly isBusy: boolean;
  whenIdle(): Promise<unknown>;
  /** Stops as a crash would. */
  abandon(): void;
}

/** Whether the answer to a message waits for storage. */
export function isDurable({ procedure, requestID }: WireMessage): boolean {
  return requestID !== 0 && procedure.durable !== false && (procedure.kind === "message" || !!procedure.returns);
}
