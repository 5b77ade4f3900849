import type { FrameReader } from "../peers/frame-reader.js";
import type { Session } from "../peers/session.js";
import type { Shares } from "../peers/share.js";

/** A message takes a place in a queue and a turn on a client, however short it is. */
const MESSAGE_BYTES = 16;

/** Charges what a handler sends to the peer that called it: the most that any one other peer gets. */
export class RelayMeter {
  private readonly totals = new Map<Session | null, number>();
  private handling: FrameReader["handling"] = null;
  private most = 0;

  constructor(
    private readonly frames: FrameReader,
    private readonly shares: Shares,
  ) {}

  /** `to` is null for a broadcast or a call, which count as going to everyone. */
  count(to: Session | null, bytes: number): void {
    const { handling } = this.frames;
    if (!handling || to === handling.session) return;
    const { totals } = this;
    if (handling !== this.handling) {
      this.handling = handling;
      this.most = 0;
      totals.clear();
    }
    const cost = bytes + MESSAGE_BYTES;
    const total = (totals.get(to) ?? 0) + cost;
    totals.set(to, total);
    this.shares.of(handling.session.peer).chargeRelayed(to ? total - this.most : cost);
    if (to) this.most = Math.max(this.most, total);
  }

  /** For a message whose consequences cannot be traced, such as one with an async handler: it counts as passed on. */
  countWhole(): void {
    const { handling } = this.frames;
    if (handling) this.shares.of(handling.session.peer).chargeRelayed(handling.bytes);
  }
}
