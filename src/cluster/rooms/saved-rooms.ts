import { createHash } from "node:crypto";
import { SyncError } from "../../errors.js";
import type { Entry, SaveStorage } from "../../storage/backends/storage.js";
import { type LeaseOptions, SaveLease } from "../../storage/save-lease.js";
import { Timer } from "../../util/clock.js";
import type { Membership } from "../store/lease.js";
import { isListening, randomName } from "../store/process-rpc.js";
import type { Directory } from "./directory.js";
import type { RoomRecord } from "./room-save.js";

/** No process's ID has a hyphen. */
const PREFIX = "s-";
/** How often rooms that are past their `keepMs` are looked for. */
const SWEEP_MS = 60_000;

export function isSavedID(id: string): boolean {
  return id.startsWith(PREFIX);
}

/** A keyed room's ID follows from its key, so that all who make it at once reach for one lease. */
export function savedID(type: string, key?: string): string {
  return (
    PREFIX +
    (key === undefined
      ? randomName(16)
      : createHash("sha256")
          .update(JSON.stringify([type, key]))
          .digest("hex")
          .slice(0, 32))
  );
}

export function recordOf(entry: Entry | undefined): RoomRecord | undefined {
  return entry?.room && (entry.expiresAt ?? Infinity) > entry.now ? JSON.parse(entry.room) : undefined;
}

/** What this needs of the rooms of its process. */
export interface SavedRoomsHost {
  readonly id: string;
  readonly membership: Membership;
  readonly directory: Directory;
}

/** Finds saved rooms in storage and in the cluster. The lease on its save says which process has a room. */
export class SavedRooms {
  private readonly sweep: Timer;
  private stopped = false;
  /** By process: how many rooms have just been sent there, which the directory has yet to show. */
  private readonly sent = new Map<string, number>();

  constructor(
    private readonly storage: SaveStorage,
    private readonly host: SavedRoomsHost,
  ) {
    this.sweep = new Timer(host.membership.clock, () => void this.deleteExpired());
  }

  /** Rejects if the storage cannot be used. */
  async start(): Promise<void> {
    await this.storage.list({ key: PREFIX });
    if (!this.stopped) this.sweep.start(SWEEP_MS);
  }

  stop(): void {
    this.stopped = true;
    this.sweep.stop();
  }

  async find(id: string): Promise<Entry | undefined> {
    return /^s-[0-9a-z]+$/.test(id) ? (await this.storage.list({ key: id }))[0] : undefined;
  }

  async madeBy(creator: string): Promise<string[]> {
    return (await this.storage.list({ creator })).filter(recordOf).map(({ key }) => key);
  }

  /** The URL of another process that has the room, and is alive. */
  async holderOf({ address, leaseUntil, now }: Entry): Promise<string | undefined> {
    const { id, directory, membership } = this.host;
    if (leaseUntil <= now || address === id || !(await isListening(membership.store, address))) return undefined;
    if (!directory.sites.rows.has(address)) await directory.sites.poll();
    return directory.sites.rows.get(address)?.url;
  }

  /** The URL of the least loaded of the other processes that could take a room. */
  chooseSite(type: string, moving = false): string | undefined {
    const { id: own, directory } = this.host;
    const loadOf = (id: string): number =>
      [...directory.roomsOf(id)].reduce((load, { players }) => load + 1 + players, this.sent.get(id) ?? 0);
    const able = directory.liveSites().filter(([id, { types, full }]) => id !== own && !full && types.includes(type));
    const [best] = able.map(([id, { url }]) => ({ id, url, load: loadOf(id) })).sort((a, b) => a.load - b.load);
    if (best && moving) this.sent.set(best.id, (this.sent.get(best.id) ?? 0) + 2);
    return best?.url;
  }

  /** Resolves with the lease, with the URL of the process that has it, or with nothing if there is no such room. */
  async take(id: string, create: boolean): Promise<SaveLease | string | undefined> {
    let url: string | undefined;
    const lease = await this.lease(id, create, async (entry) => {
      url = await this.holderOf(entry);
      return url !== undefined;
    });
    if (!lease || lease.entry.head === null || recordOf(lease.entry)) return lease ?? url;
    await this.discard(lease);
    return create ? this.take(id, true) : undefined;
  }

  private lease(key: string, create: boolean, yieldsTo: LeaseOptions["yieldsTo"]): Promise<SaveLease | undefined> {
    const { clock, leaseMs } = this.host.membership;
    return SaveLease.take({ storage: this.storage, key, clock, leaseMs, address: this.host.id, create, yieldsTo });
  }

  /** A save that is no room's is not this part's to delete. */
  private async discard(lease: SaveLease): Promise<void> {
    if (lease.entry.room) return lease.write({ remove: true }, true);
    await lease.release();
    throw new SyncError("room-gone", "There is no such room");
  }

  private async deleteExpired(): Promise<void> {
    try {
      for (const { key, leaseUntil, now } of await this.storage.list({ expired: true })) {
        const lease = leaseUntil <= now && !this.stopped && (await this.lease(key, false, async () => true));
        if (lease) await (recordOf(lease.entry) ? lease.release() : this.discard(lease));
      }
    } catch (error) {
      this.host.membership.report(error as SyncError);
    }
    if (!this.stopped) this.sweep.start(SWEEP_MS);
  }
}
