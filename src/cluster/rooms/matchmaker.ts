import { createHash } from "node:crypto";
import { SyncError } from "../../errors.js";
import type { RoomRequest } from "../../protocol/handshake.js";
import type { Admission } from "../../server/peers/login.js";
import type { ProcessRpc } from "../store/process-rpc.js";
import { keyOf } from "../store/store.js";
import { isOpen, matches } from "./directory.js";
import { type LocalRooms, type Seat, type SeatRequest, siteOf } from "./local-rooms.js";

/** How many processes are asked at each stage before going on to the next. */
const TRIES = 3;
/** Players without an identity are told apart by address, which many may share. */
const ADDRESS_FACTOR = 16;

/** Finds a player a seat anywhere in the cluster: their own, one in an open room, or one in a new room. */
export class Matchmaker {
  /** By player: the last request under way. A player's requests take turns, so that they see each other's results. */
  private readonly turns = new Map<string, Promise<unknown>>();

  constructor(
    private readonly localRooms: LocalRooms,
    private readonly rpc: ProcessRpc,
    private readonly roomsPerPlayer: number,
  ) {
    rpc.handle("seat", (request: SeatRequest) => localRooms.reserve(request));
  }

  async find(request: RoomRequest & { type: string }, identity: Admission["identity"], address = ""): Promise<Seat> {
    const who = identity === undefined ? keyOf("address", address) : keyOf("player", identity);
    const creator = createHash("sha256").update(who).digest("base64url").slice(0, 16);
    const { type, filter = {}, create = false, unlisted = false } = request;
    const search = (): Promise<Seat> =>
      this.search({ type, filter, unlisted, identity, creator, want: create ? "new" : "any" });
    if (identity === undefined) return search();
    const turn = (this.turns.get(creator) ?? Promise.resolve()).then(search, search);
    this.turns.set(creator, turn);
    return turn.finally(() => this.turns.get(creator) === turn && this.turns.delete(creator));
  }

  private async search(request: SeatRequest): Promise<Seat> {
    const { directory, seats } = this.localRooms;
    const { type, filter, want, identity } = request;
    const seatIn = await seats.find(type, identity);
    const own = want === "any" && seatIn && (await this.ask([siteOf(seatIn)], { ...request, want: { seatIn } }));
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

    this.checkQuota(request);
    const made = await this.ask(ids(surveys.filter(({ full }) => !full).sort((a, b) => a.load - b.load)), request);
    if (!made) throw new SyncError("server-full", `No process can take another room of type ${JSON.stringify(type)}`);
    return made;
  }

  /** Counts the rooms that a player asked for, and those made for them that now stand empty. */
  private checkQuota({ creator, identity }: SeatRequest): void {
    const { directory } = this.localRooms;
    const known = identity !== undefined;
    let count = 0;
    for (const [site] of directory.liveSites()) {
      for (const room of directory.roomsOf(site)) {
        if (room.creator === creator && (room.players === 0 || (known && room.requested))) count++;
      }
    }
    if (count < this.roomsPerPlayer * (known ? 1 : ADDRESS_FACTOR)) return;
    throw new SyncError("too-many-rooms", `This player has made ${count} rooms already (roomsPerPlayer)`);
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
