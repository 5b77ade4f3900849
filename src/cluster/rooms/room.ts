import { checkOption, guard, SyncError } from "../../errors.js";
import type { Login, RoomFilter } from "../../protocol/handshake.js";
import type { Peer } from "../../server/peer.js";
import type { Handshake } from "../../server/peers/handshake.js";
import type { Admission } from "../../server/peers/login.js";
import type { World } from "../../server/world.js";
import type { Save } from "../../storage/saver.js";
import { Timer } from "../../util/clock.js";
import { randomToken } from "../../util/token.js";
import { development } from "./development.js";
import type { Listing, RoomInfo } from "./directory.js";
import type { LocalRooms, RoomType } from "./local-rooms.js";
import type { Ending, RoomRecord, RoomSave } from "./room-save.js";

/** One world with a number of seats. */
export interface Room extends Readonly<RoomInfo> {
  /** Only those who know its ID can join. */
  readonly unlisted: boolean;
  /** For a type with `admit`: the key that it was asked for by. */
  readonly key: string | undefined;
  /** Set once the function that makes it has returned. */
  readonly world: World;
  /** For a saved type, from its `create` or `load` event on. */
  readonly save: Save | undefined;
  /** A locked room takes back those who have a seat, and nobody else. */
  lock(): void;
  unlock(): void;
  /** Changes what lobbies show and filters match. It starts as the filter of the request that made the room. */
  setMetadata(metadata: RoomFilter): void;
  /** Runs when the room has ended, for whatever reason, or at once if it has already. */
  onClose(listener: () => unknown): void;
  /** Ends it. Its clients get the code `room-gone` and this reason. A saved room is stored, and a join wakes it. */
  close(reason?: string): void;
  /** Ends it, and deletes its save. */
  delete(reason?: string): Promise<void>;
}

type Identity = Admission["identity"];

/** A seat that is kept for someone who has not joined yet. */
interface Reservation {
  identity: Identity;
  expiry: Timer;
}

export function checkMetadata(metadata: RoomFilter): void {
  const isPlain = (value: unknown): boolean => ["string", "boolean"].includes(typeof value) || Number.isFinite(value);
  checkOption(
    typeof metadata === "object" && !!metadata && Object.values(metadata).every(isPlain),
    "A room's metadata holds strings, finite numbers and booleans",
  );
}

/** The inside of a `Room`. Seats are counted here and nowhere else, with no wait between the check and the taking. */
export class LiveRoom implements Room {
  world!: World;
  locked = false;
  closed = false;
  key: string | undefined;
  saving: RoomSave | undefined;
  /** Settles when it has ended, and been stored. */
  ended: Promise<void> | undefined;
  /** Settles when its world has been made. */
  ready!: Promise<void>;
  private readonly reservations = new Map<string, Reservation>();
  /** Logins and resumes that wait for the world's next tick. */
  private readonly arriving = new Set<Handshake>();
  private readonly connected = new Set<Peer>();
  private readonly closeListeners: (() => unknown)[] = [];
  private deleted = false;
  /** Its world, also if the room has ended while that was being loaded. */
  private prepared: World | undefined;
  private readonly emptiness: Timer;

  constructor(
    readonly id: string,
    private readonly definition: RoomType,
    public metadata: RoomFilter,
    readonly unlisted: boolean,
    private readonly origin: Pick<Listing, "creator" | "requested">,
    private readonly localRooms: LocalRooms,
  ) {
    this.emptiness = new Timer(localRooms.membership.clock, () =>
      this.saving && localRooms.draining ? this.move() : this.close("The room was empty"),
    );
  }

  get type(): string {
    return this.definition.type;
  }

  get save(): Save | undefined {
    return this.saving?.saver;
  }

  get record(): [RoomRecord, creator: string] {
    const { type, key, metadata, unlisted, locked, origin } = this;
    return [{ type, key, metadata, unlisted, locked, requested: origin.requested }, origin.creator];
  }

  get seats(): number {
    return this.definition.seats;
  }

