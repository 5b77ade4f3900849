import { type BitWriter, wordAt } from "../../codec/bit-writer.js";
import { END, LEAVE, writeKind } from "../../protocol/record.js";
import { Section } from "../../protocol/sections.js";
import type { SomePeer } from "../../schema/synchronisable.js";
import { fitted, grown, IndexList } from "../../util/arrays.js";
import type { ChangeLog } from "./change-log.js";
import type { ServerObject } from "./server-object.js";

/** In `states`: the client has every change up to `sentTick`, and the deltas behind the last one. */
const IN_STEP = 0;
/** The client was last sent plain values. It has no deltas to predict from, as a delta gives away the value before. */
const NO_DELTAS = -1;
// A state above 0 is the tick up to which the client has an object that has been held back.

/** What a roster has to be told for one frame. */
export interface RosterRules {
  /** Whether an object that has news, or is entering, has to wait. */
  holds: ((index: number) => boolean) | null;
  /** Whether a despawned object's last values go with its leaving. */
  sawLast(object: ServerObject): boolean;
  /** This send's short records, if they have been gathered. */
  briefs: Int32Array | null;
  /** None of its objects has a later stamp. */
  latest: number;
}

/** Scratch space for `writeStreak`. */
let packed = new Int32Array(64);

/** Despawned objects' last values: those that changed after each one's tick, or with −1, all of them. */
export function writeLastValues(writer: BitWriter, objects: Iterable<[ServerObject, since: number]>): void {
  let lastID = 0;
  for (const [object, since] of objects) {
    if (lastID === 0) writer.bits(Section.lastValues, 8);
    object.table.records.writeArrival(writer, object, lastID, since);
    lastID = object.id;
  }
  if (lastID === 0) return;
  writer.flag(false);
  writer.align();
}

/**
 * The objects that a client has, in the order in which it has them. A selection says which enter and leave, and turning
 * that into a section is all that joining, coming into view and catching up are.
 */
export class Roster {
  /** The tick of the last send that was written. */
  sentTick = 0;
  count = 0;
  indexes = new Int32Array(16);
  /** From the selection: the indexes of the objects that enter, and the places in `indexes` of those that leave. */
  readonly entering = new IndexList();
  readonly leaving = new IndexList();
  /** For a common roster: the selector's last serial that it has been offered, and its `removals` at that time. */
  offered = 0;
  removals = 0;
  /** How many peers have it. */
  sharers = 1;
  /** Of the objects with private state that came or went in the last send: those that concern all, and the rest by owner. */
  readonly moved: ServerObject[] = [];
  readonly movedByOwner = new Map<SomePeer | null, ServerObject[]>();
  /** How many objects were held back in the last send. */
  held = 0;
  /** How many objects are not simply in step. */
  unsettled = 0;
  /** Whether its objects are in the order in which they were offered. Holding some back lets others overtake them. */
  ordered = true;
  private states = new Float64Array(16);
  /** One bit for each object index. */
  private members = new Int32Array(1);
  private readonly lastValues: [ServerObject, number][] = [];

  constructor(
    private readonly tag: number,
    private readonly log: ChangeLog,
  ) {}

  has(index: number): boolean {
    return index >>> 5 < this.members.length && ((this.members[index >>> 5] >>> index) & 1) === 1;
  }

  /** The tick up to which the client has the object at a place. */
  sinceAt(place: number): number {
    return this.states[place] > 0 ? this.states[place] : this.sentTick;
  }

  /** Whether the next `write` can give the object at a place the record that all share. */
  sharesAt(place: number): boolean {
    const { spans, stamps, previousTick } = this.log;
    const index = this.indexes[place];
    const since = this.sinceAt(place);
    const predictable = this.states[place] === IN_STEP || (spans[index] & 1) === 0;
    return since === previousTick && stamps[index] > since && spans[index] !== 0 && predictable;
  }

  /** Takes objects out of `entering`. A common roster is not offered them again. */
  postpone(waits: (index: number) => boolean): void {
    const { count } = this.entering;
    this.entering.filter((index) => !waits(index));
    if (this.entering.count < count) this.ordered = false;
  }

