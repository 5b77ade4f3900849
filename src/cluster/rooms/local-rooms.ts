import { callbackFailed, checkOption, Refusal, SyncError } from "../../errors.js";
import type { RoomFilter } from "../../protocol/handshake.js";
import type { Admission } from "../../server/peers/login.js";
import { World } from "../../server/world.js";
import type { SaveStorage } from "../../storage/backends/storage.js";
import { SaveLease } from "../../storage/save-lease.js";
import type { Limits } from "../../transport/limits.js";
import type { Membership } from "../store/lease.js";
import { randomName } from "../store/process-rpc.js";
import { Absences } from "./absences.js";
import { development } from "./development.js";
import { Directory, isOpen, type Listing, matches } from "./directory.js";
import { Quota } from "./quota.js";
import { LiveRoom, type Room } from "./room.js";
import { RoomSave, type SavedRoomOptions } from "./room-save.js";
import { isSavedID, recordOf, SavedRooms, savedID } from "./saved-rooms.js";
import { SeatIndex } from "./seat-index.js";
import { Turns } from "./turns.js";

export interface RoomType {
  type: string;
  seats: number;
  emptyMs: number;
  filters: string[];
  tickWhenEmpty: boolean;
  saved: SavedRoomOptions | undefined;
  admit: ((auth: unknown, key: string) => unknown) | undefined;
  make(room: Room): World | Promise<World>;
}

/** What one process asks of another's rooms, or of its own. */
export interface SeatRequest {
  type: string;
  filter: RoomFilter;
  /** Its own seat in this room, any open room, an open room or else a new one, or a new one. */
  want: { seatIn: string } | "open" | "any" | "new";
  unlisted: boolean;
  identity: Admission["identity"];
  /** Whom a new room counts against, and whether that is an identity or an address. */
  creator: string;
  identified: boolean;
}

/** A keyed room that is to be made if there is none, and whom it counts against. */
export interface Making extends Pick<SeatRequest, "type" | "creator" | "identified"> {
  key: string;
}

export interface Seat {
  room: Listing;
  site: string;
  token: string | undefined;
  /** The version of its process's directory that `room` is of. */
  version: number;
}

export interface LocalRoomsOptions {
  membership: Membership;
  limits: Limits;
  storage: SaveStorage | undefined;
  maxRooms: number;
  roomsPerPlayer: number;
  /** The rooms have changed, here or elsewhere. */
  changed(): void;
  reportOf(room: Room, error: SyncError): void;
}

export const NOT_LOADED = "The room cannot be loaded just now";
const SITE_LENGTH = 6;
/** How long an answer waits for a room to be made. It must come before the asker gives up and has another one made. */
const MAKING_WAIT_MS = 1000;

/** The ID of a room that is not saved starts with its process's, so finding it takes no look-up that could lag. */
export function siteOf(roomID: string): string {
  return roomID.slice(0, SITE_LENGTH);
}

interface Held {
  room: LiveRoom;
  token: string | undefined;
}

/** Call it with no wait after choosing the room, or another request may take the seat. */
function hold(room: LiveRoom | undefined, { identity }: SeatRequest): Held | undefined {
  return room && { room, token: room.reserve(identity) };
}

/** The rooms of this process. */
export class LocalRooms {
  readonly id = randomName(SITE_LENGTH);
  readonly types = new Map<string, RoomType>();
  readonly rooms = new Map<string, LiveRoom>();
  /** By ID: rooms that have ended, while their `leave` listeners are still running or they are being stored. */
  readonly stopping = new Map<string, Promise<void>>();
  readonly saved: SavedRooms | undefined;
  readonly membership: Membership;
  readonly limits: Limits;
  readonly directory: Directory;
  readonly seats: SeatIndex;
  readonly absences: Absences;
  readonly quota: Quota;
  readonly reportOf: LocalRoomsOptions["reportOf"];
  /** Read at each renewal, as a shared server may begin to listen later. */
  url = (): string => "";
  draining = false;
  /** In all of its rooms. */
  peers = 0;
  /** Called when the last room has ended. */
  emptied: (() => void) | undefined;
  /** Called when a room has its world. */
  made: ((room: Room) => void) | undefined;
  /** The rooms that matchmaking may fill, so that a join does not look through the full ones. */
  private readonly open = new Set<LiveRoom>();
  /** By creator, so that a crowd behind one address claims a room only when the last is full. */
  private readonly turns = new Turns();
  private readonly waking = new Map<string, Promise<LiveRoom | string | undefined>>();

