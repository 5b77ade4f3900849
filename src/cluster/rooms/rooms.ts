import { checkKeys, checkOption, guard, SyncError } from "../../errors.js";
import type { RoomFilter } from "../../protocol/handshake.js";
import type { Host } from "../../server/host.js";
import { settleLimits } from "../../server/options.js";
import type { LoginOptions } from "../../server/peers/login.js";
import { Problems } from "../../server/problems.js";
import type { World } from "../../server/world.js";
import { checkStorage, type SaveStorage } from "../../storage/backends/storage.js";
import { checkSaveOptions, SAVE_OPTIONS } from "../../storage/persist.js";
import type { Limits } from "../../transport/limits.js";
import type { Link } from "../../transport/link.js";
import { type Clock, systemClock } from "../../util/clock.js";
import { Events } from "../../util/events.js";
import { DEFAULT_LEASE_MS, type Membership } from "../store/lease.js";
import { ProcessRpc } from "../store/process-rpc.js";
import { memoryStore, type Store } from "../store/store.js";
import { matches, type RoomInfo } from "./directory.js";
import { LocalRooms } from "./local-rooms.js";
import { LoginRouter, MAX_TEXT } from "./login-router.js";
import { Matchmaker } from "./matchmaker.js";
import { checkMetadata, type Room } from "./room.js";
import type { SavedRoomOptions } from "./room-save.js";
import { savedID } from "./saved-rooms.js";

export interface RoomsOptions<Auth = unknown> extends LoginOptions<Auth> {
  /** Default: one in memory, for this process alone. */
  store?: Store;
  /** Where the rooms of saved types are kept. Every process of a cluster needs the same. */
  storage?: SaveStorage;
  /** Where other processes send clients for this one's rooms. Default: the `url` of its first server. */
  publicUrl?: string;
  /** How many rooms one player may have made at a time. Default 4. */
  roomsPerPlayer?: number;
  /** How many rooms this process takes. Default 10,000. */
  maxRooms?: number;
  /** A process that dies is gone from the directory within this long. Default 6,000. */
  leaseMs?: number;
  /** For logins and for the process as a whole. Each room's world has limits of its own. */
  limits?: Partial<Limits>;
  clock?: Clock;
}

export interface RoomOptions<Auth = unknown> {
  /** Default: no limit. */
  seats?: number;
  /** How long it lasts with nobody in it. Default 60,000. */
  emptyMs?: number;
  /** The keys of its metadata that clients may filter by, and so set when their request makes a room. */
  filters?: string[];
  /** By default an empty room's world stands still. */
  tickWhenEmpty?: boolean;
  /** Has its rooms outlive their process, in the `storage` of `Rooms`. */
  saved?: SavedRoomOptions;
  /** Has a saved type's rooms be asked for by key, and says who may make, wake or join the room of one. */
  admit?(auth: Auth, key: string): boolean | Promise<boolean>;
}

export interface RoomQuery {
  type?: string;
  filter?: RoomFilter;
}

interface RoomsEvents {
  /** From the cluster, or from a room whose world has no listener of its own. */
  error(error: SyncError, room?: Room): unknown;
}

/** Many worlds behind one port, in one process or across many. Pass it to `serve`. */
export class Rooms<Auth = unknown> {
  /** @internal */
  readonly localRooms: LocalRooms;
  /** @internal A copy, which a service may complete. */
  readonly options: RoomsOptions;
  /** @internal */
  readonly events = new Events<RoomsEvents>(["error"]);
  private readonly watchers = new Set<(evenIfSame?: boolean) => void>();
  private readonly rpc: ProcessRpc;
  private readonly router: LoginRouter;
  private started: Promise<void> | undefined;
  private drained: Promise<void> | undefined;

