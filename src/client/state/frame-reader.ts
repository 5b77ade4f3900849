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
import type { OwnerWrites } from "../ownership/owner-writes.js";
import { ClientObject } from "./client-object.js";
import type { Replica } from "./replica.js";

/** Reads the sections that carry state. Plain numbers go straight into the instances, and the rest waits for `apply`. */
export class FrameReader {
  arrivals: ClientObject[] = [];
  departures: ClientObject[] = [];
  /** By ObjectID: the game's own instances, for objects of this frame that it asked to have spawned. */
  readonly adopted = new Map<number, Synchronisable | undefined>();
  /** Fields to show once every object of the frame exists, as parallel lists. */
  private readonly staleObjects: ClientObject[] = [];
  private readonly staleFields: Field[] = [];

  constructor(
    private readonly replica: Replica,
    private readonly ownerWrites: OwnerWrites,
  ) {}

  /** The layout is beside the constants in protocol/record.ts. */
  readRoster(reader: BitReader, roster: ClientObject[], tick: number): void {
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
      const object = roster[at++];
      if (kind === REPEAT) {
        this.readRepeat(reader, object);
      } else if (kind === LISTED) {
        this.readListed(reader, object);
      } else if (kind === LEAVE) {
        object.rosters--;
        this.departures.push(object);
      } else {
        this.readOwnershipIfAny(reader, object);
        if (reader.flag()) object.teleportedAt = tick;
        this.readSpan(reader, object, tick);
        this.replica.markChanged(object);
        this.readValues(reader, object);
      }
    }
    if (this.departures.length > departuresBefore) this.closeGaps(roster, departuresBefore);
    this.readArrivals(reader, roster);
  }

  /** Objects that are here for one frame, to be called. */
  readVisitors(reader: BitReader): void {
    for (const object of this.readArrivals(reader, [])) {
      object.rosters--;
      this.departures.push(object);
    }
  }

  /** The layout is above the server's `DetailsWriter`. */
  readDetails(reader: BitReader, tick: number): void {
    while (reader.flag()) {
      const object = this.replica.copies.get(reader.uint()) ?? malformed("details of an object that is not there");
      const { table, row, schema } = object;
      const { fieldList } = table;
      this.readOwnershipIfAny(reader, object);
      for (let i = 0, count = readList(reader, fieldList); i < count; i++) {
        const field = schema.fields[fieldList[i]];
        table.clear(row, field.firstSlot, field.endSlot);
        this.markStale(object, field);
      }
      this.readChanges(reader, object, readList(reader, table.list), 0);
      if (this.readValues(reader, object) > 0) this.readSpan(reader, object, tick);
      for (let i = 0, count = readList(reader, fieldList); i < count; i++) {
        const field = schema.fields[fieldList[i]];
        if (!this.ownerWrites.readGrant(reader, object, field)) continue;
        this.staleObjects.push(object);
        this.staleFields.push(field);
      }
    }
  }

  /** Finishes the first half of the transaction: after this every value and reference is as the frame has it. */
  apply(): void {
    const { replica, staleObjects, staleFields } = this;
    if (this.arrivals.length + this.departures.length > 0) this.applyComingsAndGoings();
    for (let i = 0; i < staleObjects.length; i++) {
      const object = staleObjects[i];
      const field = staleFields[i];
      if (object.created)
        replica.show(object, field, field.writable, object.grants?.[field.index] ? "trust" : "compare");
    }
    if (staleObjects.length > 0) staleObjects.length = staleFields.length = 0;
    if (this.adopted.size > 0) this.adopted.clear();
    replica.retrySetters();
  }

  private applyComingsAndGoings(): void {
    const { replica } = this;
    this.departures = this.departures.filter((object) => object.rosters === 0);
    const leavers = this.departures.filter((object) => object.alive);
    for (const object of leavers) replica.withdraw(object);
    // Before the new objects are shown, so that only holders from earlier frames are visited.
    replica.resolveHolders([...this.arrivals, ...leavers.filter((object) => object.created)]);
    for (const object of this.arrivals) this.showArrival(object);
  }

  private showArrival(object: ClientObject): void {
    const { table, row } = object;
    let direct = object.grants ? 0 : table.scalarFields(row);
    try {
      table.assign(object.instance, table, row, direct, null);
    } catch {
      direct = 0;
    }
    // What the game has put in an instance of its own stays, if it is right.
    const adopted = this.adopted.size > 0 && !!this.adopted.get(object.id);
    for (const field of table.schema.fields) {
      if (field.firstSlot < MASK_SLOTS && ((direct >> field.firstSlot) & 1) === 1) continue;
      const chosen = adopted && !isShared((object.instance as unknown as Members)[field.name] as object);
      this.replica.show(object, field, true, chosen ? "trust" : "replace");
    }
    object.simple = object.alive;
  }

  private readRepeat(reader: BitReader, object: ClientObject): void {
    const { table, row } = object;
    const base = row * table.width;
    const mask = table.masks[row];
    const left = (mask & ~table.stepped) === 0 ? readShortCodes(reader, table, base, mask) : mask;
    this.assign(object, mask, left === 0 ? mask : (mask ^ left) | this.readPredicted(reader, object, left));
  }

  /** Returns those of the slots in `mask` that hold plain numbers. */
  private readPredicted(reader: BitReader, { table, row }: ClientObject, mask: number): number {
    let numeric = 0;
    for (let rest = mask; rest !== 0; rest &= rest - 1) {
      const slot = 31 - Math.clz32(rest & -rest);
      if (readSlotChange(reader, table, row, slot, table.deltas[row * table.width + slot])) numeric |= 1 << slot;
    }
    return numeric;
  }

  private readListed(reader: BitReader, object: ClientObject): void {
    const { table, row } = object;
    const carried = reader.flag() ? table.masks[row] : 0;
    const count = readList(reader, table.list);
    table.masks[row] = maskOf(table.list, count);
    this.readChanges(reader, object, count, carried);
  }

  private readChanges(reader: BitReader, object: ClientObject, count: number, carried: number): void {
    const { table } = object;
    const base = object.row * table.width;
    let mask = 0;
    let numeric = 0;
    for (let i = 0; i < count; i++) {
      const slot = table.list[i];
      const bit = slot < MASK_SLOTS ? 1 << slot : 0;
      const predicted = (carried & bit) === 0 ? 0 : table.deltas[base + slot];
      if (readSlotChange(reader, table, object.row, slot, predicted)) numeric |= bit;
      if (bit === 0) this.markStale(object, table.schema.slots[slot].field);
      mask |= bit;
    }
    this.assign(object, mask, numeric);
  }

  /** Of the changed slots in `mask`, those in `numeric` hold plain numbers. */
  private assign(object: ClientObject, mask: number, numeric: number): void {
    const { table } = object;
    let direct = object.simple && object.grants === null ? numeric & table.assignable : 0;
    try {
      if (direct !== 0) table.assign(object.instance, table, object.row, direct, object.holders);
    } catch {
      // The game has replaced a struct, or frozen something. The general path repairs or reports it.
      direct = 0;
    }
    if (object.observers !== null) this.replica.markChanged(object);
    for (let rest = mask & ~direct; rest !== 0; rest &= rest - 1) {
      this.markStale(object, table.schema.slots[31 - Math.clz32(rest & -rest)].field);
    }
  }

  private readSpan(reader: BitReader, object: ClientObject, tick: number): void {
    const ticks = reader.uint();
    if (ticks > 0) object.changingSince = tick - ticks;
  }

  private readValues(reader: BitReader, object: ClientObject): number {
    const { table, row } = object;
    const count = readList(reader, table.list);
    for (let i = 0; i < count; i++) {
      const slot = table.list[i];
      readValue(reader, table, row, slot);
      this.markStale(object, table.schema.slots[slot].field);
    }
    return count;
  }

  private readOwnershipIfAny(reader: BitReader, object: ClientObject): void {
    if (!reader.flag()) return;
    readOwnership(reader, object);
    this.replica.markChanged(object);
  }

  private readArrivals(reader: BitReader, into: ClientObject[]): ClientObject[] {
    for (let id = 0; reader.flag(); ) {
      id += reader.int() + 1;
      into.push(this.readArrival(reader, id));
    }
    return into;
  }

  private readArrival(reader: BitReader, id: number): ClientObject {
    const schema = readSchema(reader, this.replica.registry);
    const object = this.replica.copies.get(id) ?? this.construct(id, schema);
    if (object.schema !== schema || object.rosters++ > 0) malformed("an object arrives twice");
    readOwnership(reader, object);
    this.replica.markChanged(object);
    this.readValues(reader, object);
    return object;
  }

  private construct(id: number, schema: Schema): ClientObject {
    const { replica } = this;
    let instance: Synchronisable | undefined;
    try {
      instance = this.adopted.get(id) ?? new schema.Class();
      // What a getter would work out here could differ from the server's value, so a plain property hides it.
      for (const { name, getterOnly } of schema.fields) {
        if (getterOnly) defineField(instance, name, (instance as unknown as Members)[name]);
      }
    } catch (cause) {
      replica.report(callbackFailed(`Constructing a ${schema.name}`, cause));
    }
    const object = new ClientObject(
      id,
      instance ?? ({} as Synchronisable),
      replica.tables[schema.classID - 1],
      replica,
    );
    replica.copies.set(id, object);
    object.alive = !!instance;
    if (instance) {
      adoptValues(object, schema.fields, bindingOf(instance));
      bind(instance, object);
      replica.population.add(id, object);
      this.arrivals.push(object);
    }
    return object;
  }

  /** The owner's own fields are left alone: the server answers its writes through their claims. */
  private markStale(object: ClientObject, field: Field): void {
    if (!object.created || object.grants?.[field.index]) return;
    const last = this.staleObjects.length - 1;
    if (last >= 0 && this.staleObjects[last] === object && this.staleFields[last] === field) return;
    this.staleObjects.push(object);
    this.staleFields.push(field);
  }

  /** Removes the departures from `first` on, which are in roster order. */
  private closeGaps(roster: ClientObject[], first: number): void {
    const { departures } = this;
    let kept = roster.indexOf(departures[first]);
    for (let at = kept, next = first; at < roster.length; at++) {
      if (next < departures.length && roster[at] === departures[next]) next++;
      else roster[kept++] = roster[at];
    }
    roster.length = kept;
  }
}
