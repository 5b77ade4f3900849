import { unwrap } from "./datagram.js";

/** What is left of the counts after each datagram that was due, so that they cover the last few hundred. */
const KEPT = 1 - 1 / 256;

/** Measures loss by the gaps in the serial numbers of what arrives. */
export class LossMeter {
  private newest: number | undefined;
  /** Which of the 32 serials up to the newest have come, as bits. */
  private recent = 0;
  private due = 0;
  private arrived = 0;

  get loss(): number {
    return this.due > 0 ? Math.max(0, 1 - this.arrived / this.due) : 0;
  }

  /** Starts again, after a silence that is no matter of loss. */
  reset(): void {
    this.newest = undefined;
    this.due = this.arrived = this.recent = 0;
  }

  add(lowBits: number): void {
    const newest = this.newest ?? lowBits - 1;
    const gap = unwrap(lowBits, newest) - newest;
    if (gap > 0) {
      this.newest = newest + gap;
      this.recent = gap < 32 ? (this.recent << gap) | 1 : 1;
      this.due = this.due * KEPT ** gap + gap;
      this.arrived = this.arrived * KEPT ** gap + 1;
    } else if (gap > -32 && (this.recent & (1 << -gap)) === 0) {
      this.recent |= 1 << -gap;
      this.arrived++;
    }
  }
}