  constructor(options: RoomsOptions<Auth> = {}) {
    const known = "authenticate identify guests store storage publicUrl roomsPerPlayer maxRooms leaseMs limits clock";
    checkKeys("new Rooms", options, known.split(" "));
    const {
      clock = systemClock,
      roomsPerPlayer = 4,
      maxRooms = 10_000,
      leaseMs = DEFAULT_LEASE_MS,
      publicUrl,
    } = options;
    checkOption(
      !options.identify || !!options.authenticate,
      "identify needs authenticate, or anyone could take any seat",
    );
    checkOption(
      options.store === undefined || typeof options.store?.subscribe === "function",
      "store is memoryStore() or redisStore(url)",
    );
    checkOption(
      roomsPerPlayer >= 0 && maxRooms >= 0 && leaseMs > 0,
      "roomsPerPlayer, maxRooms and leaseMs are numbers",
    );
    checkOption(
      publicUrl === undefined || (URL.canParse(publicUrl) && publicUrl.includes("://")),
      "publicUrl must be a URL, such as wss://a.example.com",
    );
    if (options.storage !== undefined) checkStorage(options.storage);
    this.options = { ...options } as RoomsOptions;
    const { report } = this.events;
    const membership: Membership = { store: options.store ?? memoryStore({ clock }), clock, leaseMs, report };
    this.localRooms = new LocalRooms({
      membership,
      limits: settleLimits(options.limits),
      storage: options.storage,
      maxRooms,
      roomsPerPlayer,
      changed: () => {
        for (const watcher of this.watchers) watcher();
      },
      reportOf: (room, error) => report(error, room),
    });
    this.rpc = new ProcessRpc(membership, this.localRooms.id);
    const matchmaker = new Matchmaker(this.localRooms, this.rpc);
    this.router = new LoginRouter(this.localRooms, matchmaker, this.options, new Problems(report));
  }

  /** The rooms of this process. */
  get local(): Iterable<Room> {
    return this.localRooms.rooms.values();
  }

  /** @internal */
  get host(): Host {
    return {
      limits: this.localRooms.limits,
      // Each room ticks at a time of its own, so there is no tick to wait for.
      tickMs: 0,
      report: this.events.report,
      start: (server) => this.join(server),
      close: async (reason, links) => {
        for (const handshake of this.router.handshakes) if (links.has(handshake.line.link)) handshake.refuse(reason);
        await Promise.all(Array.from(this.localRooms.rooms.values(), (room) => room.world?.host.close(reason, links)));
      },
      stop: (reason) => this.end(reason),
    };
  }

  on(name: "error", listener: RoomsEvents["error"]): () => void {
    return this.events.on(name, listener);
  }

  /** Says how to make the rooms of a type. `make` may be async, and may throw a `Refusal`. */
  define(type: string, options: RoomOptions<Auth>, make: (room: Room) => World | Promise<World>): void {
    checkKeys("define", options, ["seats", "emptyMs", "filters", "tickWhenEmpty", "saved", "admit"]);
    const { seats = this.localRooms.limits.peers, emptyMs = 60_000, filters = [], tickWhenEmpty = false } = options;
    checkOption(typeof type === "string" && type.length <= MAX_TEXT, `A room type has at most ${MAX_TEXT} characters`);
    checkOption(!this.localRooms.types.has(type), `The room type "${type}" is defined already`);
    checkOption(
      seats >= 1 && Math.floor(seats) === seats && emptyMs >= 0 && Array.isArray(filters),
      "seats is a whole number from 1, emptyMs at least 0, and filters a list",
    );
    checkOption(typeof make === "function", "define takes the function that makes a room's World");
    const { saved, admit } = options as RoomOptions;
    checkOption(
      admit === undefined || (typeof admit === "function" && !!saved),
      "admit is a function, for a type that is saved",
    );
    if (saved !== undefined) {
      checkKeys("saved", saved, ["keepMs", ...SAVE_OPTIONS]);
      checkOption(!!this.localRooms.saved, "Saved rooms need a storage: pass one to new Rooms");
      checkOption(
        typeof saved.keepMs === "number" && saved.keepMs >= 60_000,
        "saved needs a keepMs: how long a room that nobody joins is kept. It is at least 60,000, and may be Infinity",
      );
      checkSaveOptions(saved);
    }
    this.localRooms.types.set(type, {
      type,
      seats: Math.min(seats, 2 ** 31),
      emptyMs,
      filters,
      tickWhenEmpty,
      saved,
      admit,
      make,
    });
    void this.started?.then(
      () => this.localRooms.directory.updateSite(),
      () => {},
    );
  }

