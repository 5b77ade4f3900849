import type { Channel } from "../../transport/channel.js";
import { type Clock, Timer } from "../../util/clock.js";

/** How overdue a sign of life may be. */
const LATE_MS = 500;
/** In the middle of a large frame, a slow link may take this long over one part. */
const PART_MS = 6000;
/** The page itself may have been busy, with packets waiting to be read. */
const SECOND_LOOK_MS = 100;

/** Tells when a link has gone quiet, long before it is given up. */
export class StallWatch {
  stalled = false;
  private suspected = false;
  private channel: Channel | undefined;
  private readonly timer: Timer;

  constructor(
    private readonly clock: Clock,
    private readonly changed: (stalled: boolean) => void,
  ) {
    this.timer = new Timer(clock, () => this.look());
  }

  /** Call it when a packet has come. */
  heard(channel: Channel): void {
    this.channel = channel;
    this.suspected = false;
    if (!this.timer.running) this.timer.start(LATE_MS);
    if (this.stalled) this.set(false);
  }

  lost(): void {
    this.timer.stop();
    if (!this.stalled) this.set(true);
  }

  stop(): void {
    this.timer.stop();
    this.stalled = false;
  }

  private look(): void {
    const { heardAt, expectedBy, partial } = this.channel as Channel;
    const left = (partial.parts.length > 0 ? heardAt + PART_MS : expectedBy + LATE_MS) - this.clock.now();
    if (left > 1) this.timer.start(Math.min(left, LATE_MS));
    else if (this.suspected) this.set(true);
    else this.timer.start(SECOND_LOOK_MS);
    this.suspected = left <= 1;
  }

  private set(stalled: boolean): void {
    this.stalled = stalled;
    this.changed(stalled);
  }
}
