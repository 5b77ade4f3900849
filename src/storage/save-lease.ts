import { SyncError } from "../errors.js";
import { type Clock, Timer } from "../util/clock.js";
import type { Change, Entry, SaveStorage } from "./backends/storage.js";

export const DEFAULT_LEASE_MS = 6000;
const POLL_MS = 100;

export interface LeaseOptions {
  storage: SaveStorage;
  key: string;
  clock: Clock;
  leaseMs: number;
  /** Names this process to others. */
  address?: string;
  /** Whether to make the save if there is none. */
  create: boolean;
  /** Asked while another holds it: whether to stop waiting. */
  yieldsTo?(entry: Entry): Promise<boolean>;
  /** Told of each request to storage. */
  track?<Result>(request: Promise<Result>): Promise<Result>;
}

/** The right to write one save, for as long as it is renewed and nobody has taken over. */
export class SaveLease {
  private serial = 0;
  /** Renews it until the first commit. */
  private readonly renewal: Timer;

  private constructor(
    private readonly options: LeaseOptions,
    /** As it was found. */
    readonly entry: Entry,
  ) {
    this.renewal = new Timer(options.clock, () => {
      this.write({}).catch(() => {});
      this.renewal.start(this.renewMs);
    });
    this.renewal.start(this.renewMs);
  }

  /** Waits out a holder that has died. Resolves with nothing if there is no such save, or it has yielded. */
  static async take(options: LeaseOptions): Promise<SaveLease | undefined> {
    const { storage, key, clock, leaseMs, address = "", create, yieldsTo, track = (request) => request } = options;
    let first: { leaseUntil: number; at: number } | undefined;
    for (;;) {
      const isLast = !!first && clock.now() - first.at >= leaseMs;
      const found = await track(
        storage.take(key, { leaseMs, address, create, stale: isLast ? first?.leaseUntil : undefined }),
      );
      if (found?.taken) return new SaveLease(options, found.entry);
      if (!found || (await yieldsTo?.(found.entry))) return undefined;
      if (isLast)
        throw new SyncError(
          "save-in-use",
          `The save ${JSON.stringify(key)} is in use by another world, which is still running`,
        );
      first ??= { leaseUntil: found.entry.leaseUntil, at: clock.now() };
      await new Promise<void>((resolve) => clock.after(POLL_MS, resolve));
    }
  }

  get key(): string {
    return this.options.key;
  }

  /** How often it has to be renewed. */
  get renewMs(): number {
    return this.options.leaseMs / 3;
  }

  get storage(): SaveStorage {
    return this.options.storage;
  }

  /** Renews it too, or with `last`, gives it back. Rejects with `save-taken` if another has taken over. */
  async write(change: Change, last = false): Promise<void> {
    const { storage, key, leaseMs } = this.options;
    this.renewal.stop();
    if (await storage.write(key, this.entry.epoch, { ...change, serial: ++this.serial, leaseMs: last ? 0 : leaseMs }))
      return;
    throw new SyncError(
      "save-taken",
      `The save ${JSON.stringify(key)} has been taken over by another world, as this one's lease ran out`,
    );
  }

  /** Gives it back with nothing changed. If that fails, it runs out. */
  async release(): Promise<void> {
    await this.write({ remove: this.entry.head === null }, true).catch(() => {});
  }

  abandon(): void {
    this.renewal.stop();
  }
}
