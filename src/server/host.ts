import type { Report, SyncError } from "../errors.js";
import type { Limits } from "../transport/limits.js";
import type { Link } from "../transport/link.js";

/** What a listener needs of whatever it serves. */
export interface Host {
  readonly limits: Limits;
  /** How long arriving frames wait for a tick anyway, so that a listener may gather them. 0 if they are answered at once. */
  readonly tickMs: number;
  readonly report: Report;
  /** Has `run` called at the start of each tick, with how late that is. Returns the function that stops it. */
  beforeTick?(run: (lateMs: number) => void): () => void;
  /** Called when its first listener is up. A shared server has no port in its `url` until it listens. */
  start(server: { readonly url: string }): void | Promise<void>;
  /** Closes the connections that came by `links`, as when one listener of several closes. */
  close(reason: SyncError, links: ReadonlySet<Link>): void | Promise<void>;
  /** Closes every connection and stops. Called when its last listener closes. */
  stop(reason: SyncError): void | Promise<void>;
}

/** What `serve` takes: a `World`, or `Rooms`. */
export interface Servable {
  accept(link: Link): void;
  /** @internal */
  readonly host: Host;
}
