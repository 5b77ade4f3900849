import type { RoomFilter } from "../../protocol/handshake.js";
import { Timer } from "../../util/clock.js";
import { expiryMs, Lease, type Membership, Roll, Routine } from "../store/lease.js";

/** A room as a lobby may show it. */
export interface RoomInfo {
  id: string;
  type: string;
  seats: number;
  /** Seats that are taken, or kept for someone who is on the way or has dropped. */
  players: number;
  locked: boolean;
  metadata: RoomFilter;
}

export interface Listing extends RoomInfo {
  unlisted: boolean;
  /** A digest of who made it, and whether they asked for a room of their own. */
  creator: string;
  requested: boolean;
  /** Whether anyone is connected to it, or else on the way. Those who have dropped are neither. */
  presence: "playing" | "expected" | "nobody";
}

/** A process that has rooms. */
export interface Site {
  url: string;
  types: string[];
  /** Whether it takes no new rooms, and whether it is winding down. */
  full: boolean;
  draining: boolean;
  /** How many changes to its rooms it has announced. */
  version: number;
}

interface Change {
  site: string;
  version: number;
  /** By ID. Null for a room that has ended. */
  rooms: [string, Listing | null][];
}

/** What is known of one process's rooms. */
interface Shelf {
  rooms: Map<string, Listing>;
  version: number;
  /** Set when a change was missed: those heard since, to be laid over the next snapshot. */
  backlog: Change[] | null;
}

/** Changes are gathered for this long before they are announced. */
const GATHER_MS = 20;
const MAX_BACKLOG = 1000;
const SITES = "sites";
const CHANGES = "rooms";

/**
 * Every process's rooms, as each process knows them. A process keeps a snapshot of its own in the store, and announces
 * changes. The copy may lag, so it only ever suggests: a seat is given by the process that has the room.
 */
export class Directory {
  readonly sites: Roll<Site>;
  private readonly shelves = new Map<string, Shelf>();
  private readonly own: Shelf = { rooms: new Map(), version: 0, backlog: null };
  private readonly unannounced = new Map<string, Listing | null>();
  private readonly lease: Lease<Site>;
  private readonly snapshots: Routine;
  private readonly gather: Timer;
  private unsubscribe: (() => void) | undefined;

  constructor(
    private readonly membership: Membership,
    readonly siteID: string,
    readonly describe: () => Omit<Site, "version">,
    private readonly changed: () => void,
    polled: (before: ReadonlyMap<string, Site>, after: ReadonlyMap<string, Site>) => void,
  ) {
    const { store, clock } = membership;
    this.shelves.set(siteID, this.own);
    this.lease = new Lease(membership, SITES, siteID, () => ({ ...describe(), version: this.own.version }));
    this.sites = new Roll(membership, SITES, (before) => {
      polled(before, this.sites.rows);
      return this.catchUp();
    });
    this.snapshots = new Routine(membership, () => {
      const snapshot: Change = { site: siteID, version: this.own.version, rooms: [...this.own.rooms] };
      return store.set(`rooms:${siteID}`, JSON.stringify(snapshot), expiryMs(membership));
    });
    this.gather = new Timer(clock, () => this.announce());
  }

  async start(): Promise<void> {
    this.unsubscribe = await this.membership.store.subscribe(CHANGES, (text) => this.hear(JSON.parse(text)));
    await this.snapshots.start();
    await this.lease.start();
    await this.sites.start();
  }

  async stop(): Promise<void> {
    this.unsubscribe?.();
    this.gather.stop();
    this.snapshots.stop();
    this.sites.stop();
    await this.lease.stop();
  }

  /** Call it when what `describe` gives has changed. */
  updateSite(): Promise<void> {
    return this.lease.update();
  }

  /** Notes a change to one of this process's rooms. */
  put(id: string, listing: Listing | null): void {
    apply(this.own, [[id, listing]]);
    this.unannounced.set(id, listing);
    if (!this.gather.running) this.gather.start(GATHER_MS);
  }

