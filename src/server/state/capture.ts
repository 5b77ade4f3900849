import { type References, Unfit } from "../../codec/codec.js";
import type { Registry } from "../../schema/registry.js";
import { NOWHERE } from "../../schema/sample.js";
import type { Schema } from "../../schema/schema.js";
import { bindingOf, isSynchronisable } from "../../schema/synchronisable.js";
import type { Settings } from "../options.js";
import type { Problems } from "../problems.js";
import { Reckoner } from "../reckoning/sender.js";
import { Ledger } from "./change-log.js";
import { Comparer } from "./compare.js";
import { plainScan, type Scan, scanFor } from "./scan.js";
import type { Entry } from "./server-object.js";
import { ASLEEP, AWAKE, Table, UNWATCHED } from "./table.js";

const UNSPAWNED = new Unfit(
  "unspawned-reference",
  "refers to an object that was not spawned in this world, so it reads null",
);

/** Finds out what the game has changed, by comparing each object with the copy in its class's table. */
export class Capturer {
  readonly ledger = new Ledger();
  readonly references: References;
  readonly comparer: Comparer;
  private readonly tables: Table[];
  private readonly scans: Scan[];
  /** Not scanned, so their owners' fields are checked one by one. */
  private readonly frozenWithOwner = new Set<Entry>();
  /** A sleeper is compared in the sends whose `turn` is its row modulo `period`. */
  readonly period: number;
  turn = 0;
  /** Told when an object has been captured in the middle of a send. */
  refreshed: ((entry: Entry) => void) | undefined;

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
    this.tables = registry.schemas.map((schema) => new Table(schema, this.ledger));
    for (const table of this.tables) {
      if (table.schema.fields.some((field) => field.reckoned)) table.reckoner = new Reckoner(table, tickRate);
    }
    this.scans = this.tables.map(scanFor);
  }

  tableOf(schema: Schema): Table {
    return this.tables[schema.classID - 1];
  }

  /** Has an object looked at in the next send, asleep or not. Call it too when its sleep, mode or owner has changed. */
  touch(entry: Entry): void {
    this.ledger.touch(entry);
    this.place(entry, AWAKE);
  }

  /** Brings an object's copy up to date outside a scan. */
  captureNow(entry: Entry): void {
    this.problems.exclusively(() => {
      if (!entry.frozen || entry.uncaptured) {
        entry.table.reckoner?.forget(entry.row);
        entry.table.reckoner?.look(entry.row, this.ledger.tick);
        const count = this.comparer.row(entry.table, entry.row);
        if (count > 0) entry.table.commitAside(entry.row, count);
        entry.uncaptured = false;
      }
      entry.authority?.noticeChanges();
    });
  }

  /** Call it during a send, before showing a peer something new, so that no stale secret goes out. */
  refresh(entry: Entry): void {
    // A velocity would give away where a hidden object was, as a delta would.
    const secret =
      entry.audience !== "everyone" || entry.ownershipAt > this.ledger.previousTick || entry.schema.guarded;
    const stale = entry.asleep || entry.uncaptured || (secret && !!entry.table.reckoner?.tellsOfPast(entry.row));
    if (!entry.alive || !stale || entry.capturedAsideAt === this.ledger.stamp) return;
    this.captureNow(entry);
    entry.capturedAsideAt = this.ledger.stamp;
    this.refreshed?.(entry);
  }

  /** Captures everything that is due, and returns the objects that were touched since the last send. */
  run(tick: number): Entry[] {
    const { ledger, comparer, tables } = this;
    const { period } = this;
    const turn = (this.turn + 1) % period;
    this.turn = turn;
    ledger.beginSend(tick);
    for (let i = 0; i < tables.length; i++) {
      const table = tables[i];
      table.beginSend();
      table.reckoner?.run(tick, turn, period);
      const scan = ledger.meter ? plainScan : this.scans[i];
      if (table.counts[AWAKE] > 0) scan(table, comparer, 0, 1, AWAKE);
      if (table.counts[ASLEEP] > 0) scan(table, comparer, turn, period, ASLEEP);
    }
    for (const entry of this.frozenWithOwner) ledger.touch(entry);
    const { touched } = ledger;
    for (const entry of touched) {
      if (entry.alive) entry.authority?.noticeChanges();
      this.place(entry, entry.asleep ? ASLEEP : AWAKE);
      entry.touched = entry.uncaptured = false;
    }
    ledger.touched = [];
    ledger.endCapture();
    return touched;
  }

  private place(entry: Entry, state: number): void {
    const { table, row, alive, frozen, authority } = entry;
    table.setState(row, alive && !frozen ? state : UNWATCHED);
    this.ledger.particular[entry.index] = entry.asleep || entry.audience !== "everyone" ? 1 : 0;
    this.ledger.detailed[entry.index] = alive && table.allOpen && table.schema.writable.length === 0 ? 0 : 1;
    table.owned[row] = authority ? 1 : 0;
    if (alive && frozen && authority) this.frozenWithOwner.add(entry);
    else if (this.frozenWithOwner.size > 0) this.frozenWithOwner.delete(entry);
  }
}
