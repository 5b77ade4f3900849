import { defineField } from "../../codec/apply.js";
import type { BitReader } from "../../codec/bit-reader.js";
import { isShared } from "../../codec/holders.js";
import { callbackFailed, malformed } from "../../errors.js";
import {
  END,
  LEAVE,
  LISTED,
  MASK_SLOTS,
  maskOf,
  REPEAT,
  readKind,
  readList,
  readOwnership,
  readShortCodes,
  readSlotChange,
  readValue,
} from "../../protocol/record.js";
import { readSchema } from "../../protocol/write.js";
import type { Field, Members } from "../../schema/field.js";
import { adoptValues } from "../../schema/own-values.js";
import type { Schema } from "../../schema/schema.js";
import { bind, bindingOf, type Synchronisable } from "../../schema/synchronisable.js";
import type { Upstream } from "../ownership/owner-writes.js";
import { Copy } from "./client-object.js";
import type { Replica } from "./replica.js";

/** Reads the sections that carry state. Plain numbers go straight into the instances, and the rest waits for `apply`. */
export class FrameReader {
  arrivals: Copy[] = [];
  departures: Copy[] = [];
  /** By ObjectID: the game's own instances, for objects of this frame that it asked to have spawned. */
  readonly adopted = new Map<number, Synchronisable | undefined>();
  /** Fields to show once every object of the frame exists, as parallel lists. */
  private readonly staleCopies: Copy[] = [];
  private readonly staleFields: Field[] = [];

  constructor(
    private readonly replica: Replica,
    private readonly upstream: Upstream,
  ) {}

  /** The layout is beside the constants in protocol/record.ts. */
  readRoster(reader: BitReader, roster: Copy[], tick: number): void {
    const departuresBefore = this.departures.length;
    let at = 0;
    for (;;) {
      let kind = REPEAT;
      // The usual record is a gap of 0 and REPEAT, which are a one bit each.
      if (!reader.skipIf(0b11, 2)) {
        at += reader.small();
        kind = readKind(reader);
      }
      if (kind === END) break;
      if (at >= roster.length) malformed("a record of an object that is not there");
      const copy = roster[at++];
      if (kind === REPEAT) {
        this.readRepeat(reader, copy);
      } else if (kind === LISTED) {
        this.readListed(reader, copy);
      } else if (kind === LEAVE) {
        copy.rosters--;
        this.departures.push(copy);
      } else {
        this.readOwnershipIfAny(reader, copy);
        if (reader.flag()) copy.teleportedAt = tick;
        this.readSpan(reader, copy, tick);
        this.replica.markChanged(copy);
        this.readValues(reader, copy);
      }
    }
    if (this.departures.length > departuresBefore) this.closeGaps(roster, departuresBefore);
    this.readArrivals(reader, roster);
  }

  /** Objects that are here for one frame, to be called. */
  readVisitors(reader: BitReader): void {
    for (const copy of this.readArrivals(reader, [])) {
      copy.rosters--;
      this.departures.push(copy);
    }
  }

  /** The layout is above the server's `DetailsWriter`. */
  readDetails(reader: BitReader, tick: number): void {
    while (reader.flag()) {
      const copy = this.replica.copies.get(reader.uint()) ?? malformed("details of an object that is not there");
      const { table, row, schema } = copy;
      const { fieldList } = table;
      this.readOwnershipIfAny(reader, copy);
      for (let i = 0, count = readList(reader, fieldList); i < count; i++) {
        const field = schema.fields[fieldList[i]];
        table.clear(row, field.firstSlot, field.endSlot);
        this.markStale(copy, field);
      }
      this.readChanges(reader, copy, readList(reader, table.list), 0);
      if (this.readValues(reader, copy) > 0) this.readSpan(reader, copy, tick);
      for (let i = 0, count = readList(reader, fieldList); i < count; i++) {
        const field = schema.fields[fieldList[i]];
        if (!this.upstream.readClaim(reader, copy, field)) continue;
        this.staleCopies.push(copy);
        this.staleFields.push(field);
      }
    }
  }

