import { SyncError } from "../errors.js";
import type { Traffic } from "../protocol/traffic.js";
import type { Connection } from "./connection.js";

export interface PeerStats extends Traffic {
  roundTripMs: number;
}

/** The type of `peer.data`. Add your own members to it by declaration merging. */
export interface PeerData {
  [name: string]: unknown;
}

/** A client, as the server sees it. */
export class Peer {
  /** The game's own. */
  data: PeerData = {};
  /** @internal */
  declare readonly connection: Connection;

  /** @internal */
  constructor(
    readonly id: number,
    connection: Connection,
  ) {
    // Not enumerable, so that logging a peer shows what the game cares about.
    Object.defineProperty(this, "connection", { value: connection });
  }

  get stats(): PeerStats {
    const { traffic, roundTripMs } = this.connection.channel;
    return { ...traffic, roundTripMs };
  }

  /** Ends the connection for good. The client's `status` event gives the code `kicked` and this reason. */
  close(reason = "Closed by the server"): void {
    this.connection.end(new SyncError("kicked", reason));
  }
}