  clone(): Roster {
    const twin = new Roster(this.tag, this.log);
    const { sentTick, unsettled, held, ordered, offered, removals, count } = this;
    Object.assign(twin, { sentTick, unsettled, held, ordered, offered, removals, count });
    twin.indexes = this.indexes.slice();
    twin.states = this.states.slice();
    twin.members = this.members.slice();
    for (let i = 0; i < count; i++) this.log.retain(this.indexes[i]);
    return twin;
  }

  dispose(): void {
    for (let i = 0; i < this.count; i++) this.log.release(this.indexes[i]);
    this.count = 0;
    this.clearMoved();
    this.members.fill(0);
  }

  /** Writes the section that brings the client to what was selected, or nothing if it is there already. */
  write(writer: BitWriter, rules: RosterRules): void {
    const { log, entering, leaving, lastValues } = this;
    this.clearMoved();
    if (rules.holds) this.postpone(rules.holds);
    const hasNews = leaving.count > 0 || this.held > 0 || (this.count > 0 && rules.latest > this.sentTick);
    // While objects only arrive, settling those that are there can wait.
    const walks = hasNews || (this.unsettled > 0 && entering.count === 0);
    if (walks || entering.count > 0) {
      const start = writer.length;
      writer.bits(this.tag, 8);
      if (walks) this.writeUpdates(writer, rules);
      if (writer.length === start + 8 && entering.count === 0) writer.truncate(start);
      else this.writeArrivals(writer);
      if (lastValues.length > 0) writeLastValues(writer, lastValues.splice(0));
    }
    entering.count = leaving.count = 0;
    this.sentTick = log.tick;
  }

