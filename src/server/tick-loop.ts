import { type Clock, Timer } from "../util/clock.js";

/** A world that is further behind than this gives up the rest of the time. */
const MAX_CATCH_UP = 5;

/** Runs a step on absolute deadlines, so that late timers do not add up. */
export class TickLoop {
  /** Time given up because the steps could not keep pace. */
  lostMs = 0;
  /** During a step, how long after its deadline it began. */
  lateMs = 0;
  private startedAt = 0;
  private steps = 0;
  private readonly timer: Timer;

  constructor(
    private readonly clock: Clock,
    private readonly stepMs: number,
    private readonly step: () => void,
  ) {
    this.timer = new Timer(clock, () => this.wake());
  }

  get running(): boolean {
    return this.timer.running;
  }

  start(): void {
    if (this.running) return;
    this.startedAt = this.clock.now();
    this.steps = 1;
    this.timer.start(this.stepMs);
  }

  stop(): void {
    this.timer.stop();
  }

  /** One step for each wake, even when catching up, so that links are served in between. */
  private wake(): void {
    const now = this.clock.now();
    const excess = now - this.deadline - MAX_CATCH_UP * this.stepMs;
    if (excess > 0) {
      this.startedAt += excess;
      this.lostMs += excess;
    }
    this.lateMs = now - this.deadline;
    this.steps++;
    this.timer.start(Math.max(0, this.deadline - now));
    this.step();
    this.lateMs = 0;
  }

  private get deadline(): number {
    return this.startedAt + this.steps * this.stepMs;
  }
}
