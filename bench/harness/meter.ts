/** Reads a quantity that only grows while work is done. */
export type Gauge = () => number;

/** `writes` is the game's assignments: server work too, but kept apart because it helps to read a result. */
export type Account = "writes" | "server" | "client";
export type Costs = Record<Account | "bytes", number>;

/** Both sides share a process and take turns, so each piece of work is charged to its side as it runs. */
export class Meter {
  private costs: Costs = { writes: 0, server: 0, client: 0, bytes: 0 };

  constructor(private readonly gauge: Gauge = () => performance.now()) {}

  charge(account: Account, work: () => void): void {
    const before = this.gauge();
    work();
    this.costs[account] += this.gauge() - before;
  }

  /** Also charges the promise callbacks that `work` sets off: `nextTick` runs once there are none left. */
  async chargeAsync(account: Account, work: () => void): Promise<void> {
    await microtasksDone();
    const before = this.gauge();
    work();
    await microtasksDone();
    this.costs[account] += this.gauge() - before;
  }

  countSent(bytes: Uint8Array): void {
    this.costs.bytes += bytes.length;
  }

  /** The costs since the last call. */
  take(): Costs {
    const taken = this.costs;
    this.costs = { writes: 0, server: 0, client: 0, bytes: 0 };
    return taken;
  }
}

function microtasksDone(): Promise<void> {
  return new Promise((resolve) => process.nextTick(resolve));
}

export function median(values: number[]): number {
  return values.toSorted((a, b) => a - b)[values.length >> 1];
}
