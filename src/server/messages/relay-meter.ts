import type { Peer } from "../peer.js";
import type { FrameReader } from "../peers/frame-reader.js";
import type { Shares } from "../peers/share.js";
import type { WorldTime } from "../time.js";

/** A message takes a place in a queue and a turn on a client, however short it is. */
const MESSAGE_BYTES = 16;

/** Charges what a handler sends to other peers to the peer that called it. */
export class RelayMeter {
  /** The messages whose async handlers are still running, and that have not been charged. */
  private readonly running = new Set<NonNullable<FrameReader["handling"]>>();

  constructor(
    private readonly frames: FrameReader,
    private readonly shares: Shares,
    private readonly time: WorldTime,
  ) {}

  /** Without `to`, it is a broadcast or a call, which counts as going to everyone. */
  count(bytes: number, to?: Peer): void {
    const { handling } = this.frames;
    if (handling) {
      const { peer } = handling.session;
      if (to !== peer) this.shares.of(peer).chargeRelayed(bytes + MESSAGE_BYTES, to);
    } else if (this.running.size > 0 && !this.time.ticking) {
      // Which of them has sent it cannot be told, so each pays as if it had passed its own message on.
      for (const message of this.running) {
        const { peer } = message.session;
        if (to !== peer && this.running.delete(message)) {
          this.shares.of(peer).chargeRelayed(Math.min(bytes, message.bytes) + MESSAGE_BYTES, to);
        }
      }
    }
  }

  /** For a request or an answer. One that no handler at hand has made is most likely another async handler's answer. */
  countTraced(bytes: number, to: Peer): void {
    if (this.frames.handling) this.count(bytes, to);
  }

  /** Call it when the handler at hand has returned a promise. */
  follow(result: Promise<unknown>): void {
    const { handling } = this.frames;
    if (!handling) return;
    const forget = (): boolean => this.running.delete(handling);
    this.running.add(handling);
    result.then(forget, forget);
  }

  /** For a message whose whole content goes on to others. */
  countWhole(): void {
    this.count(this.frames.handling?.bytes ?? 0);
  }
}
