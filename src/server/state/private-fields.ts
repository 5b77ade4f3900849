import type { BitWriter } from "../../codec/bit-writer.js";
import { Section } from "../../protocol/handshake.js";
import { CORRECT, GRANT, REVOKE, writeList, writeOwnership } from "../../protocol/record.js";
import { toClient } from "../../schema/direction.js";
import type { Field } from "../../schema/field.js";
import { IndexList } from "../../util/arrays.js";
import { Grant } from "../ownership/grant.js";
import type { Peer } from "../peer.js";
import type { Visibility } from "../visibility/visibility.js";
import type { Detail, Knowledge } from "./baseline.js";
import type { Capturer } from "./capture.js";
import { type Roster, writeSpan } from "./roster.js";
import type { Entry } from "./server-object.js";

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
  private knowledge!: Knowledge;
  private hold = 0;
  private begun = false;

  constructor(
    private readonly capturer: Capturer,
    private readonly visibility: Visibility,
  ) {}

  /** Call it after the peer's rosters have been written. */
  write(writer: BitWriter, peer: Peer, visitors: Entry[], hold: number): void {
    const { knowledge } = peer.connection;
    const { due, guarded } = knowledge;
    this.writer = writer;
    this.peer = peer;
    this.knowledge = knowledge;
    this.hold = hold;
    this.begun = false;
    this.follow(knowledge.common);
    this.follow(knowledge.personal);
    for (const entry of visitors) {
      this.writeRecord(entry, Infinity);
      knowledge.forget(entry);
    }
    if (due.size > 0) {
      for (const entry of due) if (!entry.schema.guarded) this.writeRecord(entry, Infinity);
      due.clear();
    }
    if (guarded.size > 0) for (const entry of guarded) this.writeRecord(entry, Infinity);
    if (!this.begun) return;
    writer.flag(false);
    writer.align();
  }

  private follow({ arrivals, departures, departedSince }: Roster): void {
    const { knowledge, peer } = this;
    const { ledger } = this.capturer;
    for (let i = 0; i < departures.count; i++) {
      if (ledger.detailed[departures.items[i]] === 0) continue;
      const entry = ledger.entry(departures.items[i]);
      // It may only have moved from one roster to the other.
      if (knowledge.knows(entry)) continue;
      if (!entry.alive && this.visibility.sees(peer, entry)) this.writeRecord(entry, departedSince[i]);
      knowledge.forget(entry);
    }
    for (let i = 0; i < arrivals.count; i++) {
      if (ledger.detailed[arrivals.items[i]] === 0) continue;
      const entry = ledger.entry(arrivals.items[i]);
      if (entry.schema.guarded) knowledge.guarded.add(entry);
      else if (entry.isOwnedBy(peer)) knowledge.due.add(entry);
    }
  }

  /** Open slots that changed after `openSince` are included. */
  private writeRecord(entry: Entry, openSince: number): void {
    const { knowledge, visible, hidden, changed, whole, claims } = this;
    const { fields } = entry.schema;
    let detail = knowledge.details.get(entry);
    if (!detail) {
      detail = { since: 0, sees: fields.map(() => false), grants: [] };
      knowledge.details.set(entry, detail);
    }
    const { ledger } = this.capturer;
    // Only values wait for the budget. Hiding a field, and answering a write, never do.
    const held = this.hold !== 0 && ledger.holds[entry.index] === this.hold && entry.schema.guarded;
    for (const field of fields) {
      visible[field.index] = field.open || this.visibility.seesField(this.peer, entry, field);
      const revealed = visible[field.index] && !detail.sees[field.index];
      if (revealed && (!field.open || field.writable)) this.capturer.refresh(entry);
    }
    hidden.count = changed.count = whole.count = claims.count = this.claimKinds.count = 0;
    for (const field of fields) {
      if (field.direction & toClient) this.listSlots(entry, field, detail, openSince, held);
      if (field.writable) this.listClaim(entry, field, detail);
      detail.sees[field.index] = visible[field.index];
    }
    const since = entry.schema.guarded ? detail.since : knowledge.sentTick;
    if (!held) detail.since = ledger.tick;
    const ownership = entry.ownershipAt > openSince;
    if (ownership || hidden.count + changed.count + whole.count + claims.count > 0)
      this.writeLists(entry, detail, ownership, since);
  }

  private listSlots(entry: Entry, field: Field, detail: Detail, openSince: number, held: boolean): void {
    const { table, row } = entry;
    const { previousTick } = this.capturer.ledger;
    const had = field.open || detail.sees[field.index];
    if (!this.visible[field.index]) {
      if (had) this.hidden.push(field.index);
      return;
    }
    if (held && had) return;
    // Without audience functions a record is written whenever there is news, and never held back.
    const heldSince = entry.schema.guarded ? detail.since : this.knowledge.sentTick;
    const since = field.open ? openSince : had ? heldSince : -1;
    const hasLastValue = !field.open && since === previousTick && entry.capturedAsideAt <= previousTick;
    for (let slot = field.firstSlot; slot < field.endSlot; slot++) {
      if (table.stamps[row * table.width + slot] > since) (hasLastValue ? this.changed : this.whole).push(slot);
    }
  }

  private listClaim(entry: Entry, { index }: Field, detail: Detail): void {
    const { peer } = this;
    const since = this.knowledge.sentTick;
    const writable = this.visible[index] && entry.isOwnedBy(peer) ? entry.authority?.writables[index] : undefined;
    const grant = detail.grants[index];
    let kind: number;
    if (!writable) {
      if (!grant) return;
      detail.grants[index] = undefined;
      kind = REVOKE;
    } else if (!grant || Math.max(entry.ownershipAt, writable.overriddenAt, grant.brokenAt) > since) {
      detail.grants[index] ??= new Grant(this.capturer.ledger.tick);
      kind = GRANT;
    } else if (grant.lost || (writable.answeredAt > since && writable.knownTo !== peer)) {
      kind = CORRECT;
    } else {
      return;
    }
    this.claims.push(index);
    this.claimKinds.push(kind);
  }

  private writeLists(entry: Entry, { grants }: Detail, ownership: boolean, since: number): void {
    const { writer, hidden, changed, whole, claims } = this;
    const { table, row } = entry;
    const { ledger } = this.capturer;
    if (!this.begun) writer.bits(Section.details, 8);
    this.begun = true;
    writer.flag(true);
    writer.uint(entry.id);
    if (writer.flag(ownership)) writeOwnership(writer, entry);
    writeList(writer, hidden.items, hidden.count);
    writeList(writer, changed.items, changed.count);
    for (let i = 0; i < changed.count; i++) {
      table.writeSlotChange(writer, row, changed.items[i], 0);
    }
    table.writeValues(writer, row, whole.items, whole.count);
    if (whole.count > 0) writeSpan(writer, ledger, since);
    writeList(writer, claims.items, claims.count);
    for (let i = 0; i < claims.count; i++) {
      const kind = this.claimKinds.items[i];
      const writable = entry.authority?.writables[claims.items[i]];
      const grant = grants[claims.items[i]];
      writer.bits(kind, 2);
      if (!writable || !grant) continue;
      writer.flag(grant.lost);
      grant.lost = false;
      writable.writeChangeFrom(writer, grant.lastSent?.value);
      grant.noteSent(ledger.tick, writable.value, kind === GRANT, this.peer.connection.channel.inFlight);
    }
  }
}