  constructor(private readonly options: LocalRoomsOptions) {
    this.membership = options.membership;
    this.limits = options.limits;
    this.reportOf = options.reportOf;
    this.seats = new SeatIndex(options.membership);
    this.absences = new Absences(options.membership, options.limits.resumeMs, this.rooms);
    const describe: Directory["describe"] = () => {
      const { full, draining } = this;
      return { url: this.url(), types: [...this.types.keys()], full, draining };
    };
    this.directory = new Directory(options.membership, this.id, describe, options.changed, (before, after) =>
      this.absences.note(before, after),
    );
    this.saved = options.storage && new SavedRooms(options.storage, this);
    this.quota = new Quota(options.membership, this.directory, options.roomsPerPlayer, this.saved);
  }

  get full(): boolean {
    return this.draining || this.rooms.size >= this.options.maxRooms;
  }

  /** Keeps a seat, or resolves with null if there is none of the kind that was asked for. */
  async reserve(request: SeatRequest): Promise<Seat | null> {
    let held = hold(this.choose(request), request);
    if (!held && (request.want === "any" || request.want === "new")) {
      held = await this.turns.take(request.creator, () => this.holdInNew(request));
    }
    if (!held) return null;
    const { room, token } = held;
    if (!room.world) await this.within(MAKING_WAIT_MS, room.ready);
    return { room: room.listing, site: this.id, token, version: this.directory.version };
  }

  create(
    type: string,
    metadata: RoomFilter,
    unlisted: boolean,
    origin: Pick<Listing, "creator" | "requested">,
    id = this.newID(type),
    lease?: SaveLease,
  ): LiveRoom {
    const definition = this.definitionOf(type);
    if (this.full) throw new SyncError("server-full", "This process takes no more rooms");
    const room = new LiveRoom(id, definition, metadata, unlisted, origin, this);
    if (definition.saved)
      room.saving = new RoomSave(
        definition.saved,
        lease ?? (async () => (await this.saved?.take(id, true)) as SaveLease),
      );
    this.rooms.set(room.id, room);
    room.ready = this.make(room, definition);
    // Whoever asked for it may have stopped waiting.
    room.ready.catch(() => {});
    room.changed();
    return room;
  }

  /** One that the game itself makes, which counts against nobody. */
  createForGame(type: string, metadata: RoomFilter, unlisted: boolean): LiveRoom {
    const fresh = this.newID(type);
    const id = development.keeper && !isSavedID(fresh) ? development.keeper.idFor(type, fresh) : fresh;
    return this.create(type, metadata, unlisted, { creator: "", requested: false }, id);
  }

  /**
   * Resolves with a saved room of this process, with the URL of the one that has it, or with nothing if there is none. With
   * `making`, there will be. Those who ask for one room at once share the outcome.
   */
  wake(id: string, making?: Making): Promise<LiveRoom | string | undefined> {
    const running = this.rooms.get(id);
    if (running) return Promise.resolve(running);
    // One who asked by ID alone may be finding that there is none.
    const shared = this.waking.get(id)?.then((room) => room ?? (making && this.wake(id, making)));
    if (shared) return shared;
    const waking = this.wakeNow(id, making).finally(() => this.waking.delete(id));
    this.waking.set(id, waking);
    return waking;
  }

  update(room: LiveRoom): void {
    const { listing } = room;
    if (isOpen(listing)) this.open.add(room);
    else this.open.delete(room);
    this.directory.put(room.id, listing);
    this.quota.note(listing);
  }

  remove(room: LiveRoom): void {
    this.rooms.delete(room.id);
    this.open.delete(room);
    this.directory.put(room.id, null);
    this.quota.release(room.id);
    if (this.rooms.size === 0) this.emptied?.();
  }

  private newID(type: string): string {
    return this.definitionOf(type).saved ? savedID(type) : this.id + randomName(10);
  }

