import { type References, Unfit } from "../../codec/codec.js";
import { bindingOf } from "../../schema/binding.js";
import { NOWHERE } from "../../schema/sample.js";
import type { Schema } from "../../schema/schema.js";
import { isSynchronisable } from "../../schema/synchronisable.js";
import { Hook } from "../../util/hook.js";
import type { Problems } from "../problems.js";
import type { ChangeLog } from "./change-log.js";
import { Comparer } from "./compare.js";
import { type Scan, scanFor } from "./scan.js";
import type { ServerObject } from "./server-object.js";
import { ASLEEP, AWAKE, Table, UNWATCHED } from "./table.js";

const UNSPAWNED = new Unfit(
  "unspawned-reference",
  "refers to an object that was not spawned in this world, so it reads null",
);

/** Finds out what the game has changed, by comparing each instance with its row in its class's table. */
export class Capturer {
  readonly references: References;
  readonly comparer: Comparer;
  readonly tables: Table[];
  /** A sleeper is compared in the sends whose `turn` is its row modulo `period`. */
  readonly period: number;
  /** Before the scans, and before one object is captured outside them. */
  readonly scanning = new Hook<[tick: number]>();
  readonly capturingAside = new Hook<[ServerObject]>();
  /** An object that was touched, or that takes writes and has changed, has been captured. */
  readonly checked = new Hook<[ServerObject]>();
  /** Some peer is about to be shown an object or a field that it did not have. */
  readonly revealing = new Hook<[ServerObject]>();
  private readonly scans: Scan[];
  /** Not scanned, so the fields that their owners write are checked one by one. */
  private readonly frozenWithWriter = new Set<ServerObject>();

  constructor(
    world: unknown,
    schemas: Schema[],
    readonly log: ChangeLog,
    sendRate: number,
    private readonly problems: Problems,
  ) {
    this.period = Math.max(1, Math.floor(sendRate));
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
    this.tables = schemas.map((schema) => new Table(schema, log));
    this.scans = this.tables.map(scanFor);
  }

  /** That of the coming send. */
  get turn(): number {
    return (this.log.sends + 1) % this.period;
  }

  get hasSleepers(): boolean {
    return this.tables.some(hasSleepers);
  }

  /** Has an object looked at in the next capture, asleep or not. Call it too when its sleep, mode or owner has changed. */
  touch(object: ServerObject): void {
    this.log.touch(object);
    this.place(object, AWAKE);
  }

  /** Call it while selecting, so that no stale secret goes out. */
  reveal(object: ServerObject): void {
    if (!object.alive) return;
    this.revealing.emit(object);
    if (object.asleep) this.touch(object);
  }

  /** Brings an object's row up to date between sends. */
  captureNow(object: ServerObject): void {
    this.problems.deferringCallbacks(() => {
      if (!object.frozen || object.uncaptured) {
        this.capturingAside.emit(object);
        const count = this.comparer.row(object.table, object.row);
        if (count > 0) object.table.records.commitAside(object.row, count);
        object.uncaptured = false;
      }
      this.checked.emit(object);
    });
  }

  /** Looks at everything that is due, and takes nothing. If nothing has changed it says so, and that was this send's turn. */
  passes(): boolean {
    const { comparer, tables, scans, turn, period } = this;
    for (let i = 0; i < tables.length; i++) {
      const table = tables[i];
      const { counts } = table;
      if (counts[AWAKE] > 0 && scans[i](table, comparer, 0, 1, AWAKE, true)) return false;
      if (counts[ASLEEP] > 0 && scans[i](table, comparer, turn, period, ASLEEP, true)) return false;
    }
    if (this.log.touched.length > 0) return false;
    this.log.sends++;
    return true;
  }

  /** Captures everything that is due, and returns the objects that were touched since the last time. */
  run(tick: number): ServerObject[] {
    const { log, comparer, tables, turn, period } = this;
    log.beginCapture(tick);
    this.scanning.emit(tick);
    for (let i = 0; i < tables.length; i++) {
      const table = tables[i];
      table.records.beginCapture();
      if (table.counts[AWAKE] > 0) this.scans[i](table, comparer, 0, 1, AWAKE, false);
      if (table.counts[ASLEEP] > 0) this.scans[i](table, comparer, turn, period, ASLEEP, false);
    }
    if (this.frozenWithWriter.size > 0) for (const object of this.frozenWithWriter) log.touch(object);
    const { touched } = log;
    for (const object of touched) {
      if (object.alive) this.checked.emit(object);
      this.place(object, object.asleep ? ASLEEP : AWAKE);
      object.touched = object.uncaptured = false;
    }
    if (touched.length > 0) log.touched = [];
    log.endCapture();
    this.log.sends++;
    return touched;
  }

  private place(object: ServerObject, state: number): void {
    const { table, row, alive, frozen, takesWrites } = object;
    table.setState(row, alive && !frozen ? state : UNWATCHED);
    table.takesWrites[row] = takesWrites ? 1 : 0;
    if (alive && frozen && takesWrites) this.frozenWithWriter.add(object);
    else if (this.frozenWithWriter.size > 0) this.frozenWithWriter.delete(object);
  }
}

function hasSleepers({ counts }: Table): boolean {
  return counts[ASLEEP] > 0;
}
