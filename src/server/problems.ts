import type { Report } from "../errors.js";
import { onceEach } from "../util/report-once.js";

/** Takes errors to the game, and keeps game code out of the middle of a send. */
export class Problems {
  private waiting: (() => void)[] | null = null;

  constructor(private readonly emit: Report) {}

  readonly report: Report = (error) => this.whenSafe(() => this.emit(error));

  readonly once = onceEach(this.report);

  /** Runs game code now, or else as soon as `deferringCallbacks` is done. */
  whenSafe(run: () => void): void {
    if (this.waiting) this.waiting.push(run);
    else run();
  }

  deferringCallbacks(run: () => void): void {
    if (this.waiting) {
      run();
      return;
    }
    const waiting: (() => void)[] = [];
    this.waiting = waiting;
    try {
      run();
    } finally {
      this.waiting = null;
    }
    for (const deferred of waiting) deferred();
  }
}
