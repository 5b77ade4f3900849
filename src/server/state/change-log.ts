import { BitWriter, wordAt } from "../../codec/bit-writer.js";
import { grown } from "../../protocol/state-table.js";
import { IndexList } from "../../util/arrays.js";
import type { FieldMeter } from "../stats.js";
import type { ServerObject } from "./server-object.js";

/**
 * What changed in the world and when, with this send's records already encoded. The arrays are by `entry.index`, so that
 * writing a peer's frame touches no object that merely moved.
 *
 * A change is stamped with a number above the last send's tick and no higher than the next one's. So a peer whose last
 * frame was of tick T lacks exactly the changes stamped above T.
 */
export class ChangeLog {
  /** The stamp for changes made now. */
  stamp = 1;
  /** The tick of the send under way or last made, and of the one before. */
  tick = 0;
  previousTick = 0;
  /** The highest of `stamps`. */
  latest = 0;
  readonly entries: (ServerObject | null)[] = [];
  /** When anything last changed that all of an object's viewers receive. */
  stamps = new Float64Array();
  /** Where that change's record starts in `records`. */
  starts = new Int32Array();
  /** Twice its length in bits, plus one if it relies on the record before. 0 if there is none to share. */
  spans = new Int32Array();
  /** With views: a short record of this send again, its bits shifted up by five and their count. Otherwise 0. */
  briefs = new Int32Array();
  private readonly briefed = new IndexList();
  /** Scratch space in which a roster marks what its peer may see. */
  marks = new Int32Array();
  /** Scratch space for one peer's frame: what its budget holds back, and how far away each object in its view is. */
  holds = new Int32Array();
  distances = new Float32Array();
  priorities = new Float32Array();
  /** 1 where being in a view is not all that has to be checked: the object has an audience, or is asleep. */
  particular = new Uint8Array();
  /** 1 where an object's coming or going may call for a details record: it has fields that need one, or is despawned. */
  detailed = new Uint8Array();
  /** How many rosters and queued calls still name it. */
  private holders = new Int32Array();
  readonly records = new BitWriter();
  /** This send's changes to slots that are not numbers, each encoded once. */
  readonly changes = new BitWriter();
  /** Objects whose owners or field audiences may need telling. */
  touched: ServerObject[] = [];
  meter: FieldMeter | null = null;
  private serial = 0;
  private readonly freeIndexes: number[] = [];
  private released: ServerObject[] = [];

  add(object: ServerObject): void {
    object.index = this.freeIndexes.pop() ?? this.entries.length;
    this.entries[object.index] = object;
    if (object.index === this.stamps.length) {
      const length = Math.ceil(object.index * 1.125) + 64;
      this.stamps = grown(this.stamps, length);
      this.starts = grown(this.starts, length);
      this.spans = grown(this.spans, length);
      this.marks = grown(this.marks, length);
      this.briefs = grown(this.briefs, length);
      this.detailed = grown(this.detailed, length);
      this.holders = grown(this.holders, length);
      this.holds = grown(this.holds, length);
      this.distances = grown(this.distances, length);
      this.priorities = grown(this.priorities, length);
      this.particular = grown(this.particular, length);
    }
    // The world is the first holder.
    this.holders[object.index] = 1;
    this.changeAside(object);
  }

  object(index: number): ServerObject {
    return this.entries[index] as ServerObject;
  }

  /** Notes a change whose record has just been written to `records`. */
  share(index: number, start: number, predicted: boolean): void {
    this.stamps[index] = this.latest = this.stamp;
    this.starts[index] = start;
    this.spans[index] = (this.records.length - start) * 2 + (predicted ? 1 : 0);
  }

  /** Call it after the capture. A view's objects are scattered, so each array that its frame reads costs a cache miss. */
  brief(index: number): void {
    const length = this.spans[index] >>> 1;
    if (this.stamps[index] !== this.tick || length === 0 || length > 26) return;
    this.briefs[index] = ((wordAt(this.records.words, this.starts[index]) & ~(-1 << length)) << 5) | length;
    this.briefed.push(index);
  }

  /** Notes a change that has no shared record, so each peer gets the values whole. */
  changeAside(object: ServerObject): void {
    this.stamps[object.index] = this.latest = this.stamp;
    this.spans[object.index] = this.briefs[object.index] = 0;
  }

  touch(object: ServerObject): void {
    if (object.touched) return;
    object.touched = true;
    this.touched.push(object);
  }

  hold(index: number): void {
    this.holders[index]++;
  }

  release(index: number): void {
    if (--this.holders[index] === 0) this.released.push(this.object(index));
  }

  /** A value that no place in `marks` or `holds` has. */
  nextMark(): number {
    return ++this.serial;
  }

  beginSend(tick: number): void {
    this.previousTick = this.tick;
    this.tick = this.stamp = tick;
    if (this.meter) this.meter.recipients = 0;
    if (this.serial >= 2 ** 30) {
      this.marks.fill(0);
      this.holds.fill(0);
      this.serial = 0;
    }
    const { briefed } = this;
    for (; briefed.count > 0; briefed.count--) this.briefs[briefed.items[briefed.count - 1]] = 0;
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
      this.entries[object.index] = null;
      this.freeIndexes.push(object.index);
    }
    this.released = [];
  }
}
