/** A token bucket: `perSecond` on average, in bursts of at most `burst`. */
export class RateLimit {
  private left: number;

  constructor(
    private readonly perSecond: number,
    private readonly burst: number,
    private filledAt: number,
  ) {
    this.left = burst;
  }

  has(count: number, now: number): boolean {
    if (now > this.filledAt) {
      this.left = Math.min(this.burst, this.left + ((now - this.filledAt) * this.perSecond) / 1000);
      this.filledAt = now;
    }
    return this.left >= count;
  }

  /** Returns false, and takes nothing, if there is not enough. */
  take(count: number, now: number): boolean {
    if (!this.has(count, now)) return false;
    this.left -= count;
    return true;
  }

  /** For what has been used already. It may go into debt, by at most one burst. */
  charge(count: number, now: number): void {
    this.has(0, now);
    this.left = Math.max(this.left - count, -this.burst);
  }
}

/** `limits.perSecond` is averaged over this long. */
export const RATE_WINDOW_SECONDS = 5;