  /** Finishes the first half of the transaction: after this every value and reference is as the frame has it. */
  apply(): void {
    const { replica, staleCopies, staleFields } = this;
    if (this.arrivals.length + this.departures.length > 0) this.applyComingsAndGoings();
    for (let i = 0; i < staleCopies.length; i++) {
      const copy = staleCopies[i];
      const field = staleFields[i];
      if (copy.created) replica.show(copy, field, field.writable, copy.claims?.[field.index] ? "trust" : "compare");
    }
    if (staleCopies.length > 0) staleCopies.length = staleFields.length = 0;
    if (this.adopted.size > 0) this.adopted.clear();
    replica.retrySetters();
  }

  private applyComingsAndGoings(): void {
    const { replica } = this;
    this.departures = this.departures.filter((copy) => copy.rosters === 0);
    const leavers = this.departures.filter((copy) => copy.alive);
    for (const copy of leavers) replica.withdraw(copy);
    // Before the new objects are shown, so that only holders from earlier frames are visited.
    replica.resolveHolders([...this.arrivals, ...leavers.filter((copy) => copy.created)]);
    for (const copy of this.arrivals) this.showArrival(copy);
  }

  private showArrival(copy: Copy): void {
    const { table, row } = copy;
    let direct = copy.claims ? 0 : table.scalarFields(row);
    try {
      table.assign(copy.object, table, row, direct, null);
    } catch {
      direct = 0;
    }
    // What the game has put in an instance of its own stays, if it is right.
    const adopted = this.adopted.size > 0 && !!this.adopted.get(copy.id);
    for (const field of table.schema.fields) {
      if (field.firstSlot < MASK_SLOTS && ((direct >> field.firstSlot) & 1) === 1) continue;
      const chosen = adopted && !isShared((copy.object as unknown as Members)[field.name] as object);
      this.replica.show(copy, field, true, chosen ? "trust" : "replace");
    }
    copy.simple = copy.alive;
  }

  private readRepeat(reader: BitReader, copy: Copy): void {
    const { table, row } = copy;
    const base = row * table.width;
    const mask = table.masks[row];
    const left = (mask & ~table.stepped) === 0 ? readShortCodes(reader, table, base, mask) : mask;
    this.assign(copy, mask, left === 0 ? mask : (mask ^ left) | this.readPredicted(reader, copy, left));
  }

  /** Returns those of the slots in `mask` that hold plain numbers. */
  private readPredicted(reader: BitReader, { table, row }: Copy, mask: number): number {
    let numeric = 0;
    for (let rest = mask; rest !== 0; rest &= rest - 1) {
      const slot = 31 - Math.clz32(rest & -rest);
      if (readSlotChange(reader, table, row, slot, table.deltas[row * table.width + slot])) numeric |= 1 << slot;
    }
    return numeric;
  }

  private readListed(reader: BitReader, copy: Copy): void {
    const { table, row } = copy;
    const carried = reader.flag() ? table.masks[row] : 0;
    const count = readList(reader, table.list);
    table.masks[row] = maskOf(table.list, count);
    this.readChanges(reader, copy, count, carried);
  }

  private readChanges(reader: BitReader, copy: Copy, count: number, carried: number): void {
    const { table } = copy;
    const base = copy.row * table.width;
    let mask = 0;
    let numeric = 0;
    for (let i = 0; i < count; i++) {
      const slot = table.list[i];
      const bit = slot < MASK_SLOTS ? 1 << slot : 0;
      const predicted = (carried & bit) === 0 ? 0 : table.deltas[base + slot];
      if (readSlotChange(reader, table, copy.row, slot, predicted)) numeric |= bit;
      if (bit === 0) this.markStale(copy, table.schema.slots[slot].field);
      mask |= bit;
    }
    this.assign(copy, mask, numeric);
  }

