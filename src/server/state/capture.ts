import { type References, Unfit } from "../../codec/codec.js";
import type { Registry } from "../../schema/registry.js";
import { NOWHERE } from "../../schema/sample.js";
import type { Schema } from "../../schema/schema.js";
import { bindingOf, isSynchronisable } from "../../schema/synchronisable.js";
import type { Settings } from "../options.js";
import type { Problems } from "../problems.js";
import { ReckoningSender } from "../reckoning/sender.js";
import { ChangeLog } from "./change-log.js";
import { Comparer } from "./compare.js";
import { plainScan, type Scan, scanFor } from "./scan.js";
import type { ServerObject } from "./server-object.js";
import { ASLEEP, AWAKE, Table, UNWATCHED } from "./table.js";

const UNSPAWNED = new Unfit(
  "unspawned-reference",
  "refers to an object that was not spawned in this world, so it reads null",
);

/** Finds out what the game has changed, by comparing each object with the copy in its class's table. */
export class Capturer {
  readonly log = new ChangeLog();
  readonly references: References;
  readonly comparer: Comparer;
  private readonly tables: Table[];
  private readonly scans: Scan[];
  /** Not scanned, so their owners' fields are checked one by one. */
  private readonly frozenWithOwner = new Set<ServerObject>();
  /** A sleeper is compared in the sends whose `turn` is its row modulo `period`. */
  readonly period: number;
  turn = 0;
  /** Told when an object has been captured in the middle of a send. */
  refreshed: ((object: ServerObject) => void) | undefined;

  constructor(
    world: unknown,
    registry: Registry,
    { tickRate, ticksPerSend }: Settings,
    private readonly problems: Problems,
  ) {
    this.period = Math.max(1, Math.floor(tickRate / ticksPerSend));
    this.references = {
      refTo(value, capture) {
        const binding = bindingOf(value);
        if (binding && binding.world === world) return binding.ref;
        if (!isSynchronisable(value)) return undefined;
        capture.repair = UNSPAWNED;
        return NOWHERE;
      },
      hides: () => false,
    };
    this.comparer = new Comparer(this.references, problems);
    this.tables = registry.schemas.map((schema) => new Table(schema, this.log));
    for (const table of this.tables) {
      if (table.schema.fields.some((field) => field.reckoned)) table.reckoner = new ReckoningSender(table, tickRate);
    }
    this.scans = this.tables.map(scanFor);
  }

  tableOf(schema: Schema): Table {
    return this.tables[schema.classID - 1];
  }

  /** Has an object looked at in the next send, asleep or not. Call it too when its sleep, mode or owner has changed. */
  touch(object: ServerObject): void {
    this.log.touch(object);
    this.place(object, AWAKE);
  }

  /** Brings an object's copy up to date outside a scan. */
  captureNow(object: ServerObject): void {
    this.problems.deferringCallbacks(() => {
      if (!object.frozen || object.uncaptured) {
        object.table.reckoner?.forget(object.row);
        object.table.reckoner?.look(object.row, this.log.tick);
        const count = this.comparer.row(object.table, object.row);
        if (count > 0) object.table.commitAside(object.row, count);
        object.uncaptured = false;
      }
      object.overrides?.noticeChanges();
    });
  }

  /** Call it during a send, before showing a peer something new, so that no stale secret goes out. */
  refresh(object: ServerObject): void {
    // A velocity would give away where a hidden object was, as a delta would.
    const secret =
      object.audience !== "everyone" || object.ownershipAt > this.log.previousTick || object.schema.guarded;
    const stale = object.asleep || object.uncaptured || (secret && !!object.table.reckoner?.tellsOfPast(object.row));
    if (!object.alive || !stale || object.capturedAsideAt === this.log.stamp) return;
    this.captureNow(object);
    object.capturedAsideAt = this.log.stamp;
    this.refreshed?.(object);
  }

  /** Captures everything that is due, and returns the objects that were touched since the last send. */
  run(tick: number): ServerObject[] {
    const { log, comparer, tables } = this;
    const { period } = this;
    const turn = (this.turn + 1) % period;
    this.turn = turn;
    log.beginSend(tick);
    for (let i = 0; i < tables.length; i++) {
      const table = tables[i];
      table.beginSend();
      table.reckoner?.run(tick, turn, period);
      const scan = log.meter ? plainScan : this.scans[i];
      if (table.counts[AWAKE] > 0) scan(table, comparer, 0, 1, AWAKE);
      if (table.counts[ASLEEP] > 0) scan(table, comparer, turn, period, ASLEEP);
    }
    for (const object of this.frozenWithOwner) log.touch(object);
    const { touched } = log;
    for (const object of touched) {
      if (object.alive) object.overrides?.noticeChanges();
      this.place(object, object.asleep ? ASLEEP : AWAKE);
      object.touched = object.uncaptured = false;
    }
    log.touched = [];
    log.endCapture();
    return touched;
  }

  private place(object: ServerObject, state: number): void {
    const { table, row, alive, frozen, overrides } = object;
    table.setState(row, alive && !frozen ? state : UNWATCHED);
    this.log.particular[object.index] = object.asleep || object.audience !== "everyone" ? 1 : 0;
    this.log.detailed[object.index] = alive && table.allOpen && table.schema.writable.length === 0 ? 0 : 1;
    table.owned[row] = overrides ? 1 : 0;
    if (alive && frozen && overrides) this.frozenWithOwner.add(object);
    else if (this.frozenWithOwner.size > 0) this.frozenWithOwner.delete(object);
  }
}
