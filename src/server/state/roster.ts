import type { BitWriter } from "../../codec/bit-writer.js";
import { Section } from "../../protocol/handshake.js";
import { END, LEAVE, WHOLE, writeKind, writeOwnership } from "../../protocol/record.js";
import { grown } from "../../protocol/state-table.js";
import { IndexList } from "../../util/arrays.js";
import type { Capturer } from "./capture.js";
import type { ChangeLog } from "./change-log.js";
import type { ServerObject } from "./server-object.js";

/** In `states`: the client has every change up to `sentTick`, and the deltas behind the last one. */
const IN_STEP = 0;
/** The client was last sent plain values. It has no deltas to predict from, as a delta gives away the value before. */
const NO_DELTAS = -1;
// A state above 0 is the tick up to which the client has an object that its budget has been holding back.

/** Scratch space for `writeStreak`. */
let packed = new Int32Array(64);

/** How many ticks a record's changes have taken, so that a display can spread them out. 0 is one send's worth. */
export function writeSpan(writer: BitWriter, { tick, previousTick }: ChangeLog, since: number): void {
  writer.uint(since < previousTick ? tick - since : 0);
}

export function writeArrival(writer: BitWriter, object: ServerObject, lastID: number): void {
  writer.flag(true);
  writer.int(object.id - lastID - 1);
  writer.small(object.classID - 1);
  writeOwnership(writer, object);
  object.table.writeOpen(writer, object.row);
}

/**
 * The objects that a client has, in the order in which it has them. Turning that and what it may see now into a section
 * is all that joining, coming into view and catching up are.
 */
export class Roster {
  /** The tick of the last send that was written. */
  sentTick = 0;
  /** Who came and who went in that send, and the tick up to which the client had each of those that went. */
  readonly arrivals = new IndexList();
  readonly departures = new IndexList();
  readonly departedSince: number[] = [];
  /** How many objects are not simply in step. */
  unsettled = 0;
  /** Whether its objects are in the order in which they were offered. A budget lets some overtake others. */
  ordered = true;
  /** Lets `write` skip the search for arrivals and departures when its list is the same as last time. */
  private version = -1;
  private count = 0;
  private indexes = new Int32Array(16);
  private states = new Float64Array(16);
  /** One bit for each ledger index. */
  private members = new Int32Array(1);
  private readonly log: ChangeLog;

  constructor(
    private readonly tag: number,
    private readonly capturer: Capturer,
  ) {
    this.log = capturer.log;
  }

  has(object: ServerObject): boolean {
    return this.hasIndex(object.index);
  }

  hasIndex(index: number): boolean {
    return index >>> 5 < this.members.length && ((this.members[index >>> 5] >>> index) & 1) === 1;
  }

  clone(): Roster {
    const twin = Object.assign(new Roster(this.tag, this.capturer), {
      sentTick: this.sentTick,
      unsettled: this.unsettled,
      version: this.version,
      count: this.count,
      indexes: this.indexes.slice(),
      states: this.states.slice(),
      members: this.members.slice(),
    } as object);
    for (let i = 0; i < this.count; i++) this.log.hold(this.indexes[i]);
    return twin;
  }

  dispose(): void {
    for (let i = 0; i < this.count; i++) this.log.release(this.indexes[i]);
    this.count = 0;
    this.members.fill(0);
  }

  /** Gives each visible object's index, and the tick up to which the client has it, or else `missing`. */
  survey(visible: IndexList, visit: (index: number, since: number, inStep: boolean) => void, missing: number): void {
    const mark = this.mark(visible);
    for (let i = 0; i < this.count; i++) {
      const index = this.indexes[i];
      const state = this.states[i];
      if (this.log.marks[index] === mark) visit(index, state > 0 ? state : this.sentTick, state === IN_STEP);
    }
    for (let i = 0; i < visible.count; i++)
      if (!this.hasIndex(visible.items[i])) visit(visible.items[i], missing, false);
  }

  /**
   * Writes the section that brings the client to `visible`, or nothing if it is there already. Objects with the mark
   * `hold` in `log.holds` are left as they are.
   */
  write(writer: BitWriter, visible: IndexList, version: number, hold: number): void {
    const { log } = this;
    const sameMembers = version === -1 ? visible.count + this.count === 0 : version === this.version;
    this.arrivals.count = this.departures.count = 0;
    if (!sameMembers || (this.count > 0 && (log.latest > this.sentTick || this.unsettled > 0))) {
      const start = writer.length;
      writer.bits(this.tag, 8);
      const mark = sameMembers ? 0 : (hold === 0 && visible.mark) || this.mark(visible);
      this.writeUpdates(writer, mark, hold);
      const empty = writer.length === start + 8;
      writer.small(0);
      writeKind(writer, END);
      if (visible.count > this.count) this.writeArrivals(writer, visible, mark, hold);
      writer.flag(false);
      writer.align();
      if (empty && this.arrivals.count === 0) writer.truncate(start);
    }
    this.version = this.count === visible.count ? version : -1;
    this.sentTick = log.tick;
  }

  private mark({ items, count }: IndexList): number {
    const mark = this.log.nextMark();
    const { marks } = this.log;
    for (let i = 0; i < count; i++) marks[items[i]] = mark;
    return mark;
  }

