import type { SyncError } from "../errors.js";
import type { LinkInfo } from "../transport/link.js";
import type { Peer } from "./peer.js";

export interface WorldEvents<P = Peer> {
  /** The world is new, saved or not: build its level. */
  create(): unknown;
  /** The world has been loaded from its save, and has yet to tick. */
  load(): unknown;
  join(peer: P): unknown;
  /** Its link is gone. It keeps its objects, and has `limits.resumeMs` to come back. */
  drop(peer: P, reason: SyncError): unknown;
  /** It is on a new link, after a drop or a reload. */
  resume(peer: P): unknown;
  /** The peer still owns its objects while this runs. */
  leave(peer: P, reason: SyncError): unknown;
  /** A login has been turned away. `version` is the client's. */
  refuse(reason: SyncError, info: LinkInfo & { version?: number }): unknown;
  /** `dt` is the fixed step, in seconds. */
  tick(dt: number): unknown;
  error(error: SyncError): unknown;
}
