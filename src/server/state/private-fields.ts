import type { BitWriter } from "../../codec/bit-writer.js";
import { writeList, writeSpan } from "../../protocol/record.js";
import { Section } from "../../protocol/sections.js";
import type { Field } from "../../schema/field.js";
import type { SomePeer } from "../../schema/synchronisable.js";
import { IndexList } from "../../util/arrays.js";
import type { Baselines, PrivateState } from "./baseline.js";
import type { Capturer } from "./capture.js";
import type { Frame } from "./frame.js";
import type { Roster } from "./roster.js";
import type { Selector } from "./selection.js";
import type { ServerObject } from "./server-object.js";

/**
 * Writes the fields that only some peers see. Each record follows a one bit, and is an ObjectID and three lists:
 *
 *   fields that are now hidden
 *   slots, and their changes
 *   slots, and their values, and if there are any, the ticks that they cover
 */
export class PrivateFields {
  private readonly hidden = new IndexList();
  private readonly changed = new IndexList();
  private readonly whole = new IndexList();
  /** By slot, for those in `whole`: the tick up to which the peer has it. */
  private readonly sinces: number[] = [];
  private readonly anyGuarded: boolean;
  private begun = false;

  constructor(
    private readonly capturer: Capturer,
    private readonly selector: Selector,
    private readonly peers: ReadonlySet<SomePeer>,
    private readonly baselines: Baselines,
  ) {
    this.anyGuarded = capturer.tables.some(({ schema }) => schema.guarded);
  }

  /** Has the next frame to each of an object's owners look at it. */
  tellOwners(object: ServerObject): void {
    if (!object.table.hasPrivateState || !object.ownedBy) return;
    for (const { session } of object.ownedBy === "everyone" ? this.peers : [object.ownedBy]) {
      const baseline = this.baselines.get(session);
      if (baseline?.knows(object)) baseline.due.add(object);
    }
  }

  /** Asks the functions that are the audiences of fields. Call it once the frame's objects have been selected. */
  select(frame: Frame): void {
    if (!this.anyGuarded) return;
    const { capturer } = this;
    const { baseline, recipient } = frame;
    for (const object of baseline.guarded) {
      const { sees, selected } = baseline.privateStates.get(object) as PrivateState;
      this.selectFields(recipient.peer, object, selected);
      if (selected.some((yes, i) => yes && !sees[i])) capturer.reveal(object);
    }
    for (const { entering } of [baseline.common, baseline.personal]) {
      for (let i = 0; i < entering.count; i++) {
        const object = capturer.log.object(entering.items[i]);
        if (!object.schema.guarded || baseline.guarded.has(object)) continue;
        frame.selectedFields ??= new Map();
        frame.selectedFields.set(object, this.selectFields(recipient.peer, object, []));
      }
    }
  }

  /** Call it after the frame's rosters have been written. */
  write(writer: BitWriter, frame: Frame): void {
    const { baseline } = frame;
    const { common, personal, due, guarded } = baseline;
    this.begun = false;
    if (due.size > 0) for (const object of due) if (!baseline.knows(object)) this.noteGone(frame, object);
    this.follow(frame, common);
    this.follow(frame, personal);
    if (frame.passing)
      for (const object of frame.passing) if (object.table.hasPrivateState) this.noteGone(frame, object);
    if (due.size > 0) {
      for (const object of due) if (!guarded.has(object)) this.writeRecord(writer, frame, object);
      due.clear();
    }
    if (guarded.size > 0) for (const object of guarded) this.writeRecord(writer, frame, object);
    if (!this.begun) return;
    writer.flag(false);
    writer.align();
  }

  private selectFields(peer: SomePeer, object: ServerObject, into: boolean[]): boolean[] {
    for (const field of object.schema.fields)
      into[field.index] = field.open || this.selector.seesField(peer, object, field);
    return into;
  }

