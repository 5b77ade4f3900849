import { SyncError } from "../errors.js";
import type { Login } from "../protocol/handshake.js";
import type { Audience } from "../schema/synchronisable.js";
import type { Peer } from "../server/peer.js";
import type { Admission } from "../server/peers/login.js";
import type { Keeper } from "../server/saving/keeper.js";
import type { SavedParts } from "../server/saving/parts.js";
import { rowsOf } from "../storage/backends/row-batch.js";
import { FORMAT, parseSave, type Stored } from "../storage/format/records.js";
import { ObjectRows } from "../storage/object-rows.js";
import { PeerRows } from "../storage/peer-rows.js";
import { savedClassOf } from "../storage/saved-class.js";
import { randomToken } from "../util/token.js";

/** A world as one run of a game's code leaves it to the next. */
export interface KeptWorld {
  stored: Stored;
  audiences: ReadonlyMap<string, Audience>;
  /** The IDs of the objects that the game's set-up has made, by which listener made each, its class and its count. */
  origins: ReadonlyMap<string, number>;
}

/** Keeps a world that has no save of its own through reloads. It does nothing until the world is closed. */
export class WorldKeeper implements Keeper {
  id = randomToken();
  readonly keepsCode = true;
  readonly paused = false;
  readonly away = false;
  readonly isBusy = false;
  readonly peers: PeerRows;
  /** The parts of the world, with no reports. */
  readonly quiet: SavedParts;
  readonly origins = new Map<string, number>();
  /** Set once the world has been closed. */
  kept: KeptWorld | undefined;

  constructor(readonly parts: SavedParts) {
    // What cannot be kept is no fault of a game that has never asked to be saved.
    this.quiet = { ...parts, problems: Object.assign(Object.create(parts.problems), { once() {}, report() {} }) };
    this.peers = new PeerRows(this.quiet);
    parts.saving.keeper = this;
    parts.admissions.admitGuests();
  }

  beforeSend(): void {}

  whenStored(settle: () => void): void {
    settle();
  }

  lacks(): boolean {
    return false;
  }

  async whenIdle(): Promise<void> {}

  abandon(): void {}

  findReturning(login: Login, admission: Admission): Peer | undefined {
    return this.peers.findReturning(login, admission);
  }

  async stop(cause: SyncError): Promise<void> {
    const { loop, peers, admissions } = this.parts;
    // The game has ended this room.
    if (cause.code === "room-gone") return admissions.close(cause);
    const reason = new SyncError("server-closed", "The server's code is being reloaded");
    loop.stop();
    this.kept ??= this.read();
    peers.keptFor = reason;
    await admissions.close(reason);
  }

  private read(): KeptWorld {
    const { objects, peers, time, saving, registry } = this.parts;
    for (const { audience } of objects.population.byID.values())
      if (typeof audience !== "string" && saving.nameOf(audience) === undefined)
        saving.audiences.set(randomToken(), audience);
    const types = Object.fromEntries(registry.schemas.map((schema) => [schema.name, savedClassOf(schema).types]));
    const stored = parseSave("", {
      head: JSON.stringify({ format: FORMAT, id: this.id, migration: 0, types }),
      progress: JSON.stringify({
        tick: time.tickNumber,
        lastObjectID: objects.lastID,
        lastPeerID: peers.lastID,
        closed: true,
      }),
      objects: new ObjectRows(this.quiet)
        .takeChanges()
        .objects.flatMap(rowsOf)
        .sort(([a], [b]) => a - b),
      peers: this.peers.takeChanges().peers,
    });
    // A save has only a hash of a guest's secret, by which matchmaking could not find their seat.
    const identities = new Map(Array.from(peers.members, ({ id, session }) => [id, session.identity]));
    for (const peer of stored.peers) peer.identity = identities.get(peer.id);
    return { stored, audiences: saving.audiences, origins: this.origins };
  }
}
