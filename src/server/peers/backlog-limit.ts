import { SyncError } from "../../errors.js";
import type { Settings } from "../options.js";
import type { Baselines } from "../state/baseline.js";
import type { Send } from "../state/send.js";
import type { Peers } from "./peers.js";
import type { Session } from "./session.js";

/** What a roster keeps for each of its objects. */
const ROSTER_BYTES = 24;

/**
 * Holds what is kept for all the peers that are behind to `limits.backlogBytes`. Past it, those that are away start afresh
 * when they are back, and so do those that have been behind for `limits.resumeMs`. If that is not enough, joins wait.
 */
export class BacklogLimit {
  private skipped: Session[] = [];
  private bytes = 0;

  constructor(
    private readonly peers: Peers,
    private readonly send: Send,
    private readonly baselines: Baselines,
    private readonly settings: Settings,
  ) {
    send.skipped.add(({ session }) => {
      this.skipped.push(session);
      this.bytes += this.keptFor(session);
    });
    send.captured.add(() => this.enforce());
  }

  private keptFor(session: Session): number {
    const { common, unshared } = this.baselines.of(session);
    return session.channel.keptBytes + ROSTER_BYTES * (unshared + common.count / common.sharers);
  }

  private enforce(): void {
    const { backlogBytes } = this.settings.limits;
    if (this.bytes > backlogBytes) this.makeRoom();
    this.send.pacer.takesJoins = this.bytes <= backlogBytes;
    if (this.skipped.length > 0) this.skipped = [];
    this.bytes = 0;
  }

  private makeRoom(): void {
    const { limits, tickRate } = this.settings;
    const stuckSince = this.peers.time.tickNumber - (Math.max(limits.resumeMs, limits.silenceMs) * tickRate) / 1000;
    const reason = new SyncError(
      "queue-full",
      `Over ${limits.backlogBytes} bytes were kept for peers that are behind (limits.backlogBytes)`,
    );
    // The newest first: a player of long standing has more to lose than a login that was abandoned.
    for (const session of this.skipped.reverse()) {
      const bytes = this.keptFor(session);
      if (this.bytes <= limits.backlogBytes) return;
      if (bytes === 0 || !session.open || (session.channel.line && this.baselines.of(session).sentTick > stuckSince))
        continue;
      this.bytes -= bytes;
      this.peers.restart(session, reason);
    }
  }
}
