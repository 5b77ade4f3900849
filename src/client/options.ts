import type { SyncError } from "../errors.js";
import type { RoomRequest } from "../protocol/handshake.js";
import type { Messages } from "../schema/decorators/message.js";
import type { Classes } from "../schema/registry.js";
import type { VersionOptions } from "../schema/versions.js";
import type { Dial } from "../transport/link.js";
import type { Clock } from "../util/clock.js";

export interface ClientOptions<M extends Messages = Messages> extends VersionOptions {
  classes?: Classes;
  messages?: M;
  /** Credentials for `authenticate`, as JSON. A function is called before each dial, so that tokens can be refreshed. */
  auth?: unknown;
  /** Whether to dial again when the link is lost. Default true. */
  reconnect?: boolean;
  /** For a server with `Rooms`. */
  room?: RoomRequest;
  /** For a server with `guests`: a secret of 16 to 128 characters, in place of the one that the tab keeps. */
  guest?: string;
  /** Told of `client.progress` while the first state is on its way. */
  onProgress?(progress: number): unknown;
  /** Opens a link to the server. */
  dial: Dial;
  clock?: Clock;
}

export type Status = "connecting" | "connected" | "reconnecting" | "closed";

export interface ClientEvents {
  /** A frame has been applied, and all of its callbacks have run. */
  update(): unknown;
  /** After a fresh login in place of a resume, `connected` comes with the reason `forgotten`. */
  status(status: Status, reason?: SyncError): unknown;
  /** `client.stalled` has changed. */
  stall(stalled: boolean): unknown;
  error(error: SyncError): unknown;
}
