import type { Limits } from "./limits.js";

/** Acknowledgements are gathered for a while, so no shorter wait shows a queue. */
const LEAST_QUEUE_MS = 300;

/**
 * How many bytes may be in flight. It shrinks to what the link has shown that it can carry, as each pause would otherwise
 * end in another burst that takes the link many seconds.
 */
export class SendWindow {
  bytes: number;
  private quickestMs = Infinity;

  constructor(private readonly limits: Limits) {
    this.bytes = limits.unackedBytes;
  }

  /** A frame of `length` has been acknowledged after `ms`. `ahead` is what was in flight when it left, itself included. */
  measure(length: number, ahead: number, ms: number): void {
    const { unackedMs, unackedBytes } = this.limits;
    const tooLong = Math.max(unackedMs / 2, LEAST_QUEUE_MS);
    this.quickestMs = Math.min(this.quickestMs, ms, unackedMs);
    const queuedMs = ms - this.quickestMs;
    if (queuedMs >= tooLong) this.bytes = Math.min((ahead * (this.quickestMs + tooLong / 2)) / ms, unackedBytes);
    else if (queuedMs < tooLong / 2) this.bytes = Math.min(this.bytes + length, unackedBytes);
  }
}
