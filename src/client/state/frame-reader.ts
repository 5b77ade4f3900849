import { BitReader } from "../../codec/bit-reader.js";
import { malformed } from "../../errors.js";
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
  readSpan,
  readValue,
} from "../../protocol/record.js";
import { Section } from "../../protocol/sections.js";
import type { Slot } from "../../schema/field.js";
import { openFrame } from "../../transport/channel.js";
import { IndexList } from "../../util/arrays.js";
import { ClientObject } from "./client-object.js";
import { DecodedFrame } from "./decoded-frame.js";
import type { Replica } from "./replica.js";
import type { ClientTable } from "./table.js";

/** Decodes a frame into the tables. It touches no instance, and runs no game code. Features register their own sections. */
export class FrameReader {
  readonly sections = new Map<number, (reader: BitReader) => unknown>();
  readonly frame = new DecodedFrame();
  /** Set while an inspector is open: told how many bits each value has taken. */
  meter: ((slot: Slot, bits: number) => void) | null = null;
  private readonly reader = new BitReader();
  /**
   * Objects that have an instance before their arrival: predicted spawns, and those from before a restart of the server,
   * which are gone unless its first state brings them again. Each is taken out when it comes.
   */
  readonly awaited: Set<ClientObject>;

  constructor(
    protected readonly replica: Replica,
    protected readonly tables: ClientTable[] = replica.tables,
    protected readonly objects: Map<number, ClientObject> = replica.objects,
  ) {
    const { sections, frame } = this;
    this.awaited = new Set(replica.objects.values());
    for (const object of this.awaited) object.rosters = 0;
    for (const tag of [Section.common, Section.personal, Section.tracked]) {
      const roster = new IndexList();
      sections.set(tag, (reader) => this.readRoster(reader, roster));
    }
    sections.set(Section.lastValues, (reader) => this.readLastValues(reader));
    sections.set(Section.privateFields, (reader) => this.readPrivateFields(reader));
    sections.set(Section.ready, () => {
      frame.first = true;
    });
    sections.set(Section.remaining, (reader) => {
      frame.remaining = reader.uint();
    });
  }

  /** The result is reused for the next frame. */
  read(bytes: Uint8Array): DecodedFrame {
    const frame = this.decode(bytes);
    if (frame.first) {
      for (const object of this.awaited) frame.departures.push(object);
      this.awaited.clear();
    }
    return frame;
  }

  readObject(reader: BitReader): ClientObject {
    return this.objects.get(reader.uint()) ?? malformed("a record of an object that is not there");
  }

  protected decode(bytes: Uint8Array): DecodedFrame {
    const { reader, frame } = this;
    frame.begin(openFrame(reader, bytes));
    while (reader.remaining > 0) {
      (this.sections.get(reader.bits(8)) ?? malformed("an unknown section"))(reader);
      reader.align();
    }
    // One that is on a roster again has only moved there, and one with last values is listed twice.
    if (frame.departures.length > 0)
      frame.departures = [...new Set(frame.departures)].filter(({ rosters }) => rosters === 0);
    return frame;
  }

  /**
   * The layout is beside the constants in protocol/record.ts. A roster has two numbers for each object, its class and its
   * row, so that the usual record touches nothing but the table.
   */
  private readRoster(reader: BitReader, roster: IndexList): void {
    const { frame, tables } = this;
    const { items, count } = roster;
    let firstGap = count;
    let at = 0;
    for (;;) {
      if (this.meter === null) at = this.readStreak(reader, items, at, count);
      at += 2 * reader.small();
      const kind = readKind(reader);
      if (kind === END) break;
      if (at >= count) malformed("a record of an object that is not there");
      const table = tables[items[at]];
      const row = items[at + 1];
      at += 2;
      if (kind === REPEAT) {
        table.addUpdate(row, table.masks[row], this.readPredicted(reader, table, row, table.masks[row]));
      } else if (kind === LISTED) {
        this.readListed(reader, table, row);
      } else if (kind === LEAVE) {
        const object = table.objectAt(row);
        items[at - 2] = items[at - 1] = -1;
        firstGap = Math.min(firstGap, at - 2);
        object.rosters--;
        frame.departures.push(object);
      } else {
        const object = table.objectAt(row);
        if (reader.flag()) this.readOwnership(reader, object);
        if (reader.flag()) object.teleportedAt = frame.tick;
        this.readSpan(reader, object);
        object.table.addUpdate(object.row, 0, 0);
        this.readValues(reader, object);
      }
    }
    roster.count = firstGap;
    for (let i = firstGap; i < count; i++) if (items[i] >= 0) items[roster.count++] = items[i];
    for (const { classID, row } of this.readArrivals(reader)) {
      roster.push(classID - 1);
      roster.push(row);
    }
  }

  private readLastValues(reader: BitReader): void {
    for (const object of this.readArrivals(reader)) {
      object.rosters--;
      this.frame.departures.push(object);
    }
  }

