import { malformed } from "../errors.js";

/** Samples kept. Pings go every second or two, after as many quick ones at the start. */
export const TIME_SAMPLES = 32;
/** Bounds that contradict each other by more than this mean that the other clock has jumped. */
const SLACK_MS = 8;

/**
 * Follows another side's clock, in milliseconds. A ping bounds the offset from above by its way out and from below by its
 * way back, so the quickest trip in each direction gives the estimate. It slews, and never runs backwards.
 */
export class RemoteTime {
  private readonly samples: { low: number; high: number }[] = [];
  private target: number;
  private offset: number;
  private readAt: number;
  private latest = -Infinity;

  /** `remote` is a reading that has just arrived, so it is late by an unknown delay. */
  constructor(remote: number, now: number) {
    this.target = this.offset = checkTime(remote) - now;
    this.readAt = now;
  }

  /** Whether a ping has been answered. Until then it is late by an unknown delay. */
  get isMeasured(): boolean {
    return this.samples.length > 0;
  }

  /** Returns whether the other clock has jumped. */
  add(sentAt: number, remote: number, now: number): boolean {
    const { samples } = this;
    this.read(now);
    if (samples.push({ low: remote - now, high: remote - sentAt }) > TIME_SAMPLES) samples.shift();
    let low = -Infinity;
    let high = Infinity;
    for (let i = samples.length - 1; i >= 0; i--) {
      if (samples[i].low > high + SLACK_MS || samples[i].high < low - SLACK_MS) {
        samples.splice(0, i + 1);
        break;
      }
      low = Math.max(low, samples[i].low);
      high = Math.min(high, samples[i].high);
    }
    this.target = (low + high) / 2;
    if (samples.length === 1) this.offset = Math.max(this.offset, this.target);
    return samples.length === 1;
  }

  read(now: number): number {
    this.offset += slew(this.target - this.offset, now - this.readAt);
    this.readAt = now;
    // Rounding could take a clock that is standing still a hair backwards.
    this.latest = Math.max(this.latest, now + this.offset);
    return this.latest;
  }
}

/** How much of an error to take off a clock in `elapsed` ms: too little to notice, unless it is far off. One that
 * is far ahead waits, or it would never be caught by a world that has stopped. */
export function slew(error: number, elapsed: number): number {
  if (error > 1000) return error;
  const size = Math.abs(error);
  return Math.sign(error) * Math.min(size, elapsed * (error < -300 ? 1 : size > 100 ? 0.5 : 0.1));
}

export function checkTime(ms: number): number {
  return Math.abs(ms) < 2 ** 53 ? ms : malformed("a time is not a number");
}
