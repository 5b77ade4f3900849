import { type Report, SyncError } from "../../errors.js";
import { type Clock, Timer } from "../../util/clock.js";
import type { Store } from "./store.js";

/** What the parts of one process's cluster code share. */
export interface Membership {
  readonly store: Store;
  readonly clock: Clock;
  /** A process that dies is gone from every list within this long. */
  readonly leaseMs: number;
  readonly report: Report;
}

export const DEFAULT_LEASE_MS = 6000;

/** Renewals and polls come four times a lease, and a row lasts for three, so a death shows within the fourth. */
export const beatMs = ({ leaseMs }: Membership): number => leaseMs / 4;
export const expiryMs = ({ leaseMs }: Membership): number => (leaseMs * 3) / 4;

/** Runs a job on the store again and again. Each cause of an outage is reported once, and the job simply goes on. */
export class Routine {
  private readonly timer: Timer;
  private readonly reported = new Set<string>();
  private stopped = false;

  constructor(
    private readonly membership: Membership,
    private readonly job: () => Promise<void>,
  ) {
    this.timer = new Timer(membership.clock, () => void this.now());
  }

  /** Runs it for the first time, and rejects if that fails. */
  async start(): Promise<void> {
    await this.job();
    if (!this.stopped) this.timer.start(beatMs(this.membership));
  }

  /** Runs it ahead of its time. */
  async now(): Promise<void> {
    if (this.stopped) return;
    this.timer.start(beatMs(this.membership));
    try {
      await this.job();
      this.reported.clear();
    } catch (cause) {
      const error =
        cause instanceof SyncError ? cause : new SyncError("store-unavailable", "The store failed", { cause });
      if (!this.reported.has(error.message) && !this.stopped) this.membership.report(error);
      this.reported.add(error.message);
    }
  }

  stop(): void {
    this.stopped = true;
    this.timer.stop();
  }
}

/** Keeps one row of a table alive for as long as this process is. It is put back by itself if the store loses it. */
export class Lease<Row> {
  private readonly routine: Routine;

  constructor(
    private readonly membership: Membership,
    private readonly table: string,
    private readonly key: string,
    describe: () => Row,
  ) {
    const { store } = membership;
    this.routine = new Routine(membership, () =>
      store.register(table, key, JSON.stringify(describe()), expiryMs(membership)),
    );
  }

  async start(): Promise<void> {
    await this.routine.start();
    await this.announce();
  }

  /** Tells the watchers of a change now, and not at their next poll. */
  async update(): Promise<void> {
    await this.routine.now();
    await this.announce();
  }

  async stop(): Promise<void> {
    this.routine.stop();
    // If the store is away, the row expires.
    await this.membership.store.unregister(this.table, this.key).catch(() => {});
    await this.announce();
  }

  private async announce(): Promise<void> {
    await this.membership.store.publish(`table:${this.table}`, this.key).catch(() => {});
  }
}

/** A live copy of a table of leases. While the store is away, and until its rows have had time to return, it keeps them. */
export class Roll<Row> {
  rows = new Map<string, Row>();
  private readonly routine: Routine;
  private unsubscribe: (() => void) | undefined;
  private generation: number | undefined;
  private interrupted = false;
  private keepUntil = -Infinity;
  private polls = 0;
  private applied = 0;

  constructor(
    private readonly membership: Membership,
    private readonly table: string,
    /** Called after each poll, with the rows as they were before it. */
    private readonly polled: (before: ReadonlyMap<string, Row>) => void | Promise<void>,
  ) {
    this.routine = new Routine(membership, () => this.poll());
  }

  async start(): Promise<void> {
    this.unsubscribe = await this.membership.store.subscribe(`table:${this.table}`, () => void this.routine.now());
    await this.routine.start();
  }

  stop(): void {
    this.routine.stop();
    this.unsubscribe?.();
  }

  /** Rejects if the store is away. */
  async poll(): Promise<void> {
    const { store, clock } = this.membership;
    const poll = ++this.polls;
    const listed = await store.list(this.table).catch((error) => {
      this.interrupted = true;
      throw error;
    });
    if (poll < this.applied) return;
    this.applied = poll;
    // Rows expire in an outage even if the store keeps its contents and its connections.
    if (this.interrupted || store.generation !== (this.generation ?? store.generation))
      this.keepUntil = clock.now() + expiryMs(this.membership);
    this.generation = store.generation;
    this.interrupted = false;
    const before = this.rows;
    this.rows = new Map(clock.now() < this.keepUntil ? before : []);
    for (const [key, text] of listed) this.rows.set(key, JSON.parse(text));
    await this.polled(before);
  }
}
