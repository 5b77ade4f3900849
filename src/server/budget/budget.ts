/** Unspent budget is saved for this long, and what went over it is owed for at most this long. */
const SAVED_SECONDS = 0.1;
const OWED_SECONDS = 5;
/** The part of the budget that goes to objects which can wait, however much cannot. So none of them starves. */
const RESERVED = 0.1;

export function mostCredit(bytesPerSecond: number, tickRate: number, ticksPerSend: number): number {
  return bytesPerSecond * Math.max(SAVED_SECONDS, ticksPerSend / tickRate);
}

/** One peer's account of `bytesPerSecond`. */
export class Budget {
  /** Bytes that objects which can wait may still take. The last one chosen may overdraw it, so size starves nothing. */
  credit = 0;
  /** Bytes that could not wait, and are yet to be paid for. */
  private owed = 0;
  private bytesCounted: number;
  private tick: number;

  constructor(
    readonly openedAt: number,
    bytesSent: number,
  ) {
    this.tick = openedAt;
    this.bytesCounted = bytesSent;
  }

  /** Books the time since the last frame, and whatever has been sent beside what was paid for with `spend`. */
  earn(bytesPerSecond: number, tick: number, tickRate: number, ticksPerSend: number, bytesSent: number): void {
    const income = (bytesPerSecond * (tick - this.tick)) / tickRate;
    this.owed = Math.min(this.owed + bytesSent - this.bytesCounted, bytesPerSecond * OWED_SECONDS);
    const repaid = Math.min(this.owed, income * (1 - RESERVED));
    this.owed -= repaid;
    this.credit = Math.min(this.credit + income - repaid, mostCredit(bytesPerSecond, tickRate, ticksPerSend));
    this.tick = tick;
    this.bytesCounted = bytesSent;
  }

  spend(bytes: number): void {
    this.credit -= bytes;
    this.bytesCounted += bytes;
  }
}
