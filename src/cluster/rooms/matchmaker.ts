import { createHash } from "node:crypto";
import { SyncError } from "../../errors.js";
import type { RoomRequest } from "../../protocol/handshake.js";
import type { Admission } from "../../server/peers/login.js";
import { sourceOf } from "../../server/peers/source.js";
import type { LinkInfo } from "../../transport/link.js";
import type { ProcessRpc } from "../store/process-rpc.js";
import { keyOf } from "../store/store.js";
import { isOpen, matches } from "./directory.js";
import { type LocalRooms, type Seat, type SeatRequest, siteOf } from "./local-rooms.js";
import { isSavedID } from "./saved-rooms.js";
import { Turns } from "./turns.js";

/** How many processes are asked at each stage before going on to the next. */
const TRIES = 3;
/** The wait before asking for a room again. It grows with the number who wait, which bounds the work that they make. */
const RETRY_MS = 50;
const RETRY_SPACING_MS = 2;

/** Whom a new room counts against. */
export function creatorOf({ identity, guest }: Admission, info: LinkInfo): Pick<SeatRequest, "creator" | "identified"> {
  const identified = identity !== undefined && !guest;
  const who = identified ? keyOf("player", identity) : keyOf("address", sourceOf(info) ?? info.address ?? "");
  return { creator: createHash("sha256").update(who).digest("base64url").slice(0, 16), identified };
}

/** Finds a player a seat anywhere in the cluster: their own, one in an open room, or one in a new room. */
export class Matchmaker {
  /** By player. */
  private readonly turns = new Turns();
  private waiting = 0;

  constructor(
    private readonly localRooms: LocalRooms,
    private readonly rpc: ProcessRpc,
  ) {
    rpc.handle("seat", (request: SeatRequest) => localRooms.reserve(request));
  }

  async find(request: RoomRequest & { type: string }, admission: Admission, info: LinkInfo): Promise<Seat> {
    const { identity } = admission;
    const { creator, identified } = creatorOf(admission, info);
    const { type, filter = {}, create = false, unlisted = false } = request;
    const search = (): Promise<Seat> =>
      this.searchPatiently({ type, filter, unlisted, identity, creator, identified, want: create ? "new" : "any" });
    return identity === undefined ? search() : this.turns.take(keyOf(identity), search);
  }

  /** A room counts against its maker until someone arrives, so a crowd behind one address has to wait for that. */
  private async searchPatiently(request: SeatRequest): Promise<Seat> {
    const { membership, limits, quota } = this.localRooms;
    const { clock } = membership;
    for (const deadline = clock.now() + limits.loginMs / 2; ; ) {
      try {
        return await this.search(request);
      } catch (error) {
        if ((error as SyncError).code !== "too-many-rooms") throw error;
        await quota.checkWithStored(request);
        const waitMs = RETRY_MS + this.waiting * RETRY_SPACING_MS;
        if (clock.now() + waitMs > deadline) throw error;
        this.waiting++;
        await new Promise<void>((resolve) => clock.after(waitMs, resolve));
        this.waiting--;
      }
    }
  }

  private async search(request: SeatRequest): Promise<Seat> {
    const { directory, seats } = this.localRooms;
    const { type, filter, want, identity } = request;
    const seatIn = await seats.find(type, identity);
    const seatAt = seatIn && (directory.siteWith(seatIn) ?? (isSavedID(seatIn) ? undefined : siteOf(seatIn)));
    const own = want === "any" && seatAt && (await this.ask([seatAt], { ...request, want: { seatIn } }));
    if (own) return own;

    const sites = directory.liveSites().filter(([, { types }]) => types.includes(type));
    if (sites.length === 0) throw new SyncError("unknown-room-type", `There is no room type ${JSON.stringify(type)}`);
    const surveys = sites.map(([id, site]) => {
      let fullest = -1;
      let load = 0;
      for (const room of directory.roomsOf(id)) {
        load += 1 + room.players;
        if (room.players > fullest && isOpen(room) && matches(room, type, filter)) fullest = room.players;
      }
      return { id, ...site, fullest, load };
    });
    // Ties go by ID, so that processes which match at the same moment send their players to the same place.
    surveys.sort((a, b) => (a.id < b.id ? -1 : 1));
    const withRoom = surveys
      .filter(({ fullest, draining }) => fullest >= 0 && !draining)
      .sort((a, b) => b.fullest - a.fullest);
    const open = want === "any" && (await this.ask(ids(withRoom), { ...request, want: "open" }));
    if (open) return open;

    this.localRooms.quota.check(request);
    const made = await this.ask(ids(surveys.filter(({ full }) => !full).sort((a, b) => a.load - b.load)), request);
    if (!made) throw new SyncError("server-full", `No process can take another room of type ${JSON.stringify(type)}`);
    return made;
  }

  /** The first seat that one of these processes gives. One that has died is passed over. */
  private async ask(sites: string[], request: SeatRequest): Promise<Seat | null> {
    const { localRooms, rpc } = this;
    for (const site of sites.slice(0, TRIES)) {
      try {
        const seat = await (site === localRooms.id
          ? localRooms.reserve(request)
          : rpc.request<Seat | null>(site, "seat", request));
        if (!seat) continue;
        localRooms.directory.hint(site, seat.room, seat.version);
        return seat;
      } catch (error) {
        if (!["unreachable", "timeout"].includes((error as SyncError).code)) throw error;
      }
    }
    return null;
  }
}

function ids(sites: { id: string }[]): string[] {
  return sites.map(({ id }) => id);
}