  /** Of the changed slots in `mask`, those in `numeric` hold plain numbers. */
  private assign(copy: Copy, mask: number, numeric: number): void {
    const { table } = copy;
    let direct = copy.simple && copy.claims === null ? numeric & table.assignable : 0;
    try {
      if (direct !== 0) table.assign(copy.object, table, copy.row, direct, copy.holders);
    } catch {
      // The game has replaced a struct, or frozen something. The general path repairs or reports it.
      direct = 0;
    }
    if (copy.observers !== null) this.replica.markChanged(copy);
    for (let rest = mask & ~direct; rest !== 0; rest &= rest - 1) {
      this.markStale(copy, table.schema.slots[31 - Math.clz32(rest & -rest)].field);
    }
  }

  private readSpan(reader: BitReader, copy: Copy, tick: number): void {
    const ticks = reader.uint();
    if (ticks > 0) copy.changingSince = tick - ticks;
  }

  private readValues(reader: BitReader, copy: Copy): number {
    const { table, row } = copy;
    const count = readList(reader, table.list);
    for (let i = 0; i < count; i++) {
      const slot = table.list[i];
      readValue(reader, table, row, slot);
      this.markStale(copy, table.schema.slots[slot].field);
    }
    return count;
  }

  private readOwnershipIfAny(reader: BitReader, copy: Copy): void {
    if (!reader.flag()) return;
    readOwnership(reader, copy);
    this.replica.markChanged(copy);
  }

  private readArrivals(reader: BitReader, into: Copy[]): Copy[] {
    for (let id = 0; reader.flag(); ) {
      id += reader.int() + 1;
      into.push(this.readArrival(reader, id));
    }
    return into;
  }

  private readArrival(reader: BitReader, id: number): Copy {
    const schema = readSchema(reader, this.replica.registry);
    const copy = this.replica.copies.get(id) ?? this.construct(id, schema);
    if (copy.schema !== schema || copy.rosters++ > 0) malformed("an object arrives twice");
    readOwnership(reader, copy);
    this.replica.markChanged(copy);
    this.readValues(reader, copy);
    return copy;
  }

  private construct(id: number, schema: Schema): Copy {
    const { replica } = this;
    let object: Synchronisable | undefined;
    try {
      object = this.adopted.get(id) ?? new schema.Class();
      // What a getter would work out here could differ from the server's value, so a plain property hides it.
      for (const { name, getterOnly } of schema.fields) {
        if (getterOnly) defineField(object, name, (object as unknown as Members)[name]);
      }
    } catch (cause) {
      replica.report(callbackFailed(`Constructing a ${schema.name}`, cause));
    }
    const copy = new Copy(id, object ?? ({} as Synchronisable), replica.tables[schema.classID - 1], replica);
    replica.copies.set(id, copy);
    copy.alive = !!object;
    if (object) {
      adoptValues(copy, schema.fields, bindingOf(object));
      bind(object, copy);
      replica.population.add(id, copy);
      this.arrivals.push(copy);
    }
    return copy;
  }

  /** The owner's own fields are left alone: the server answers its writes through their claims. */
  private markStale(copy: Copy, field: Field): void {
    if (!copy.created || copy.claims?.[field.index]) return;
    const last = this.staleCopies.length - 1;
    if (last >= 0 && this.staleCopies[last] === copy && this.staleFields[last] === field) return;
    this.staleCopies.push(copy);
    this.staleFields.push(field);
  }

  /** Removes the departures from `first` on, which are in roster order. */
  private closeGaps(roster: Copy[], first: number): void {
    const { departures } = this;
    let kept = roster.indexOf(departures[first]);
    for (let at = kept, next = first; at < roster.length; at++) {
      if (next < departures.length && roster[at] === departures[next]) next++;
      else roster[kept++] = roster[at];
    }
    roster.length = kept;
  }
}
