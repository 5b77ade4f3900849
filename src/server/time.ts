import type { Clock } from "../util/clock.js";

/** A world's count of ticks, and its time between them. */
export class WorldTime {
  tickNumber = 0;
  ticking = false;
  private tickedAt: number;

  constructor(
    private readonly clock: Clock,
    private readonly stepMs: number,
  ) {
    this.tickedAt = clock.now();
  }

  /** It runs on evenly between ticks, and stops soon after they do. */
  get ms(): number {
    const { stepMs } = this;
    return this.tickNumber * stepMs + Math.min(this.clock.now() - this.tickedAt, 6 * stepMs);
  }

  /** `dueAt` is when the tick should have begun, by the clock. */
  advance(dueAt: number): number {
    this.tickedAt = dueAt;
    return ++this.tickNumber;
  }
}
