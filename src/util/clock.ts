export interface Clock {
  /** Milliseconds from any start, never running backwards. */
  now(): number;
  /** Runs `run` once, and returns the function that cancels it. */
  after(ms: number, run: () => void): () => void;
  /** @internal Stands in for `Math.random` where chance decides a wait, so that a simulation can be repeated. */
  random?(): number;
}

/** Timers fire at once when given more than this. */
const LONGEST_TIMER = 2 ** 31 - 1;

export const systemClock: Clock = {
  now: () => performance.now(),
  after(ms, run) {
    const timer = setTimeout(run, Math.min(Math.ceil(ms), LONGEST_TIMER));
    return () => clearTimeout(timer);
  },
};

const settled = Promise.resolve();

/** Runs `run` when the present code yields. Node's `queueMicrotask` does the same with costly bookkeeping. */
export function soon(run: () => void): void {
  void settled.then(run);
}

/** One timer that can be set again and again. */
export class Timer {
  private cancel: (() => void) | null = null;

  constructor(
    private readonly clock: Clock,
    private readonly run: () => void,
  ) {}

  get running(): boolean {
    return this.cancel !== null;
  }

  start(ms: number): void {
    this.stop();
    this.cancel = this.clock.after(ms, () => {
      this.cancel = null;
      this.run();
    });
  }

  stop(): void {
    this.cancel?.();
    this.cancel = null;
  }
}
