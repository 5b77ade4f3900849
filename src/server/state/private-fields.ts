import type { BitWriter } from "../../codec/bit-writer.js";
import { Section } from "../../protocol/handshake.js";
import { CORRECT, GRANT, REVOKE, writeList, writeOwnership } from "../../protocol/record.js";
import { toClient } from "../../schema/direction.js";
import type { Field } from "../../schema/field.js";
import { IndexList } from "../../util/arrays.js";
import { Grant } from "../ownership/grant.js";
import type { Peer } from "../peer.js";
import type { Visibility } from "../visibility/visibility.js";
import type { Baseline, Detail } from "./baseline.js";
import type { Capturer } from "./capture.js";
import { type Roster, writeSpan } from "./roster.js";
import type { ServerObject } from "./server-object.js";

/**
 * Writes what differs from peer to peer: restricted fields, the right to write, and a despawned object's last values.
 * Each record follows a one bit, and is an ObjectID, one bit and the owner and mode, then four lists:
 *
 *   fields that are now hidden
 *   slots, and their changes
 *   slots, and their values, and if there are any, the ticks that they cover
 *   writable fields, each with REVOKE, or with GRANT or CORRECT, one bit for a lost write, and the change since the last
 */
export class DetailsWriter {
  private readonly hidden = new IndexList();
  private readonly changed = new IndexList();
  private readonly whole = new IndexList();
  private readonly claims = new IndexList();
  private readonly claimKinds = new IndexList();
  private readonly visible: boolean[] = [];
  private writer!: BitWriter;
  private peer!: Peer;
  private baseline!: Baseline;
  private hold = 0;
  private begun = false;

  constructor(
    private readonly capturer: Capturer,
    private readonly visibility: Visibility,
  ) {}

  /** Call it after the peer's rosters have been written. */
  write(writer: BitWriter, peer: Peer, visitors: ServerObject[], hold: number): void {
    const { baseline } = peer.session;
    const { due, guarded } = baseline;
    this.writer = writer;
    this.peer = peer;
    this.baseline = baseline;
    this.hold = hold;
    this.begun = false;
    this.follow(baseline.common);
    this.follow(baseline.personal);
    for (const object of visitors) {
      this.writeRecord(object, Infinity);
      baseline.forget(object);
    }
    if (due.size > 0) {
      for (const object of due) if (!object.schema.guarded) this.writeRecord(object, Infinity);
      due.clear();
    }
    if (guarded.size > 0) for (const object of guarded) this.writeRecord(object, Infinity);
    if (!this.begun) return;
    writer.flag(false);
    writer.align();
  }

  private follow({ arrivals, departures, departedSince }: Roster): void {
    const { baseline, peer } = this;
    const { log } = this.capturer;
    for (let i = 0; i < departures.count; i++) {
      if (log.detailed[departures.items[i]] === 0) continue;
      const object = log.object(departures.items[i]);
      // It may only have moved from one roster to the other.
      if (baseline.knows(object)) continue;
      if (!object.alive && this.visibility.sees(peer, object)) this.writeRecord(object, departedSince[i]);
      baseline.forget(object);
    }
    for (let i = 0; i < arrivals.count; i++) {
      if (log.detailed[arrivals.items[i]] === 0) continue;
      const object = log.object(arrivals.items[i]);
      if (object.schema.guarded) baseline.guarded.add(object);
      else if (object.isOwnedBy(peer)) baseline.due.add(object);
    }
  }