  private async wakeNow(id: string, making: Making | undefined): Promise<LiveRoom | string | undefined> {
    await this.stopping.get(id);
    const lease = await this.saved?.take(id, !!making);
    if (!(lease instanceof SaveLease)) return lease;
    try {
      const stored = recordOf(lease.entry);
      if (!stored && !making) throw new SyncError("room-gone", "There is no such room, or it has ended");
      if (!stored && making?.creator) await this.quota.claim(making, id, true);
      const { type, key } = stored ?? (making as Making);
      const { metadata = {}, unlisted = true, locked = false, requested = true } = stored ?? {};
      const creator = (stored ? lease.entry.creator : making?.creator) ?? "";
      checkOption(!!this.definitionOf(type).saved, `Rooms of type "${type}" are no longer saved`);
      return Object.assign(this.create(type, metadata, unlisted, { creator, requested }, id, lease), { key, locked });
    } catch (error) {
      this.quota.release(id);
      await lease.release();
      throw error;
    }
  }

  /** After each wait, another request may have made a room that will do. */
  private async holdInNew(request: SeatRequest): Promise<Held | undefined> {
    const { type, filter, unlisted, creator, want } = request;
    const early = this.choose(request);
    if (early || this.full) return hold(early, request);
    const id = this.newID(type);
    await this.quota.claim(request, id, isSavedID(id));
    const late = this.choose(request);
    if (!late && !this.full) {
      return hold(this.create(type, filter, unlisted, { creator, requested: want === "new" }, id), request);
    }
    this.quota.release(id);
    return hold(late, request);
  }

  private choose({ type, filter, want, identity }: SeatRequest): LiveRoom | undefined {
    if (typeof want === "object") {
      const room = this.rooms.get(want.seatIn);
      return room?.seated(identity) ? room : undefined;
    }
    const { filters, admit } = this.definitionOf(type);
    checkOption(!admit, `Rooms of type "${type}" are asked for by key`);
    const stray = Object.keys(filter).find((key) => !filters.includes(key));
    checkOption(stray === undefined, `Rooms of type "${type}" have no filter ${JSON.stringify(stray)}`);
    // Asked through two processes at once, neither of which has seen the other's answer.
    const own = want === "new" ? undefined : this.rooms.get(this.seats.findHere(type, identity) ?? "");
    if (own?.seated(identity)) return own;
    // The fullest first, so that games start.
    let best: LiveRoom | undefined;
    for (const room of want === "new" || this.draining ? [] : this.open) {
      if (room.players > (best?.players ?? -1) && matches(room, type, filter)) best = room;
    }
    return best;
  }

  definitionOf(type: string): RoomType {
    const definition = this.types.get(type);
    if (!definition) throw new SyncError("unknown-room-type", `There is no room type ${JSON.stringify(type)}`);
    return definition;
  }

  /** Whether the promise was fulfilled in time. */
  private within(ms: number, promise: Promise<unknown>): Promise<boolean> {
    return new Promise((resolve, reject) => {
      const cancel = this.membership.clock.after(ms, () => resolve(false));
      promise.then(() => resolve(true), reject).finally(cancel);
    });
  }

  private async make(room: LiveRoom, { type, make }: RoomType): Promise<void> {
    let isAway = false;
    try {
      const { loginMs } = this.limits;
      // Never from inside `create`, whose caller has yet to take a seat.
      const making = Promise.resolve(room).then(make);
      if (!(await this.within(loginMs, making))) {
        making.then((late) => late.stop()).catch(() => {});
        throw new SyncError("timeout", `It took over ${loginMs} ms (limits.loginMs)`);
      }
      const world = await making;
      checkOption(world instanceof World, `The function given to define("${type}") must return a World`);
      if (!room.closed) await room.prepare(world);
      if (!room.closed) return room.adopt(world);
      world.stop();
    } catch (cause) {
      room.close();
      if (cause instanceof Refusal) throw cause;
      const isOwn =
        cause instanceof SyncError && ["needs-migration", "bad-save", "storage-unavailable"].includes(cause.code);
      this.reportOf(room, isOwn ? cause : callbackFailed(`Making a room of type "${type}"`, cause));
      isAway = isOwn;
    }
    // It is still there, and its players should go on trying.
    if (isAway || room.saving?.wakes) throw new SyncError("storage-unavailable", NOT_LOADED);
    throw new SyncError("room-gone", "The room could not be made");
  }
}