  /** Makes a room in this process, with nobody in it. With a `key`, it makes or wakes that one. */
  async create(
    type: string,
    { metadata = {}, unlisted = false, key }: { metadata?: RoomFilter; unlisted?: boolean; key?: string } = {},
  ): Promise<Room> {
    const { localRooms } = this;
    checkMetadata(metadata);
    checkOption(
      !!localRooms.definitionOf(type).admit === (typeof key === "string"),
      "A room has a key if, and only if, its type has admit",
    );
    const room =
      key === undefined
        ? localRooms.createForGame(type, { ...metadata }, unlisted)
        : await localRooms.wake(savedID(type, key), { type, key, creator: "", identified: false });
    if (typeof room !== "object")
      throw new SyncError("save-in-use", `That room is running in another process, at ${room}`);
    await room.ready;
    if (key !== undefined) room.setMetadata(metadata);
    return room;
  }

  /** A room of this process. */
  get(id: string): Room | undefined {
    return this.localRooms.rooms.get(id);
  }

  /** The listed rooms of the whole cluster, as this process last heard of them. */
  list({ type, filter }: RoomQuery = {}): RoomInfo[] {
    const { directory } = this.localRooms;
    return directory
      .liveSites()
      .flatMap(([site]) => [...directory.roomsOf(site)])
      .filter((room) => !room.unlisted && matches(room, type, filter))
      .map(({ id, type, seats, players, locked, metadata }) => ({
        id,
        type,
        seats,
        players,
        locked,
        metadata: { ...metadata },
      }));
  }

  /** Calls `listener` with that list now, and whenever it changes. Returns the function that stops it. */
  watch(query: RoomQuery, listener: (rooms: RoomInfo[]) => unknown): () => void {
    let last: string | undefined;
    const watcher = (evenIfSame = false): void => {
      const rooms = this.list(query);
      const text = JSON.stringify(rooms);
      if (text === last && !evenIfSame) return;
      last = text;
      guard(this.events.report, "A watcher of the room list", () => listener(rooms));
    };
    this.watchers.add(watcher);
    watcher();
    return () => this.watchers.delete(watcher);
  }

  /** @internal */
  repeatWatchers(): void {
    for (const watcher of this.watchers) watcher(true);
  }

  /** Takes no new rooms, and no more players by matchmaking, and moves saved rooms to other processes. Resolves when the last room of this process has ended. */
  drain(): Promise<void> {
    const { localRooms } = this;
    this.drained ??= new Promise<void>((resolve) => {
      localRooms.draining = true;
      localRooms.emptied = resolve;
      if (this.started) void localRooms.directory.updateSite();
      if (localRooms.rooms.size === 0) resolve();
      for (const room of localRooms.rooms.values()) room.changed();
    }).then(async () => void (await Promise.all(localRooms.stopping.values())));
    return this.drained;
  }

  /** Takes a client's link through login and matchmaking. `serve` calls this for each socket. */
  accept(link: Link): void {
    this.router.accept(link);
  }

  /** Joins the cluster. `serve` calls this. It rejects if the store cannot be reached. */
  start(url = ""): Promise<void> {
    return this.join({ url });
  }

  /** Ends every room of this process, and leaves the cluster for good. Closing its last server does this. */
  stop(): Promise<void> {
    return this.end(new SyncError("server-closed", "The server is shutting down"));
  }

  private join(server: { readonly url: string }): Promise<void> {
    const { localRooms, rpc } = this;
    this.started ??= (async () => {
      localRooms.url = () => this.options.publicUrl ?? server.url;
      await localRooms.saved?.start();
      await rpc.start();
      await localRooms.seats.start();
      await localRooms.absences.start();
      await localRooms.directory.start();
    })();
    return this.started;
  }

  private async end(reason: SyncError): Promise<void> {
    const { localRooms } = this;
    localRooms.draining = true;
    this.router.close(reason);
    for (const room of localRooms.rooms.values()) room.end(reason, "keep-players");
    localRooms.saved?.stop();
    this.rpc.stop();
    localRooms.seats.stop();
    localRooms.absences.stop();
    await Promise.all([localRooms.directory.stop(), ...localRooms.stopping.values()]);
  }
}