  /** Walks what the client has. With a `mark`, objects without it leave, and those that stay lose it. */
  private writeUpdates(writer: BitWriter, mark: number, hold: number): void {
    const { indexes, states, count, sentTick } = this;
    const { marks, holds, stamps, spans, starts, records, previousTick, meter } = this.log;
    let kept = 0;
    let gap = 0;
    // Shared records that are still to be copied. Neighbours here are mostly neighbours there, and go in one piece.
    let runStart = 0;
    let runEnd = 0;
    // Then nothing has to be moved down or changed, and a run of records need only be measured.
    const steady = mark === 0 && hold === 0 && this.unsettled === 0 && sentTick === previousTick && !meter;
    this.unsettled = 0;
    const scattered = this.tag === Section.personal && mark !== 0 && hold === 0 && sentTick === previousTick && !meter;
    for (let i = 0; i < count; i++) {
      if (steady && gap === 0) {
        for (; i < count; i++) {
          const next = indexes[i];
          if (starts[next] !== runEnd || stamps[next] <= sentTick || spans[next] === 0) break;
          runEnd += spans[next] >>> 1;
        }
        kept = i;
        if (i === count) break;
      } else if (scattered && gap === 0) {
        writer.copy(records, runStart, runEnd - runStart);
        runStart = runEnd = 0;
        const streak = this.writeStreak(writer, mark, i, kept);
        kept += streak;
        i += streak;
        if (i === count) break;
      }
      const index = indexes[i];
      const leaves = mark !== 0 && marks[index] !== mark;
      if (mark !== 0) marks[index] = 0;
      let state = IN_STEP;
      const since = states[i] > 0 ? states[i] : sentTick;
      if (hold !== 0 && !leaves && holds[index] === hold) {
        state = since;
        this.unsettled++;
        gap++;
      } else if (leaves || stamps[index] > since) {
        const span = spans[index];
        const shares = !leaves && since === previousTick && span !== 0 && (states[i] === IN_STEP || (span & 1) === 0);
        if (!shares || gap !== 0 || starts[index] !== runEnd) {
          writer.copy(records, runStart, runEnd - runStart);
          runStart = runEnd = shares ? starts[index] : 0;
          // A shared record starts with a gap of 0, which is one bit.
          if (shares && gap !== 0) runStart++;
          if (!shares || gap !== 0) writer.small(gap);
        }
        gap = 0;
        if (shares) {
          runEnd += span >>> 1;
          meter?.countShared(this.log.object(index).table, this.log.object(index).row);
        } else if (leaves) {
          this.writeDeparture(writer, index, since);
          continue;
        } else {
          state = this.writeOwnRecord(writer, index, since);
        }
      } else {
        gap++;
      }
      indexes[kept] = index;
      states[kept++] = state;
    }
    writer.copy(records, runStart, runEnd - runStart);
    this.count = kept;
  }

  /**
   * A shortcut through the usual case in a view: objects, from `from` on, that stay, are in step and have a short shared
   * record. They move down to `to`. Their records are packed into words here, as they are too scattered to form runs.
   * Returns how many there were.
   */
  private writeStreak(writer: BitWriter, mark: number, from: number, to: number): number {
    const { indexes, states, count } = this;
    const { marks, briefs } = this.log;
    if (packed.length <= count) packed = new Int32Array(2 * count);
    const words = packed;
    let length = 0;
    let pending = 0;
    let i = from;
    for (; i < count; i++) {
      const index = indexes[i];
      const brief = briefs[index];
      if (marks[index] !== mark || states[i] !== IN_STEP || brief === 0) break;
      marks[index] = 0;
      indexes[to] = index;
      states[to++] = IN_STEP;
      const record = brief >>> 5;
      const bits = brief & 31;
      const used = length & 31;
      pending |= record << used;
      words[length >>> 5] = pending;
      length += bits;
      // All ones if that filled the word. It is a mask because a branch here could not be predicted.
      const filled = ((used + bits) << 26) >> 31;
      pending = (pending & ~filled) | ((record >>> 1) >>> (31 - used));
    }
    writer.copyWords(words, 0, length >>> 5);
    writer.bits(pending, length & 31);
    return i - from;
  }

  /** For a client that cannot use the shared record. Returns the object's new state. */
  private writeOwnRecord(writer: BitWriter, index: number, since: number): number {
    const { log } = this;
    const object = log.object(index);
    if (since === log.previousTick && log.spans[index] !== 0) {
      object.table.writeUnpredicted(writer, object.row);
      return IN_STEP;
    }
    writeKind(writer, WHOLE);
    if (writer.flag(object.ownershipAt > since)) writeOwnership(writer, object);
    writer.flag(object.teleportedAt > since);
    writeSpan(writer, log, since);
    object.table.writeOpenSince(writer, object.row, since);
    this.unsettled++;
    return NO_DELTAS;
  }

  private writeDeparture(writer: BitWriter, index: number, since: number): void {
    writeKind(writer, LEAVE);
    this.members[index >>> 5] &= ~(1 << index);
    this.departedSince[this.departures.count] = since;
    this.departures.push(index);
    this.log.release(index);
  }

  private writeArrivals(writer: BitWriter, { items, count }: IndexList, mark: number, hold: number): void {
    const { marks } = this.log;
    let lastID = 0;
    for (let i = 0; i < count; i++) {
      if (marks[items[i]] !== mark) continue;
      if (hold !== 0 && this.log.holds[items[i]] === hold) {
        this.ordered = false;
        continue;
      }
      const object = this.log.object(items[i]);
      this.capturer.refresh(object);
      writeArrival(writer, object, lastID);
      lastID = object.id;
      this.append(object.index);
      if (this.count === count) return;
    }
  }

  private append(index: number): void {
    if (this.count === this.indexes.length) {
      this.indexes = grown(this.indexes, this.count * 2);
      this.states = grown(this.states, this.count * 2);
    }
    if (index >>> 5 >= this.members.length) this.members = grown(this.members, (this.log.marks.length >>> 5) + 1);
    this.members[index >>> 5] |= 1 << index;
    this.indexes[this.count] = index;
    this.states[this.count++] = NO_DELTAS;
    this.unsettled++;
    this.arrivals.push(index);
    this.log.hold(index);
  }
}
