import { SyncError } from "../../errors.js";
import { expiryMs, type Membership } from "../store/lease.js";
import type { Directory, Listing } from "./directory.js";
import type { SavedRooms } from "./saved-rooms.js";

/** Players without an identity, and guests, who make theirs up, are told apart by address, which many may share. */
const ADDRESS_FACTOR = 16;

interface Creator {
  creator: string;
  identified: boolean;
}

/** A room counts for good, or only until the player who is on the way has arrived, or not at all. */
function weightOf({ requested, presence }: Listing, { identified }: Creator): "firm" | "pending" | undefined {
  if (presence === "nobody" || (requested && identified)) return "firm";
  return presence === "expected" ? "pending" : undefined;
}

const tableOf = ({ creator }: Creator): string => `claims:${creator}`;

/** Holds each player, or address, to `roomsPerPlayer` across the cluster. */
export class Quota {
  /** By the ID of a room of this process. */
  private readonly claims = new Map<string, Creator>();

  constructor(
    private readonly membership: Membership,
    private readonly directory: Directory,
    private readonly roomsPerPlayer: number,
    private readonly saved: SavedRooms | undefined,
  ) {}

  /** Throws if waiting for players who are on the way would not help. */
  check(who: Creator, stored: string[] = []): void {
    const running = this.roomsOf(who);
    const asleep = stored.filter((id) => !running.some((room) => room.id === id));
    this.allow(who, asleep.length + running.filter((room) => weightOf(room, who) === "firm").length);
  }

  async checkWithStored(who: Creator): Promise<void> {
    this.check(who, await this.saved?.madeBy(who.creator));
  }

  /**
   * Throws unless a room with this ID may be made. The directory lags, so the claim goes into the store, where any
   * process that is making a room for the same player in this instant sees it. A room that `isSaved` counts the stored ones too.
   */
  async claim(who: Creator, id: string, isSaved: boolean): Promise<void> {
    const { store } = this.membership;
    this.allow(who, this.count(who, []));
    this.claims.set(id, { creator: who.creator, identified: who.identified });
    try {
      const table = tableOf(who);
      // Sent together, so that of two rivals the first does not see the second.
      const [, claims, stored] = await Promise.all([
        store.register(table, id, "", expiryMs(this.membership)),
        store.list(table),
        isSaved ? this.saved?.madeBy(who.creator) : [],
      ]);
      claims.delete(id);
      this.allow(who, this.count(who, [...claims.keys(), ...(stored ?? [])]));
    } catch (error) {
      this.release(id);
      throw error;
    }
  }

  /** Takes each change to a room of this process. */
  note(listing: Listing): void {
    const who = this.claims.get(listing.id);
    if (who && !weightOf(listing, who)) this.release(listing.id);
  }

  release(id: string): void {
    const who = this.claims.get(id);
    this.claims.delete(id);
    // If the store is away, the claim expires.
    if (who) this.membership.store.unregister(tableOf(who), id).catch(() => {});
  }

  private count(who: Creator, claimed: Iterable<string>): number {
    const counted = new Set(claimed);
    for (const room of this.roomsOf(who)) {
      if (weightOf(room, who)) counted.add(room.id);
      else counted.delete(room.id);
    }
    return counted.size;
  }

  private roomsOf({ creator }: Creator): Listing[] {
    const rooms: Listing[] = [];
    for (const [site] of this.directory.liveSites()) {
      for (const room of this.directory.roomsOf(site)) if (room.creator === creator) rooms.push(room);
    }
    return rooms;
  }

  private allow({ identified }: Creator, count: number): void {
    if (count < this.roomsPerPlayer * (identified ? 1 : ADDRESS_FACTOR)) return;
    throw new SyncError("too-many-rooms", `This player has made ${count} rooms already (roomsPerPlayer)`);
  }
}