  /** Walks what the client has, and closes the gaps that those who leave make. */
  private writeUpdates(writer: BitWriter, rules: RosterRules): void {
    const { indexes, states, count, sentTick, leaving } = this;
    const { stamps, spans, starts, records, previousTick } = this.log;
    const { holds, briefs } = rules;
    let kept = 0;
    let gap = 0;
    // Shared records that are still to be copied. Neighbours here are mostly neighbours there, and go in one piece.
    let runStart = 0;
    let runEnd = 0;
    let left = 0;
    let nextLeaver = leaving.count > 0 ? leaving.items[0] : count;
    // Two fast paths skip ahead over objects that are in step and have a shared record. The rest of the loop does any object.
    const inStep = !holds && sentTick === previousTick;
    const steady = inStep && !briefs && leaving.count === 0 && this.unsettled === 0;
    this.unsettled = this.held = 0;
    for (let i = 0; i < count; i++) {
      if (steady) {
        // Nothing has to be moved down or changed, so a run of records, and then of resting objects, need only be measured.
        for (; gap === 0 && i < count; i++) {
          const next = indexes[i];
          if (starts[next] !== runEnd || stamps[next] <= sentTick || spans[next] === 0) break;
          runEnd += spans[next] >>> 1;
        }
        for (; i < count && stamps[indexes[i]] <= sentTick; i++) gap++;
        kept = i;
        if (i === count) break;
      } else if (inStep && briefs && gap === 0) {
        writer.copy(records, runStart, runEnd - runStart);
        runStart = runEnd = 0;
        const streak = this.writeStreak(writer, briefs, i, nextLeaver, kept);
        kept += streak;
        i += streak;
        if (i === count) break;
      }
      const index = indexes[i];
      const leaves = i === nextLeaver;
      let state = IN_STEP;
      const since = states[i] > 0 ? states[i] : sentTick;
      if (!leaves && holds?.(index)) {
        state = since;
        this.unsettled++;
        this.held++;
        gap++;
      } else if (leaves || stamps[index] > since) {
        const shares = !leaves && this.sharesAt(i);
        if (!shares || gap !== 0 || starts[index] !== runEnd) {
          writer.copy(records, runStart, runEnd - runStart);
          runStart = runEnd = shares ? starts[index] : 0;
          // A shared record starts with a gap of 0, which is one bit.
          if (shares && gap !== 0) runStart++;
          if (!shares || gap !== 0) writer.small(gap);
        }
        gap = 0;
        if (shares) {
          runEnd += spans[index] >>> 1;
        } else if (leaves) {
          this.writeDeparture(writer, index, since, rules);
          nextLeaver = ++left < leaving.count ? leaving.items[left] : count;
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
   * For a view, whose records are too scattered to form runs: packs the short ones into words, from the place `from` up to
   * at most `end`, and moves their objects down to `to`. Returns how many there were.
   */
  private writeStreak(writer: BitWriter, briefs: Int32Array, from: number, end: number, to: number): number {
    const { indexes, states, count } = this;
    if (packed.length <= count) packed = new Int32Array(2 * count);
    const words = packed;
    let length = 0;
    let pending = 0;
    let i = from;
    for (; i < end; i++) {
      const index = indexes[i];
      const brief = briefs[index];
      if (states[i] !== IN_STEP || brief === 0) break;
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
      object.table.records.writeUnpredicted(writer, object.row);
      return IN_STEP;
    }
    object.table.records.writeWhole(writer, object, since);
    this.unsettled++;
    return NO_DELTAS;
  }

  private writeDeparture(writer: BitWriter, index: number, since: number, rules: RosterRules): void {
    const object = this.log.object(index);
    writeKind(writer, LEAVE);
    if (!object.alive && this.log.stamps[index] > since && rules.sawLast(object)) this.lastValues.push([object, since]);
    if (object.table.hasPrivateState) this.noteMoved(object);
    this.members[index >>> 5] &= ~(1 << index);
    this.log.release(index);
  }

  private writeArrivals(writer: BitWriter): void {
    const { items, count } = this.entering;
    this.reserve(this.count + count);
    writer.small(0);
    writeKind(writer, END);
    for (let i = 0, lastID = 0; i < count; i++) {
      const object = this.log.object(items[i]);
      object.table.records.writeArrival(writer, object, lastID, -1);
      lastID = object.id;
      if (object.table.hasPrivateState) this.noteMoved(object);
      this.append(object.index);
    }
    writer.flag(false);
    writer.align();
  }

  private noteMoved(object: ServerObject): void {
    const { owner, schema } = object;
    if (schema.guarded || schema.grouped || object.ownedBy === "everyone") this.moved.push(object);
    else if ((owner || schema.restricted.length > 0) && !this.movedByOwner.get(owner)?.push(object))
      this.movedByOwner.set(owner, [object]);
  }

  private clearMoved(): void {
    if (this.moved.length > 0) this.moved.length = 0;
    if (this.movedByOwner.size > 0) this.movedByOwner.clear();
  }

  private reserve(count: number): void {
    if (count <= this.indexes.length) return;
    const length = Math.max(count, 2 * this.count);
    this.indexes = grown(this.indexes, length);
    this.states = grown(this.states, length);
  }

  private append(index: number): void {
    if (index >>> 5 >= this.members.length) this.members = grown(this.members, (this.log.stamps.length >>> 5) + 1);
    this.members[index >>> 5] |= 1 << index;
    this.indexes[this.count] = index;
    this.states[this.count++] = NO_DELTAS;
    this.unsettled++;
    this.log.retain(index);
  }
}

/**
 * By object index: this send's record again if it is short, its bits shifted up by five and their count, and otherwise 0.
 * A view's objects are scattered, so each array that its frame reads costs a cache miss.
 */
export function gatherBriefs(
  { objects, stamps, spans, starts, records, tick }: ChangeLog,
  into: Int32Array,
): Int32Array {
  const briefs = fitted(into, objects.length);
  for (let index = 0; index < objects.length; index++) {
    const length = spans[index] >>> 1;
    const short = stamps[index] === tick && length !== 0 && length <= 26;
    briefs[index] = short ? ((wordAt(records.words, starts[index]) & ~(-1 << length)) << 5) | length : 0;
  }
  return briefs;
}