  /** The layout is above the server's `PrivateFields`. */
  private readPrivateFields(reader: BitReader): void {
    while (reader.flag()) {
      const object = this.readObject(reader);
      const { table, row, schema } = object;
      for (let i = 0, count = readList(reader, table.fieldList); i < count; i++) {
        const field = schema.fields[table.fieldList[i]];
        table.clear(row, field.firstSlot, field.endSlot);
        this.frame.changed.add(object, field);
      }
      this.readChanges(reader, table, row, readList(reader, table.list), 0);
      if (this.readValues(reader, object) > 0) this.readSpan(reader, object);
    }
  }

  /** The usual record is a gap of 0 and REPEAT, which are a one bit each. Returns the place after a run of them. */
  private readStreak(reader: BitReader, roster: Int32Array, from: number, end: number): number {
    const { tables } = this;
    let at = from;
    for (; at < end; at += 2) {
      const word = reader.peek();
      if ((word & 0b11) !== 0b11) break;
      const table = tables[roster[at]];
      const row = roster[at + 1];
      const mask = table.masks[row];
      const stepped = (mask & ~table.stepped) === 0 ? mask : 0;
      const left = readShortCodes(reader, table, Math.imul(row, table.width), stepped, word, 2) | (mask ^ stepped);
      table.addUpdate(row, mask, left === 0 ? mask : (mask ^ left) | this.readPredicted(reader, table, row, left));
    }
    return at;
  }

  /** Returns those of the slots in `mask` that hold plain numbers. */
  private readPredicted(reader: BitReader, table: ClientTable, row: number, mask: number): number {
    let numeric = 0;
    for (let rest = mask; rest !== 0; rest &= rest - 1) {
      const slot = 31 - Math.clz32(rest & -rest);
      if (this.readSlot(reader, table, row, slot, true)) numeric |= 1 << slot;
    }
    return numeric;
  }

  private readSlot(reader: BitReader, table: ClientTable, row: number, slot: number, carried: boolean): boolean {
    if (this.meter === null) return readSlotChange(reader, table, row, slot, carried);
    const before = reader.remaining;
    const isNumber = readSlotChange(reader, table, row, slot, carried);
    this.meter(table.schema.slots[slot], before - reader.remaining);
    return isNumber;
  }

  private readListed(reader: BitReader, table: ClientTable, row: number): void {
    const carried = reader.flag() ? table.masks[row] : 0;
    const count = readList(reader, table.list);
    table.masks[row] = maskOf(table.list, count);
    this.readChanges(reader, table, row, count, carried);
  }

  private readChanges(reader: BitReader, table: ClientTable, row: number, count: number, carried: number): void {
    let mask = 0;
    let numeric = 0;
    for (let i = 0; i < count; i++) {
      const slot = table.list[i];
      const bit = slot < MASK_SLOTS ? 1 << slot : 0;
      if (this.readSlot(reader, table, row, slot, (carried & bit) !== 0)) numeric |= bit;
      if (bit === 0) this.frame.changed.add(table.objectAt(row), table.schema.slots[slot].field);
      mask |= bit;
    }
    table.addUpdate(row, mask, numeric);
  }

  private readOwnership(reader: BitReader, object: ClientObject): void {
    const { parentID } = object;
    readOwnership(reader, object);
    if (object.parentID === parentID) return;
    object.teleportedAt = this.frame.tick;
    this.frame.moves.push([object, parentID]);
  }

  private readSpan(reader: BitReader, object: ClientObject): void {
    const since = readSpan(reader, this.frame.tick);
    if (since >= 0) object.changingSince = since;
  }

  private readValues(reader: BitReader, object: ClientObject): number {
    const { table, row } = object;
    const count = readList(reader, table.list);
    for (let i = 0; i < count; i++) {
      const slot = table.list[i];
      const before = reader.remaining;
      readValue(reader, table, row, slot);
      this.meter?.(table.schema.slots[slot], before - reader.remaining);
      // An arrival is applied whole.
      if (object.created) this.frame.changed.add(object, table.schema.slots[slot].field);
    }
    return count;
  }

  /** Forgets what an awaited object had in the slots that its arrival has not listed. */
  private renew(object: ClientObject, count: number): void {
    const { table, row, schema } = object;
    for (let slot = 0, i = 0; slot < table.width; slot++) {
      if (i < count && table.list[i] === slot) i++;
      else table.clear(row, slot, slot + 1);
    }
    object.teleportedAt = this.frame.tick;
    for (const field of schema.fields) this.frame.changed.add(object, field);
  }

  private readArrivals(reader: BitReader): ClientObject[] {
    const listed: ClientObject[] = [];
    const { replica, tables, objects, frame } = this;
    for (let id = 0; reader.flag(); ) {
      id += reader.int() + 1;
      const table = tables[reader.small()] ?? malformed("an unknown class");
      let object = objects.get(id);
      if (object) {
        object.table.addUpdate(object.row, 0, 0);
      } else {
        object = new ClientObject(id, table, replica);
        objects.set(id, object);
        frame.arrivals.push(object);
      }
      if (object.table !== table || object.rosters++ > 1) malformed("an object arrives twice");
      this.readOwnership(reader, object);
      const count = this.readValues(reader, object);
      if (this.awaited.size > 0 && this.awaited.delete(object)) this.renew(object, count);
      listed.push(object);
    }
    return listed;
  }
}
