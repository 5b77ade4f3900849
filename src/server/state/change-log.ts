import { BitWriter } from "../../codec/bit-writer.js";
import { fitted } from "../../util/arrays.js";
import { ArrivalCache } from "./arrival-cache.js";
import type { History } from "./history.js";
import type { ServerObject } from "./server-object.js";

/**
 * What changed in the world and when, with this send's records already encoded. The arrays are by `object.index`, so that
 * writing a peer's frame touches no object that merely moved.
 *
 * A change is stamped with a number above the last send's tick and no higher than the next one's. So a peer whose last
 * frame was of tick T lacks exactly the changes stamped above T.
 */
export class ChangeLog {
  /** The stamp for changes made now. */
  stamp = 1;
  /** The tick of the last capture, and of the one before. */
  tick = 0;
  previousTick = 0;
  /** How many sends there have been, with those that were left out. */
  sends = 0;
  /** No peer lacks a change that is stamped this or lower. */
  oldestTick = 0;
  /** The highest of `stamps`. */
  latest = 0;
  readonly objects: (ServerObject | null)[] = [];
  /** When anything last changed that all of an object's viewers receive. */
  stamps = new Float64Array();
  /** Where that change's record starts in `records`. */
  starts = new Int32Array();
  /** Twice its length in bits, plus one if it relies on the record before. 0 if there is none to share. */
  spans = new Int32Array();
  /** How many rosters, queued calls and despawned children still name it. */
  private users = new Int32Array();
  readonly records = new BitWriter();
  /** This send's changes to slots that are not numbers, each encoded once. */
  readonly changes = new BitWriter();
  readonly arrivals = new ArrivalCache();
  /** Objects whose owners or field audiences may need telling. */
  touched: ServerObject[] = [];
  private readonly freeIndexes: number[] = [];
  private released: ServerObject[] = [];

  constructor(readonly history: History) {}

  add(object: ServerObject): void {
    const index = this.freeIndexes.pop() ?? this.objects.length;
    object.index = index;
    this.objects[index] = object;
    this.stamps = fitted(this.stamps, index);
    this.starts = fitted(this.starts, index);
    this.spans = fitted(this.spans, index);
    this.users = fitted(this.users, index);
    // The world is the first user.
    this.users[index] = 1;
    this.changeAside(object);
  }

  object(index: number): ServerObject {
    return this.objects[index] as ServerObject;
  }

  /** Notes a change whose record has just been written to `records`. */
  share(index: number, start: number, predicted: boolean): void {
    this.stamps[index] = this.latest = this.stamp;
    this.starts[index] = start;
    this.spans[index] = (this.records.length - start) * 2 + (predicted ? 1 : 0);
  }

  /** Notes a change that has no shared record, so each peer gets the values whole. */
  changeAside(object: ServerObject): void {
    this.stamps[object.index] = this.latest = this.stamp;
    this.spans[object.index] = 0;
  }

  touch(object: ServerObject): void {
    if (object.touched) return;
    object.touched = true;
    this.touched.push(object);
  }

  /** How many rosters and queued calls name an object that is alive. */
  usersOf(index: number): number {
    return this.users[index] - 1;
  }

  retain(index: number): void {
    this.users[index]++;
  }

  release(index: number): void {
    if (--this.users[index] === 0) this.released.push(this.object(index));
  }

  beginCapture(tick: number): void {
    this.previousTick = this.tick;
    this.tick = this.stamp = tick;
    this.records.reset();
    this.changes.reset();
  }

  endCapture(): void {
    this.stamp = this.tick + 1;
    this.records.settle();
  }

  /** Frees what nothing names any more. Call it only when no list of indexes is stale. */
  sweep(): void {
    if (this.released.length === 0) return;
    for (const object of this.released) {
      object.table.removeRow(object.row);
      this.objects[object.index] = null;
      this.freeIndexes.push(object.index);
      if (object.parent) this.release(object.parent.index);
    }
    this.released = [];
  }
}
