import type { BitWriter } from "../../codec/bit-writer.js";
import { writeList, writeSpan } from "../../protocol/record.js";
import { Section } from "../../protocol/sections.js";
import type { Field } from "../../schema/field.js";
import type { SomePeer } from "../../schema/synchronisable.js";
import { IndexList } from "../../util/arrays.js";
import type { Baseline, Baselines } from "./baseline.js";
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
  private readonly anyGrouped: boolean;
  private readonly anyAudience: boolean;
  /** The objects of the frame at hand whose values have to wait. */
  private readonly held: ServerObject[] = [];
  private begun = false;

  constructor(
    private readonly capturer: Capturer,
    private readonly selector: Selector,
    private readonly peers: ReadonlySet<SomePeer>,
    private readonly baselines: Baselines,
  ) {
    this.anyGuarded = capturer.tables.some(({ schema }) => schema.guarded);
    this.anyGrouped = capturer.tables.some(({ schema }) => schema.grouped);
    this.anyAudience = capturer.tables.some(({ schema }) =>
      schema.fields.some(({ audience }) => audience !== "everyone"),
    );
  }

  /** Has the next frame to each peer that may have an object's private state look at it. */
  tellViewers(object: ServerObject): void {
    const { table, ownedBy, schema } = object;
    if (!table.hasPrivateState) return;
    if (ownedBy) this.tell(object, ownedBy === "everyone" ? this.peers : [ownedBy]);
    if (schema.restricted.length > 0 && !schema.guarded)
      for (const peers of this.selector.viewersOfFields(object)) this.tell(object, peers);
  }

  tell(object: ServerObject, peers: Iterable<SomePeer>): void {
    for (const { session } of peers) {
      const baseline = this.baselines.get(session);
      if (baseline?.knows(object)) baseline.due.add(object);
    }
  }

  /** Works out which fields a peer sees, wherever that may have changed. Call it once the frame's objects have been selected. */
  select(frame: Frame): void {
    if (!this.anyAudience) return;
    const { baseline } = frame;
    const { peer } = frame.recipient;
    const version = this.selector.versionOf(peer);
    const hasChanged = version !== baseline.version;
    baseline.version = version;
    if (hasChanged) this.reviewAll(baseline);
    if (baseline.due.size > 0 && (this.anyGrouped || hasChanged || baseline.partial || frame.ranked))
      for (const object of baseline.due) if (object.alive && !object.schema.guarded) this.reselect(frame, object);
    if (!this.anyGuarded) return;
    for (const object of baseline.guarded) this.reselect(frame, object);
    for (const { entering } of baseline.rosters) {
      for (let i = 0; i < entering.count; i++) {
        const object = this.capturer.log.object(entering.items[i]);
        if (!object.schema.guarded || baseline.guarded.has(object)) continue;
        frame.selectedFields ??= new Map();
        frame.selectedFields.set(object, this.selectFields(peer, object, []));
      }
    }
  }

  private reviewAll({ rosters, due }: Baseline): void {
    for (const { indexes, count } of rosters) {
      for (let place = 0; place < count; place++) {
        const object = this.capturer.log.object(indexes[place]);
        const { restricted, grouped, guarded } = object.schema;
        if ((restricted.length > 0 || grouped) && !guarded) due.add(object);
      }
    }
  }

  private reselect({ baseline, recipient }: Frame, object: ServerObject): void {
    const state = baseline.privateStates.get(object);
    const selected = this.selectFields(recipient.peer, object, state?.selected ?? []);
    if (object.schema.restricted.some(({ index }) => selected[index] && !state?.sees[index]))
      this.capturer.reveal(object);
  }

  /** Call it after the frame's rosters have been written. */
  write(writer: BitWriter, frame: Frame): void {
    const { baseline } = frame;
    const { common, personal, tracked, due, guarded } = baseline;
    this.begun = false;
    if (due.size > 0) for (const object of due) if (!baseline.knows(object)) this.noteGone(frame, object);
    this.follow(frame, common);
    this.follow(frame, personal);
    if (tracked) this.follow(frame, tracked);
    if (frame.passing)
      for (const object of frame.passing) if (object.table.hasPrivateState) this.noteGone(frame, object);
    if (due.size > 0) {
      for (const object of due) if (!guarded.has(object)) this.writeRecord(writer, frame, object);
      due.clear();
      if (this.held.length > 0) for (const object of this.held.splice(0)) due.add(object);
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
    const { peer } = recipient;
    for (const objects of peer.seesAll ? [moved, ...movedByOwner.values()] : [moved, movedByOwner.get(peer) ?? []]) {
      for (const object of objects) {
        if (!baseline.knows(object)) this.noteGone(frame, object);
        else (object.schema.guarded ? baseline.guarded : baseline.due).add(object);
      }
    }
  }

  /** A despawned object gets one more record, if the peer could see it to the last. */
  private noteGone(frame: Frame, object: ServerObject): void {
    const { baseline, recipient } = frame;
    const { guarded, grouped } = object.schema;
    const { peer } = recipient;
    const concerned =
      guarded || grouped || peer.seesAll || object.isOwnedBy(peer) || baseline.privateStates.has(object);
    if (!concerned) {
      baseline.due.delete(object);
      return;
    }
    frame.gone ??= [];
    frame.gone.push(object);
    baseline.guarded.delete(object);
    if (!object.alive && this.selector.sawLast(object, peer)) baseline.due.add(object);
    else baseline.due.delete(object);
  }

  private writeRecord(writer: BitWriter, frame: Frame, object: ServerObject): void {
    const { hidden, changed, whole } = this;
    const { baseline, recipient } = frame;
    const { schema } = object;
    let state = baseline.privateStates.get(object);
    if (!state) {
      state = {
        heldSince: null,
        shownAt: null,
        sees: schema.fields.map(() => false),
        selected: frame.selectedFields?.get(object) ?? [],
      };
      baseline.privateStates.set(object, state);
    }
    // These take no game code to work out.
    if (!schema.guarded || !object.alive) this.selectFields(recipient.peer, object, state.selected);
    // Only values can be held back. Hiding or showing a field never is.
    const held = !!frame.holds?.(object.index);
    const since = baseline.sinceOf(state);
    let seesAny = false;
    hidden.count = changed.count = whole.count = 0;
    for (const field of schema.restricted) {
      const had = state.sees[field.index];
      seesAny ||= state.selected[field.index];
      if (!state.selected[field.index]) had && hidden.push(field.index);
      else if (!held || !had)
        this.listSlots(object, field, had ? Math.max(since, state.shownAt?.[field.index] ?? 0) : -1);
      if (!held || had) continue;
      state.shownAt ??= [];
      state.shownAt[field.index] = this.capturer.log.tick;
    }
    for (let i = 0; i < state.sees.length; i++) state.sees[i] = state.selected[i];
    state.heldSince = held ? since : null;
    if (held && seesAny && !schema.guarded) this.held.push(object);
    else if (!seesAny) state.heldSince = null;
    frame.reviewed ??= [];
    frame.reviewed.push(object);
    if (!schema.guarded && !seesAny && !object.isOwnedBy(recipient.peer)) {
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