  get players(): number {
    return (this.world?.peers.size ?? 0) + this.reservations.size;
  }

  get listing(): Listing {
    const { id, type, seats, players, metadata, unlisted } = this;
    // Until its peers have been loaded, nobody knows how many seats are free.
    const locked = this.locked || (!this.world && !!this.saving?.wakes);
    const presence = this.connected.size > 0 ? "playing" : this.reservations.size > 0 ? "expected" : "nobody";
    return { id, type, seats, players, locked, metadata, unlisted, presence, ...this.origin };
  }

  lock(): void {
    this.locked = true;
    this.changed();
  }

  unlock(): void {
    this.locked = false;
    this.changed();
  }

  setMetadata(metadata: RoomFilter): void {
    checkMetadata(metadata);
    this.metadata = { ...this.metadata, ...metadata };
    this.changed();
  }

  onClose(listener: () => unknown): void {
    if (this.closed) guard(this.report, "A listener of onClose", listener);
    else this.closeListeners.push(listener);
  }

  close(reason = "The room has ended"): void {
    this.end(new SyncError("room-gone", reason));
  }

  async delete(reason = "The room has been deleted"): Promise<void> {
    checkOption(
      !this.closed || !this.saving || this.deleted,
      "This room has been stored and freed here, so it cannot be deleted: wake it first",
    );
    this.deleted = true;
    this.end(new SyncError("room-gone", reason), "delete");
    await this.ended;
  }

  end(reason: SyncError, ending: Ending = "store"): void {
    if (this.closed) return;
    this.closed = true;
    this.emptiness.stop();
    for (const token of this.reservations.keys()) this.release(token);
    // A redirect would lead them to a lease that is still held here.
    for (const handshake of this.arriving) handshake.refuse({ code: reason.code, message: reason.message });
    this.ended = this.saving
      ? this.endSaved(this.saving, reason, ending)
      : Promise.resolve(this.world?.host.stop(reason));
    const stopping = this.ended.catch(this.report);
    this.localRooms.stopping.set(this.id, stopping);
    void stopping.then(() => this.localRooms.stopping.delete(this.id));
    this.localRooms.remove(this);
    for (const listener of this.closeListeners) guard(this.report, "A listener of onClose", listener);
  }

  /** Has the world that the game has made for it created or loaded. */
  async prepare(world: World): Promise<void> {
    world.admissions.serveRoom(this.id, this.seats, this.localRooms.limits);
    world.reportUnheard(this.report);
    const taken = (): void =>
      this.end(new SyncError("server-closed", "The room has moved to another server"), "keep-players");
    if (this.saving) await this.saving.open(world, () => this.record, taken);
    else if (development.keeper) development.keeper.begin(this, world);
    else world.savedParts.beginning.create();
    this.prepared = world;
  }

  /** Takes over the world that the game has made for it. */
  adopt(world: World): void {
    this.world = world;
    this.localRooms.peers += world.peers.size;
    for (const { session } of world.peers) this.noteSeat(session.identity);
    world.on("join", (peer) => {
      this.localRooms.peers++;
      this.noteSeat(peer.session.identity);
      this.noteLink(peer);
    });
    world.on("drop", (peer) => this.noteLink(peer));
    world.on("resume", (peer) => this.noteLink(peer));
    world.on("leave", (peer) => {
      this.localRooms.peers--;
      this.noteSeat(peer.session.identity);
      this.noteLink(peer);
    });
    this.localRooms.made?.(this);
    this.changed();
  }

  /** Whether a player has a seat here already, taken or kept. */
  seated(identity: Identity): boolean {
    return identity !== undefined && (!!this.world?.admissions.has(identity) || !!this.reservationOf(identity));
  }

