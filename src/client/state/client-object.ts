import type { Holder } from "../../codec/holders.js";
import { Ref, type Snapshot } from "../../codec/snapshot.js";
import { SyncError } from "../../errors.js";
import type { Binding } from "../../schema/binding.js";
import { type Direction, toClient, toServer } from "../../schema/direction.js";
import type { Effect } from "../../schema/effects.js";
import type { Procedure } from "../../schema/procedures.js";
import type { Schema } from "../../schema/schema.js";
import type { OwnerID, Synchronisable } from "../../schema/synchronisable.js";
import type { Replica } from "./replica.js";
import type { ClientTable } from "./table.js";

const NOT_MADE = {} as Synchronisable;

/** Something that wants to know when a frame has changed an object. */
export interface Observer {
  check(): void;
  /** Whether it is the library's own, and stays while the object is out of the game's sight. */
  readonly lasts?: boolean;
  /** This client's own write to it has just been found, which `check` hears of only with the next frame. */
  written?(): void;
  /** The object is going. */
  end?(): void;
}

/** A field whose value this side decides for now, so that the server's is not applied to it. */
export interface LocalField {
  readonly value: Snapshot;
  /** Told of a value of the game's that has been replaced in it. */
  readonly onReplace: (value: object) => void;
}

/** One object on a client: the game's instance, and its row of the server's values. */
export class ClientObject implements Binding {
  readonly row: number;
  /** It is made when the frame that brings the object is applied. */
  instance = NOT_MADE;
  ownerID: OwnerID = null;
  objectMode: Direction = toClient;
  /** 0 for none. This client need not have the parent. */
  parentID = 0;
  /** From its making until it leaves, or `create()` refuses it. A refused object is still decoded, as records build on each other. */
  alive = false;
  /** Whether `create()` has accepted it and `destroy()` is still owed. */
  created = false;
  /** How many rosters list it. It is on two for a moment when it moves between them. */
  rosters = 0;
  /** By field index. */
  local: (LocalField | undefined)[] | null = null;
  /** By field index: what this client's optimistic calls make of the server's value. */
  expected: ({ readonly value: Snapshot } | undefined)[] | null = null;
  /** Whether its owner and mode are what a claim will make them, and not yet the server's word. */
  claimed = false;
  /** Whether the whole instance runs ahead of the server, and so is meant to differ from its row. */
  ahead = false;
  /** By field index: this object's own initial value of a field that it does not receive. */
  initials: Snapshot[] | null = null;
  holders: Holder[] | null = null;
  observers: Set<Observer> | null = null;
  /** The tick of the last frame in which it jumped. */
  teleportedAt = -1;
  /** In a frame whose changes to it cover several sends: the tick at which they began. Otherwise −1. */
  changingSince = -1;
  /** Whether its observers are due to be told. */
  changed = false;

  constructor(
    /** Negative for a predicted spawn that the server has yet to confirm. */
    public id: number,
    readonly table: ClientTable,
    readonly replica: Replica,
  ) {
    this.row = table.add(this);
  }

  /** Whether the server can be asked about it. */
  get isSpawned(): boolean {
    return this.alive && this.id > 0;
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

  /** Whether a field's value is this client's to decide, so that there is no server's value to go back to. */
  isLocal(index: number): boolean {
    return !!(this.local?.[index] || this.table.unpaired?.[index]);
  }

  /** Call it when it gains an observer or a local field, or leaves: its changes then take more than assigning. */
  leaveFastPath(): void {
    this.table.plain[this.row] = null;
  }

  call(procedure: Procedure, values: unknown[], effect?: Effect): unknown {
    return this.replica.sendCall(this, procedure, values, effect?.input ?? 0);
  }

  setObjectMode(): void {
    throw new SyncError("wrong-side", `Only the server can set the mode of a ${this.schema.name}`);
  }
}
