import type { Report, SyncError } from "../errors.js";

/** Takes errors to the game, and keeps game code out of the middle of a send. */
export class Problems {
  private readonly reported = new Map<object, Set<string>>();
  private waiting: (() => void)[] | null = null;

  constructor(private readonly emit: Report) {}

  readonly report: Report = (error) => this.whenSafe(() => this.emit(error));

  /** Reports a kind of problem once for each subject, such as a field, as it would otherwise recur at every send. */
  once(subject: object, kind: string, describe: () => SyncError): void {
    const kinds = this.reported.get(subject) ?? new Set();
    if (kinds.has(kind)) return;
    this.reported.set(subject, kinds.add(kind));
    this.report(describe());
  }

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
