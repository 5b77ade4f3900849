import type { Report } from "../errors.js";
import { onceEach } from "../util/report-once.js";

/** Takes errors to the game, and keeps game code out of the middle of a send. */
export class Problems {
  private deferring = false;
  private waiting: (() => void)[] | null = null;

  constructor(private readonly emit: Report) {}

  readonly report: Report = (error) => this.whenSafe(() => this.emit(error));

  readonly once = onceEach(this.report);

  /** Runs game code now, or else as soon as `deferringCallbacks` is done. */
  whenSafe(run: () => void): void {
    if (!this.deferring) run();
    else if (!this.waiting?.push(run)) this.waiting = [run];
  }

  deferringCallbacks(run: () => void): void {
    if (this.deferring) {
      run();
      return;
    }
    this.deferring = true;
    try {
      run();
    } finally {
      this.deferring = false;
      const { waiting } = this;
      this.waiting = null;
      if (waiting) for (const deferred of waiting) deferred();
    }
  }
}
