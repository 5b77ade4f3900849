import type { Holder } from "../../codec/holders.js";
import { Ref, type Snapshot } from "../../codec/snapshot.js";
import { SyncError } from "../../errors.js";
import { type Direction, toClient, toServer } from "../../schema/direction.js";
import type { Effect } from "../../schema/effects.js";
import type { Procedure } from "../../schema/procedures.js";
import type { Schema } from "../../schema/schema.js";
import type { Binding, OwnerID, Synchronisable } from "../../schema/synchronisable.js";
import type { Grant } from "../ownership/grant.js";
import type { Replica } from "./replica.js";
import type { ClientTable } from "./table.js";

/** Something that wants to know when a frame has changed an object. */
export interface Observer {
  check(): void;
  /** The object is going. */
  end?(): void;
}

/** One object on a client: the game's instance, and its row of the server's values. */
export class ClientObject implements Binding {
  readonly row: number;
  ownerID: OwnerID = null;
  objectMode: Direction = toClient;
  /** False once it has left, or if `create()` refused it. A refused object is still decoded, as records build on each other. */
  alive = true;
  /** Whether `create()` has accepted it and `destroy()` is still owed. */
  created = false;
  /** How many rosters list it. It is on two for a moment when it moves between them. */
  rosters = 0;
  /** Whether new numbers can go straight into the instance, with nothing else to do. */
  simple = false;
  /** By field index: the fields that this client may write. */
  grants: (Grant | undefined)[] | null = null;
  /** By field index: the IDs that the field refers to. */
  targets: (number[] | undefined)[] | null = null;
  /** By field index: this object's own initial value of a field that it does not receive. */
  initials: Snapshot[] | null = null;
  holders: Holder[] | null = null;
  observers: Set<Observer> | null = null;
  /** The tick of the last frame in which it jumped, and whether `Motion` is running it ahead of the server. */
  teleportedAt = -1;
  predicted = false;
  /** In a frame whose changes to it cover several sends: the tick at which they began. Otherwise −1. */
  changingSince = -1;
  /** Whether `Motion` has yet to take it off the screen. */
  displayed = false;
  /** Whether its observers are due to be told. */
  changed = false;

  constructor(
    readonly id: number,
    readonly instance: Synchronisable,
    readonly table: ClientTable,
    readonly replica: Replica,
  ) {
    this.row = table.addRow();
  }

  get ref(): Ref {
    return new Ref(this.id, this.instance);
  }

  get schema(): Schema {
    return this.table.schema;
  }

  get classID(): number {
    return this.schema.classID;
  }

  get isOwner(): boolean {
    return this.ownerID === this.replica.peerID || this.ownerID === "everyone";
  }

  get calls(): Direction {
    return toServer;
  }

  call(procedure: Procedure, values: unknown[], effect?: Effect): unknown {
    return this.replica.call(this, procedure, values, effect?.input ?? 0);
  }

  setObjectMode(): void {
    throw new SyncError("wrong-side", `Only the server can set the mode of a ${this.schema.name}`);
  }
}
