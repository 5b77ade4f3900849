import { RecentNumbers } from "../../util/recent-numbers.js";

/** How long an input's arrival counts, and how many count however old they are. */
const WINDOW_MS = 600;
const FEWEST_SAMPLES = 3;
/** The clock runs at most this much faster or slower than the server's. */
const MOST_DRIFT = 0.1;
/** Arrivals are known to a whole tick, so a smaller error is not chased. */
const SLACK_TICKS = 0.5;
/** A clock that every arrival of `SURE_MS` shows to be off by `FAR_MS` is set, as drifting there would take seconds. */
const FAR_MS = 200;
const SURE_MS = 300;

/** Says which tick an input is for: one that the server runs 1.5 ticks after the input's arrival, and half the jitter more. */
export class InputClock {
  /** In ticks: how far it is ahead of the client's own clock, and how far it should be. */
  private offset: number;
  private target: number;
  /** For each recent input, the offset at which it would have been just in time. */
  private readonly samples = new RecentNumbers(WINDOW_MS, FEWEST_SAMPLES, Infinity);

  constructor(
    private readonly tickMs: number,
    tick: number,
    private readAt: number,
  ) {
    this.offset = this.target = tick - readAt / tickMs;
  }

  /** Ticks for each tick of the client's own clock. */
  get rate(): number {
    const error = this.target - this.offset;
    return Math.abs(error) > SLACK_TICKS + 1e-6 ? 1 + Math.sign(error) * MOST_DRIFT : 1;
  }

  read(now: number): number {
    const error = this.target - this.offset;
    const most = (MOST_DRIFT * (now - this.readAt)) / this.tickMs;
    this.offset += Math.sign(error) * Math.min(Math.max(Math.abs(error) - SLACK_TICKS, 0), most);
    this.readAt = now;
    return now / this.tickMs + this.offset;
  }

  /** An input that left at `sentAt` could first have run in the tick `arrivedAt`, which is half a tick after its arrival. */
  add(sentAt: number, arrivedAt: number, now: number): void {
    const { samples, tickMs } = this;
    this.read(now);
    samples.add(arrivedAt - sentAt / tickMs, now);
    const { sorted } = samples;
    const median = sorted[sorted.length >> 1];
    // Half the jitter is taken from the quick side, which a stall does not reach.
    const halfJitter = median - sorted[0];
    this.target = median + 1 + Math.min(halfJitter, FAR_MS / tickMs);
    const far = FAR_MS / tickMs;
    const isOff = sorted[0] - this.offset > far || this.offset - (sorted[sorted.length - 1] + 1 + halfJitter) > far;
    if (isOff && now - samples.oldestAt >= SURE_MS) this.offset = this.target;
  }
}
