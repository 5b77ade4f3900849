import { SyncError } from "../../errors.js";
import type { Peer } from "../peer.js";
import type { Peers } from "../peers/peers.js";
import type { Problems } from "../problems.js";
import type { Send } from "../state/send.js";
import type { WorldTime } from "../time.js";

const PATIENCE_SECONDS = 2;

/** Reports a peer that the game has forgotten to give a view, and whose world therefore looks empty. */
export class MissingViews {
  /** Each with the tick at which it joined. */
  private readonly waiting = new Map<Peer, number>();

  constructor(peers: Peers, send: Send, time: WorldTime, tickRate: number, problems: Problems) {
    const { waiting } = this;
    peers.joined.add((peer) => waiting.set(peer, time.tickNumber));
    peers.left.add((peer) => waiting.delete(peer));
    send.selecting.add(() => {
      if (waiting.size === 0) return;
      for (const [peer, joinedAt] of waiting) {
        if (time.tickNumber - joinedAt < PATIENCE_SECONDS * tickRate) break;
        waiting.delete(peer);
        if (peer.seesAll) continue;
        const advice = "Set peer.view when it joins, to null if that is meant";
        problems.report(
          new SyncError(
            "no-view",
            `Peer ${peer.id} has had no view for ${PATIENCE_SECONDS} s, so it sees only global objects and its own. ${advice}`,
          ),
        );
      }
    });
  }

  viewChosen(peer: Peer): void {
    this.waiting.delete(peer);
  }
}
