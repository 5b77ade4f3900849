import type { Holder } from "../../codec/holders.js";
import { Ref } from "../../codec/snapshot.js";
import { bidirectional, type Direction, toClient } from "../../schema/direction.js";
import type { Effect } from "../../schema/effects.js";
import type { Procedure } from "../../schema/procedures.js";
import type { Schema } from "../../schema/schema.js";
import type { Audience, Binding, OwnerID, Synchronisable } from "../../schema/synchronisable.js";
import type { Overrides } from "../ownership/overrides.js";
import type { Peer } from "../peer.js";
import type { World } from "../world.js";
import type { Objects } from "./objects.js";
import type { Table } from "./table.js";

export type Owner = Peer | "everyone" | null;

/** One spawning of an object. It outlives the despawn until every peer has been told. */
export class ServerObject implements Binding {
  private madeRef: Ref | null = null;
  /** Its place in the ledger, and in its class's table. Both are reused, unlike its ID. */
  index = 0;
  row = 0;
  alive = true;
  holders: Holder[] | null = null;
  ownedBy: Owner = null;
  /** The peer whose leaving despawns it, if that peer still owns it then. */
  spawnedFor: Peer | null = null;
  chosenMode: Direction | null = null;
  audience: Audience = "everyone";
  /** Whether every peer sees it, and always has. */
  common = false;
  asleep = false;
  /** Whether its row still holds the class's initial values. */
  uncaptured = true;
  /** Whether the next send has to look at it, whatever its values. */
  touched = false;
  /** The stamps of its last change of owner, mode or audience, and of its last capture outside a scan. */
  ownershipAt = 0;
  capturedAsideAt = 0;
  /** The stamp of its last call to clients. */
  calledAt = 0;
  teleportedAt = 0;
  overrides: Overrides | null = null;
  /** Once despawned: who could see it at that moment, and which of its fields. Null if everyone saw all of it. */
  witnesses: Map<Peer, boolean[]> | null = null;

  constructor(
    readonly id: number,
    readonly instance: Synchronisable,
    readonly table: Table,
    readonly objects: Objects,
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

  get world(): World {
    return this.objects.world;
  }

  get owner(): Peer | null {
    return this.ownedBy === "everyone" ? null : this.ownedBy;
  }

  get ownerID(): OwnerID {
    return this.ownedBy === "everyone" ? "everyone" : (this.ownedBy?.id ?? null);
  }

  get objectMode(): Direction {
    return this.chosenMode ?? (this.ownedBy ? bidirectional : toClient);
  }

  /** Whether clients hold the values last captured. */
  get frozen(): boolean {
    return (this.objectMode & toClient) === 0;
  }

  isOwnedBy(peer: Peer): boolean {
    return this.ownedBy === peer || this.ownedBy === "everyone";
  }

  get calls(): Direction {
    return toClient;
  }

  call(procedure: Procedure, values: unknown[], effect?: Effect): unknown {
    return this.world.engine.mail.call(this, procedure, values, effect);
  }

  setObjectMode(mode: Direction): void {
    this.objects.setMode(this, mode);
  }
}