  /** Keeps a seat, and returns the token that claims it. One that a player has already needs none. */
  reserve(identity: Identity, token?: string): string | undefined {
    if (this.closed) throw new SyncError("room-gone", "The room has ended");
    const claimed = token !== undefined && this.reservations.get(token);
    if (claimed && claimed.identity === identity) return token;
    if (this.seated(identity)) return this.reservationOf(identity);
    if (this.locked) throw new SyncError("room-locked", "The room is locked");
    if (this.players >= this.seats) throw new SyncError("room-full", `All ${this.seats} seats of the room are taken`);
    const fresh = randomToken();
    const expiry = new Timer(this.localRooms.membership.clock, () => this.release(fresh));
    expiry.start(this.localRooms.limits.loginMs);
    this.reservations.set(fresh, { identity, expiry });
    this.noteSeat(identity);
    this.changed();
    return fresh;
  }

  /** Hands a client to the world. A reservation is used once: it passes to this handshake, and ends with it. */
  seat(handshake: Handshake, login: Login, admission: Admission, token: string | undefined): void {
    const reservation = token === undefined ? undefined : this.reservations.get(token);
    let held: string | undefined;
    if (token !== undefined && reservation) {
      held = randomToken();
      this.reservations.delete(token);
      this.reservations.set(held, reservation);
      reservation.expiry.stop();
    }
    this.expect(handshake, held);
    this.world.admissions.admit(handshake, login, admission);
  }

  /** Hands the world a client whose token it knows. If it has forgotten that by its next tick, `otherwise` runs. */
  resume(handshake: Handshake, login: Login, otherwise: () => void): void {
    this.expect(handshake, undefined);
    this.world.admissions.resume(handshake, login, otherwise);
  }

  release(token = ""): void {
    const reservation = this.reservations.get(token);
    if (!reservation) return;
    reservation.expiry.stop();
    this.reservations.delete(token);
    this.noteSeat(reservation.identity);
    this.changed();
  }

  /** An empty room does not tick, unless its type asks for that, and ends after a while. */
  changed(): void {
    if (this.closed) return;
    const { emptyMs, tickWhenEmpty } = this.definition;
    const empty = this.players === 0 && this.arriving.size === 0;
    if (this.saving && !this.world) this.emptiness.stop();
    else if (this.localRooms.draining && (empty || this.saving)) this.emptiness.start(0);
    else if (!empty) this.emptiness.stop();
    else if (!this.emptiness.running && emptyMs < Infinity) this.emptiness.start(emptyMs);
    if (empty && !tickWhenEmpty) this.world?.stop();
    else this.world?.start();
    this.localRooms.update(this);
  }

  /** Sends its players straight to a process that will wake it. */
  private move(): void {
    const url = this.localRooms.saved?.chooseSite(this.type, true);
    const reason = new SyncError("server-closed", "The room is moving to another server");
    this.end(Object.assign(reason, url && { redirect: { url, room: { id: this.id } } }), "keep-players");
  }

  private async endSaved(saving: RoomSave, reason: SyncError, ending: Ending): Promise<void> {
    this.world?.stop();
    if (!this.world) await this.ready.catch(() => {});
    try {
      await saving.end(this.prepared, reason, ending);
    } finally {
      // Those who are kept in the save never leave.
      for (const { session } of this.world?.peers ?? []) {
        this.localRooms.peers--;
        this.localRooms.seats.note(this.type, session.identity, this.id, false);
      }
    }
  }

  /** Keeps the world ticking until the handshake is over, though everyone else may leave. */
  private expect(handshake: Handshake, token: string | undefined): void {
    this.arriving.add(handshake);
    handshake.onFinish(() => {
      this.arriving.delete(handshake);
      this.release(token);
      this.changed();
    });
    this.changed();
  }

  private noteLink(peer: Peer): void {
    if (peer.connected) this.connected.add(peer);
    else this.connected.delete(peer);
    this.changed();
  }

  private noteSeat(identity: Identity): void {
    this.localRooms.seats.note(this.type, identity, this.id, this.seated(identity));
  }

  private reservationOf(identity: Identity): string | undefined {
    for (const [token, reservation] of this.reservations) if (reservation.identity === identity) return token;
    return undefined;
  }

  private readonly report = (error: SyncError): void => this.localRooms.reportOf(this, error);
}
