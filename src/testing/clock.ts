import type { Clock } from "../util/clock.js";

interface Pending {
  at: number;
  run: (() => void) | null;
}

/** A clock that moves only when told to. Timers due at the same time run in the order in which they were set. */
export class VirtualClock implements Clock {
  /** Latest first, so that the next one is popped. */
  private readonly pending: Pending[] = [];

  constructor(private time = 0) {}

  /** How many timers are waiting. */
  get timers(): number {
    return this.pending.filter((timer) => timer.run).length;
  }

  now(): number {
    return this.time;
  }

  after(ms: number, run: () => void): () => void {
    const timer: Pending = { at: this.time + Math.max(0, ms), run };
    let low = 0;
    for (let high = this.pending.length; low < high; ) {
      const middle = (low + high) >>> 1;
      if (this.pending[middle].at > timer.at) low = middle + 1;
      else high = middle;
    }
    this.pending.splice(low, 0, timer);
    return () => {
      timer.run = null;
    };
  }

  /** Moves on by `ms`, running each timer at its time. */
  advance(ms: number): void {
    const end = this.time + ms;
    while (this.pending.length > 0 && this.pending[this.pending.length - 1].at <= end) {
      const { at, run } = this.pending.pop() as Pending;
      this.time = Math.max(this.time, at);
      run?.();
    }
    this.time = Math.max(this.time, end);
  }

  /** Moves on without running timers, as when the process is busy. They run, late, at the next `advance`. */
  skip(ms: number): void {
    this.time += ms;
  }
}