  /** Open slots that changed after `openSince` are included. */
  private writeRecord(object: ServerObject, openSince: number): void {
    const { baseline, visible, hidden, changed, whole, claims } = this;
    const { fields } = object.schema;
    let detail = baseline.details.get(object);
    if (!detail) {
      detail = { since: 0, sees: fields.map(() => false), grants: [] };
      baseline.details.set(object, detail);
    }
    const { log } = this.capturer;
    // Only values wait for the budget. Hiding a field, and answering a write, never do.
    const held = this.hold !== 0 && log.holds[object.index] === this.hold && object.schema.guarded;
    for (const field of fields) {
      visible[field.index] = field.open || this.visibility.seesField(this.peer, object, field);
      const revealed = visible[field.index] && !detail.sees[field.index];
      if (revealed && (!field.open || field.writable)) this.capturer.refresh(object);
    }
    hidden.count = changed.count = whole.count = claims.count = this.claimKinds.count = 0;
    for (const field of fields) {
      if (field.direction & toClient) this.listSlots(object, field, detail, openSince, held);
      if (field.writable) this.listClaim(object, field, detail);
      detail.sees[field.index] = visible[field.index];
    }
    const since = object.schema.guarded ? detail.since : baseline.sentTick;
    if (!held) detail.since = log.tick;
    const ownership = object.ownershipAt > openSince;
    if (ownership || hidden.count + changed.count + whole.count + claims.count > 0)
      this.writeLists(object, detail, ownership, since);
  }

  private listSlots(object: ServerObject, field: Field, detail: Detail, openSince: number, held: boolean): void {
    const { table, row } = object;
    const { previousTick } = this.capturer.log;
    const had = field.open || detail.sees[field.index];
    if (!this.visible[field.index]) {
      if (had) this.hidden.push(field.index);
      return;
    }
    if (held && had) return;
    // Without audience functions a record is written whenever there is news, and never held back.
    const heldSince = object.schema.guarded ? detail.since : this.baseline.sentTick;
    const since = field.open ? openSince : had ? heldSince : -1;
    const hasLastValue = !field.open && since === previousTick && object.capturedAsideAt <= previousTick;
    for (let slot = field.firstSlot; slot < field.endSlot; slot++) {
      if (table.stamps[row * table.width + slot] > since) (hasLastValue ? this.changed : this.whole).push(slot);
    }
  }

  private listClaim(object: ServerObject, { index }: Field, detail: Detail): void {
    const { peer } = this;
    const since = this.baseline.sentTick;
    const writable = this.visible[index] && object.isOwnedBy(peer) ? object.overrides?.writables[index] : undefined;
    const grant = detail.grants[index];
    let kind: number;
    if (!writable) {
      if (!grant) return;
      detail.grants[index] = undefined;
      kind = REVOKE;
    } else if (!grant || Math.max(object.ownershipAt, writable.overriddenAt, grant.brokenAt) > since) {
      detail.grants[index] ??= new Grant(this.capturer.log.tick);
      kind = GRANT;
    } else if (grant.lost || (writable.answeredAt > since && writable.knownTo !== peer)) {
      kind = CORRECT;
    } else {
      return;
    }
    this.claims.push(index);
    this.claimKinds.push(kind);
  }

  private writeLists(object: ServerObject, { grants }: Detail, ownership: boolean, since: number): void {
    const { writer, hidden, changed, whole, claims } = this;
    const { table, row } = object;
    const { log } = this.capturer;
    if (!this.begun) writer.bits(Section.details, 8);
    this.begun = true;
    writer.flag(true);
    writer.uint(object.id);
    if (writer.flag(ownership)) writeOwnership(writer, object);
    writeList(writer, hidden.items, hidden.count);
    writeList(writer, changed.items, changed.count);
    for (let i = 0; i < changed.count; i++) {
      table.writeSlotChange(writer, row, changed.items[i], 0);
    }
    table.writeValues(writer, row, whole.items, whole.count);
    if (whole.count > 0) writeSpan(writer, log, since);
    writeList(writer, claims.items, claims.count);
    for (let i = 0; i < claims.count; i++) {
      const kind = this.claimKinds.items[i];
      const writable = object.overrides?.writables[claims.items[i]];
      const grant = grants[claims.items[i]];
      writer.bits(kind, 2);
      if (!writable || !grant) continue;
      writer.flag(grant.lost);
      grant.lost = false;
      writable.writeChangeFrom(writer, grant.lastSent?.value);
      grant.noteSent(log.tick, writable.value, kind === GRANT, this.peer.session.channel.inFlight);
    }
  }
}
