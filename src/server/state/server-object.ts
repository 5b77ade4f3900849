import type { Holder } from "../../codec/holders.js";
import { Ref } from "../../codec/snapshot.js";
import type { Binding } from "../../schema/binding.js";
import { bidirectional, type Direction, toClient, toServer } from "../../schema/direction.js";
import type { Effect } from "../../schema/effects.js";
import type { Procedure } from "../../schema/procedures.js";
import type { Schema } from "../../schema/schema.js";
import type { Audience, Identity, OwnerID, SomePeer, SomeWorld, Synchronisable } from "../../schema/synchronisable.js";
import type { Table } from "./table.js";

export type Owner = SomePeer | "everyone" | null;

/** What an instance's own members reach through its binding. */
export interface ObjectHome {
  readonly world: SomeWorld;
  sendCall(object: ServerObject, procedure: Procedure, values: unknown[], effect?: Effect): unknown;
  setMode(object: ServerObject, mode: Direction): void;
}

/** One spawning of an instance. It outlives the despawn until every peer has been told. */
export class ServerObject implements Binding {
  private madeRef: Ref | null = null;
  /** Its place in the change log and in every feature's columns, and in its class's table. Both are reused, unlike its ID. */
  index = 0;
  row = 0;
  alive = true;
  holders: Holder[] | null = null;
  ownedBy: Owner = null;
  /** The player that it belongs to whether or not they are present. */
  identity: Identity | null = null;
  /** It stays after a despawn, for the last values. */
  parent: ServerObject | null = null;
  /** The peer whose leaving despawns it, if that peer still owns it then. */
  spawnedFor: SomePeer | null = null;
  chosenMode: Direction | null = null;
  audience: Audience = "everyone";
  asleep = false;
  /** Whether its row still holds the class's initial values. */
  uncaptured = true;
  /** Whether the next send has to look at it, whatever its values. */
  touched = false;
  /** The stamps of its last change of owner, mode or audience, of its last capture outside a scan, and of its last jump. */
  ownershipAt = 0;
  capturedAsideAt = 0;
  teleportedAt = 0;

  constructor(
    public id: number,
    readonly instance: Synchronisable,
    readonly table: Table,
    readonly home: ObjectHome,
  ) {}

  get ref(): Ref {
    this.madeRef ??= new Ref(this.id, this.instance);
    return this.madeRef;
  }

  get schema(): Schema {
    return this.table.schema;
  }

  get classID(): number {
    return this.schema.classID;
  }

  get world(): SomeWorld {
    return this.home.world;
  }

  get owner(): SomePeer | null {
    return this.ownedBy === "everyone" ? null : this.ownedBy;
  }

  get ownerID(): OwnerID {
    return this.ownedBy === "everyone" ? "everyone" : (this.ownedBy?.id ?? null);
  }

  /** The peer that gets it without a view, and whatever its budget. */
  get directOwner(): SomePeer | null {
    return this.identity === null ? this.owner : null;
  }

  get parentID(): number {
    return this.parent?.id ?? 0;
  }

  get objectMode(): Direction {
    return this.chosenMode ?? (this.ownedBy ? bidirectional : toClient);
  }

  /** Whether clients hold the values last captured. */
  get frozen(): boolean {
    return (this.objectMode & toClient) === 0;
  }

  /** Whether some client may write some field of it. */
  get takesWrites(): boolean {
    return !!this.ownedBy && (this.objectMode & toServer) !== 0 && this.schema.writable.length > 0;
  }

  renumber(id: number): void {
    this.id = id;
    this.madeRef = null;
  }

  isOwnedBy(peer: SomePeer): boolean {
    return this.ownedBy === peer || this.ownedBy === "everyone";
  }

  /** Whether some peer that sees it now may not have been allowed to at `tick`. */
  mayHaveBeenSecret(tick: number): boolean {
    const { parent } = this;
    if (this.audience !== "everyone" || this.ownershipAt > tick) return true;
    return !!parent && (parent.teleportedAt > tick || parent.mayHaveBeenSecret(tick));
  }

  get calls(): Direction {
    return toClient;
  }

  call(procedure: Procedure, values: unknown[], effect?: Effect): unknown {
    return this.home.sendCall(this, procedure, values, effect);
  }

  setObjectMode(mode: Direction): void {
    this.home.setMode(this, mode);
  }
}