  private follow(frame: Frame, { moved, movedByOwner }: Roster): void {
    if (moved.length + movedByOwner.size === 0) return;
    const { baseline, recipient } = frame;
    for (const objects of [moved, movedByOwner.get(recipient.peer) ?? []]) {
      for (const object of objects) {
        if (!baseline.knows(object)) this.noteGone(frame, object);
        else (object.schema.guarded ? baseline.guarded : baseline.due).add(object);
      }
    }
  }

  /** A despawned object gets one more record, if the peer could see it to the last. */
  private noteGone(frame: Frame, object: ServerObject): void {
    const { baseline, recipient } = frame;
    const concerned = object.schema.guarded || object.isOwnedBy(recipient.peer) || baseline.privateStates.has(object);
    if (!concerned) {
      baseline.due.delete(object);
      return;
    }
    frame.gone ??= [];
    frame.gone.push(object);
    baseline.guarded.delete(object);
    if (!object.alive && this.selector.sawLast(object, recipient.peer)) baseline.due.add(object);
    else baseline.due.delete(object);
  }

  private writeRecord(writer: BitWriter, frame: Frame, object: ServerObject): void {
    const { hidden, changed, whole } = this;
    const { baseline, recipient } = frame;
    const { schema } = object;
    let state = baseline.privateStates.get(object);
    if (!state) {
      state = {
        since: 0,
        shownAt: null,
        sees: schema.fields.map(() => false),
        selected: frame.selectedFields?.get(object) ?? [],
      };
      baseline.privateStates.set(object, state);
    }
    // These take no game code to work out.
    if (!schema.guarded || !object.alive) this.selectFields(recipient.peer, object, state.selected);
    // Only values can be held back, and only where a record is written for every frame. Hiding a field never is.
    const held = schema.guarded && !!frame.holds?.(object.index);
    const since = schema.guarded ? state.since : baseline.sentTick;
    hidden.count = changed.count = whole.count = 0;
    for (const field of schema.restricted) {
      const had = state.sees[field.index];
      if (!state.selected[field.index]) had && hidden.push(field.index);
      else if (!held || !had)
        this.listSlots(object, field, had ? Math.max(since, state.shownAt?.[field.index] ?? 0) : -1);
      if (!held || had) continue;
      state.shownAt ??= [];
      state.shownAt[field.index] = this.capturer.log.tick;
    }
    for (let i = 0; i < state.sees.length; i++) state.sees[i] = state.selected[i];
    if (!held) state.since = this.capturer.log.tick;
    frame.reviewed ??= [];
    frame.reviewed.push(object);
    if (!schema.guarded && !object.isOwnedBy(recipient.peer)) {
      frame.gone ??= [];
      frame.gone.push(object);
    }
    if (hidden.count + changed.count + whole.count > 0) this.writeLists(writer, object, since);
  }

  private listSlots({ table, row, capturedAsideAt }: ServerObject, field: Field, since: number): void {
    const { previousTick } = this.capturer.log;
    const list = since === previousTick && capturedAsideAt <= previousTick ? this.changed : this.whole;
    for (let slot = field.firstSlot; slot < field.endSlot; slot++) {
      if (table.stamps[row * table.width + slot] <= since) continue;
      list.push(slot);
      this.sinces[slot] = since;
    }
  }

  private writeLists(writer: BitWriter, { id, table, row }: ServerObject, since: number): void {
    const { hidden, changed, whole } = this;
    const { previousTick, tick } = this.capturer.log;
    if (!this.begun) writer.bits(Section.privateFields, 8);
    this.begun = true;
    writer.flag(true);
    writer.uint(id);
    writeList(writer, hidden.items, hidden.count);
    writeList(writer, changed.items, changed.count);
    for (let i = 0; i < changed.count; i++) table.records.writeSlotChange(writer, row, changed.items[i]);
    writeList(writer, whole.items, whole.count);
    for (let i = 0; i < whole.count; i++)
      table.records.writeSlot(writer, row, whole.items[i], this.sinces[whole.items[i]]);
    if (whole.count > 0) writeSpan(writer, since, previousTick, tick);
  }
}
