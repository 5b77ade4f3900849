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
import { openFrame } from "../../transport/channel.js";
import { ClientObject } from "./client-object.js";
import { DecodedFrame } from "./decoded-frame.js";
import type { Replica } from "./replica.js";

/** Decodes a frame into the tables. It touches no instance, and runs no game code. Features register their own sections. */
export class FrameReader {
  readonly sections = new Map<number, (reader: BitReader) => unknown>();
  private readonly frame = new DecodedFrame();
  private readonly reader = new BitReader();

  constructor(private readonly replica: Replica) {
    const { sections, frame } = this;
    for (const tag of [Section.common, Section.personal]) {
      const roster: ClientObject[] = [];
      sections.set(tag, (reader) => this.readRoster(reader, roster));
    }
    sections.set(Section.lastValues, (reader) => this.readLastValues(reader));
    sections.set(Section.privateFields, (reader) => this.readPrivateFields(reader));
    sections.set(Section.ready, () => {
      frame.first = true;
    });
  }

  /** The result is reused for the next frame. */
  read(bytes: Uint8Array): DecodedFrame {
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

  readObject(reader: BitReader): ClientObject {
    return this.replica.objects.get(reader.uint()) ?? malformed("a record of an object that is not there");
  }

  /** The layout is beside the constants in protocol/record.ts. */
  private readRoster(reader: BitReader, roster: ClientObject[]): void {
    const { frame } = this;
    const departuresBefore = frame.departures.length;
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
        frame.departures.push(object);
      } else {
        if (reader.flag()) readOwnership(reader, object);
        if (reader.flag()) object.teleportedAt = frame.tick;
        this.readSpan(reader, object);
        frame.addUpdate(object, 0, 0);
        this.readValues(reader, object);
      }
    }
    if (frame.departures.length > departuresBefore) this.closeGaps(roster, departuresBefore);
    this.readArrivals(reader, roster);
  }

  private readLastValues(reader: BitReader): void {
    for (const object of this.readArrivals(reader, [])) {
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
        this.frame.addField(object, field);
      }
      this.readChanges(reader, object, readList(reader, table.list), 0);
      if (this.readValues(reader, object) > 0) this.readSpan(reader, object);
    }
  }

  private readRepeat(reader: BitReader, object: ClientObject): void {
    const { table, row } = object;
    const base = row * table.width;
    const mask = table.masks[row];
    const left = (mask & ~table.stepped) === 0 ? readShortCodes(reader, table, base, mask) : mask;
    this.frame.addUpdate(object, mask, left === 0 ? mask : (mask ^ left) | this.readPredicted(reader, object, left));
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
      if (bit === 0) this.frame.addField(object, table.schema.slots[slot].field);
      mask |= bit;
    }
    this.frame.addUpdate(object, mask, numeric);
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
      readValue(reader, table, row, slot);
      // An arrival is applied whole.
      if (object.created) this.frame.addField(object, table.schema.slots[slot].field);
    }
    return count;
  }

  private readArrivals(reader: BitReader, into: ClientObject[]): ClientObject[] {
    const { replica, frame } = this;
    for (let id = 0; reader.flag(); ) {
      id += reader.int() + 1;
      const table = replica.tables[reader.small()] ?? malformed("an unknown class");
      let object = replica.objects.get(id);
      if (object) {
        frame.addUpdate(object, 0, 0);
      } else {
        object = new ClientObject(id, table, replica);
        replica.objects.set(id, object);
        frame.arrivals.push(object);
      }
      if (object.table !== table || object.rosters++ > 0) malformed("an object arrives twice");
      readOwnership(reader, object);
      this.readValues(reader, object);
      into.push(object);
    }
    return into;
  }

  /** Removes the departures from `first` on, which are in roster order. */
  private closeGaps(roster: ClientObject[], first: number): void {
    const { departures } = this.frame;
    let kept = roster.indexOf(departures[first]);
    for (let at = kept, next = first; at < roster.length; at++) {
      if (next < departures.length && roster[at] === departures[next]) next++;
      else roster[kept++] = roster[at];
    }
    roster.length = kept;
  }
}