  /** How many changes this process has announced. */
  get version(): number {
    return this.own.version;
  }

  /** Notes what another process said of a room at that version, unless a later announcement has overtaken it. */
  hint(site: string, listing: Listing, version: number): void {
    const shelf = this.shelves.get(site);
    if (shelf && shelf !== this.own && shelf.version <= version) apply(shelf, [[listing.id, listing]]);
  }

  /** The process that is last known to have had a room. */
  siteWith(id: string): string | undefined {
    for (const [site, { rooms }] of this.shelves) if (rooms.has(id)) return site;
    return undefined;
  }

  roomsOf(site: string): Iterable<Listing> {
    return this.shelves.get(site)?.rooms.values() ?? [];
  }

  /** The processes that are alive, with this one as it is now. */
  liveSites(): [string, Omit<Site, "version">][] {
    return [...new Map<string, Omit<Site, "version">>(this.sites.rows).set(this.siteID, this.describe())];
  }

  private announce(): void {
    const change: Change = { site: this.siteID, version: ++this.own.version, rooms: [...this.unannounced] };
    this.unannounced.clear();
    // Whoever misses it sees the gap in the versions, and reads the snapshot.
    this.membership.store.publish(CHANGES, JSON.stringify(change)).catch(() => {});
    this.changed();
  }

  private hear(change: Change): void {
    if (change.site === this.siteID) return;
    const shelf = this.shelfOf(change.site);
    if (change.version <= shelf.version) return;
    if (change.version > shelf.version + 1) shelf.backlog ??= [];
    if (shelf.backlog && shelf.backlog.push(change) > MAX_BACKLOG) shelf.backlog.shift();
    shelf.version = change.version;
    apply(shelf, change.rooms);
    this.changed();
  }

  private async catchUp(): Promise<void> {
    const { rows } = this.sites;
    for (const site of this.shelves.keys()) {
      if (site !== this.siteID && !rows.has(site) && this.shelves.delete(site)) this.changed();
    }
    const stale = [...rows].filter(([site, { version }]) => {
      const shelf = this.shelfOf(site);
      return shelf !== this.own && (shelf.backlog || shelf.version < version);
    });
    await Promise.all(stale.map(([site]) => this.readSnapshot(site, this.shelfOf(site))));
  }

  private async readSnapshot(site: string, shelf: Shelf): Promise<void> {
    shelf.backlog ??= [];
    const text = await this.membership.store.get(`rooms:${site}`);
    if (text === undefined || !shelf.backlog) return;
    const snapshot: Change = JSON.parse(text);
    const later = shelf.backlog.filter(({ version }) => version > snapshot.version);
    const version = snapshot.version + later.length;
    // It is no use unless it reaches the changes that have been heard, with none missing.
    if (version < shelf.version || later.some((change, i) => change.version !== snapshot.version + i + 1)) return;
    shelf.rooms.clear();
    for (const { rooms } of [snapshot, ...later]) apply(shelf, rooms);
    Object.assign(shelf, { version, backlog: null });
    this.changed();
  }

  private shelfOf(site: string): Shelf {
    const shelf = this.shelves.get(site) ?? { rooms: new Map(), version: 0, backlog: null };
    this.shelves.set(site, shelf);
    return shelf;
  }
}

function apply({ rooms }: Shelf, changes: Change["rooms"]): void {
  for (const [id, listing] of changes) {
    if (listing) rooms.set(id, listing);
    else rooms.delete(id);
  }
}

export function matches(room: RoomInfo, type: string | undefined, filter: RoomFilter = {}): boolean {
  return (
    (type ?? room.type) === room.type && Object.entries(filter).every(([key, value]) => room.metadata[key] === value)
  );
}

/** Whether matchmaking may put a stranger in it. */
export function isOpen(room: Listing): boolean {
  return !room.unlisted && !room.locked && room.players < room.seats;
}
