import type { Clock } from "synchronisable";

interface Timer {
  due: number;
  run(): void;
}

/** Game time that passes only when told to, so that timers fire as they would in real time but nothing waits. */
export class ManualClock implements Clock {
  private time = 0;
  /** Earliest first. */
  private readonly timers: Timer[] = [];

  now(): number {
    return this.time;
  }

  after(ms: number, run: () => void): () => void {
    const timer = { due: this.time + Math.max(0, ms), run };
    this.timers.splice(this.timers.findLastIndex(({ due }) => due <= timer.due) + 1, 0, timer);
    return () => {
      const index = this.timers.indexOf(timer);
      if (index >= 0) this.timers.splice(index, 1);
    };
  }

  advance(ms: number): void {
    const end = this.time + ms;
    while (this.timers.length > 0 && this.timers[0].due <= end) {
      this.time = this.timers[0].due;
      this.timers.shift()?.run();
    }
    this.time = end;
  }
}
