import { Unfit } from "../../codec/codec.js";
import { Merge } from "../../codec/merge.js";
import { Composite, equal, type Snapshot } from "../../codec/snapshot.js";
import { malformed, SyncError } from "../../errors.js";
import { Section } from "../../protocol/sections.js";
import { ABSENT, type SlotValue } from "../../protocol/state-table.js";
import { decodeEdit, type Edit, Loss, merges, readWrite, type Write, WriteLimits } from "../../protocol/write.js";
import { toClient } from "../../schema/direction.js";
import type { Field } from "../../schema/field.js";
import type { Registry } from "../../schema/registry.js";
import { asProtocolError } from "../../transport/packet.js";
import { Hook } from "../../util/hook.js";
import type { Settings } from "../options.js";
import type { Peer } from "../peer.js";
import type { FrameReader } from "../peers/frame-reader.js";
import type { PeerValues } from "../peers/peer-values.js";
import type { Session } from "../peers/session.js";
import type { Share, Shares } from "../peers/share.js";
import type { Problems } from "../problems.js";
import type { Capturer } from "../state/capture.js";
import type { WorldObjects } from "../state/objects.js";
import type { ServerObject } from "../state/server-object.js";
import type { WorldTime } from "../time.js";
import type { Visibility } from "../visibility/visibility.js";
import type { Aliases } from "./aliases.js";
import type { FieldStore } from "./field-store.js";
import { Grant } from "./grant.js";
import type { Grants } from "./grants.js";
import type { WrittenField } from "./overrides.js";
import { RecentEdits } from "./recent-edits.js";
import type { StoredItems } from "./stored-items.js";
import type { WrittenObjects } from "./written-objects.js";

const DROPPED_SECONDS = 2;
/** The items that an edit leaves as they were are only compared and copied, which is this much less work. */
const KEPT_PER_ITEM = 16;

/** Applies what owners write. A write that is not simply stored always leads to a record that puts its sender right. */
export class Writes {
  /** Each write, before it is applied; and after it, if it was stored as it was. */
  readonly received = new Hook<[Session]>();
  readonly accepted = new Hook<[Session, WrittenField]>();
  private readonly limits: WriteLimits;
  private readonly tickRate: number;

  constructor(
    private readonly objects: WorldObjects,
    private readonly capturer: Capturer,
    private readonly visibility: Visibility,
    private readonly written: WrittenObjects,
    private readonly grants: Grants,
    private readonly aliases: Aliases,
    private readonly store: FieldStore,
    private readonly stored: StoredItems,
    private readonly peerValues: PeerValues,
    private readonly shares: Shares,
    private readonly time: WorldTime,
    private readonly problems: Problems,
    { tickRate, limits }: Settings,
  ) {
    this.limits = new WriteLimits(limits);
    this.tickRate = tickRate;
  }

  listen(frames: FrameReader, registry: Registry): void {
    frames.register(Section.write, (reader, session, seenTick) => {
      const write = readWrite(reader, registry);
      return () => {
        const object = this.objects.get(write.objectID);
        const grant = object && this.grants.of(session, object, write.field);
        const isCurrent = grant && seenTick >= Math.max(grant.tick, grant.brokenAt, object.ownershipAt);
        this.grants.countWrite(session);
        this.apply(session, write, seenTick, isCurrent ? grant : undefined);
      };
    });
  }

  /** For a write that starts from no earlier value, as its sender has had no grant yet. */
  applyWhole(session: Session, write: Write, seenTick: number): void {
    const grant = new Grant(seenTick);
    grant.noteSent(seenTick, undefined, true, 0);
    this.apply(session, write, seenTick, grant);
    // It is outside the count of its sender's writes, which therefore cannot tell whether it was the last.
    const object = this.objects.get(write.objectID);
    const written = object?.schema === write.schema && this.written.fieldOf(object, write.field);
    if (written) written.knownTo = null;
  }

  /** `seenTick` is the tick of the last frame that the peer had applied when it made the write. */
  private apply(session: Session, write: Write, seenTick: number, grant: Grant | undefined): void {
    const { objectID, schema, field } = write;
    const { peer } = session;
    const tick = this.time.tickNumber;
    const share = this.shares.of(peer);
    this.received.emit(session);
    const object = this.objects.get(objectID);
    const overrides = object?.schema === schema && object.isOwnedBy(peer) ? this.written.overridesOf(object) : null;
    if (!object || !overrides || !grant) return;

    const written = overrides.fields[field.index] as WrittenField;
    // A write of a few bytes can cost a comparison of a whole collection, and a frame has room for thousands.
    if (written.turn === share.turn) share.count();
    written.turn = share.turn;
    this.visibility.relocate(object);
    this.capturer.touch(object);
    overrides.noticeChange(written);
    const itemsBefore = field.holdsComposites ? written.items : 0;
    share.chargeItems(itemsBefore / KEPT_PER_ITEM);
    if (seenTick < written.overriddenAt) {
      this.noteDropped(written, tick);
      return;
    }
    written.droppedUntil = -Infinity;
    written.writes++;
    overrides.answer(written, null);
    const edit = this.readEdit(grant, write, seenTick);
    if (edit && field.holdsComposites) share.chargeItems(this.limits.reader.items);
    if (!edit || !this.visibility.seesByRight(peer, object, field)) return;

    const merge = merges(object, field) ? new Merge() : null;
    const merged = merge ? merge.run(edit.base, written.value, edit.value) : edit.value;
    const whole = this.withinLimits(share, field, edit.value, merged);
    if (whole instanceof Composite && !this.stored.allows(peer, this.limits.reader.items - itemsBefore)) {
      grant.loss = Loss.overStoredItems;
      return;
    }
    const present = written.value;
    if (present instanceof Composite) this.aliases.note(object, tick);
    const next =
      whole === ABSENT ? whole : this.peerValues.value(peer, field.label, field.codec, whole, { field, present });
    if (next === ABSENT || !this.store.put(object, field, next, peer, present)) {
      if (!equal(merged, edit.value)) grant.loss = Loss.crossed;
      return;
    }
    written.value = overrides.read(written);
    if (field.holdsComposites) this.stored.note(peer, object, field, written.items - itemsBefore);
    const size = write.value instanceof Uint8Array || typeof write.value === "string" ? write.value.length : 0;
    if (field.direction & toClient) share.chargePassedOn(size);
    if (merge) this.tellLosers(object, written, peer, seenTick, merge);
    // A value that crossed this write has been merged into the writer's own, which is then no longer what it wrote.
    const crossed = merge && (grant.lastSent?.tick ?? 0) > seenTick;
    if (crossed || !equal(written.value, edit.value)) return;
    overrides.answer(written, peer);
    // `validate` may have overridden it, and then its writer starts again from rest.
    if (written.overriddenAt <= seenTick) this.accepted.emit(session, written);
  }

  private readEdit(grant: Grant, write: Write, seenTick: number): Edit | undefined {
    const sent = grant.sentBy(seenTick);
    const start = write.fromServer ? sent : grant.written;
    if (start === ABSENT) {
      if (!write.fromServer) malformed(`an edit of ${write.field.label} follows a write that was never made`);
      grant.loss = Loss.crossed;
      grant.brokenAt = this.capturer.log.stamp;
      return undefined;
    }
    const edit = decodeEdit(this.limits.reader, write, start);
    grant.written = edit.value;
    return edit;
  }

  /** The merged value as a copy of its own, unless it is over a limit. */
  private withinLimits(share: Share, field: Field, written: Snapshot, merged: Snapshot): SlotValue {
    if (!field.holdsComposites) return merged;
    let whole: SlotValue = ABSENT;
    for (const value of Object.is(written, merged) ? [written] : [written, merged]) {
      try {
        whole = this.limits.check(field.codec, value);
      } catch (problem) {
        if (!(problem instanceof Unfit)) throw problem;
        // A client checks what it writes itself. Only the merge can come as a surprise.
        if (Object.is(value, written)) throw asProtocolError(problem, field.label);
        return ABSENT;
      } finally {
        // The work is that of the whole value, however short the edit.
        share.editedBytes += this.limits.bytes;
      }
    }
    return whole;
  }

  private tellLosers(
    object: ServerObject,
    written: WrittenField,
    writer: Peer,
    seenTick: number,
    { changed, clashes }: Merge,
  ): void {
    written.edits ??= new RecentEdits();
    for (const { session } of written.edits.takeLosers(writer, seenTick, clashes)) {
      const grant = this.grants.of(session, object, written.field);
      if (grant) grant.loss = Loss.crossed;
    }
    written.edits.add(writer, this.capturer.log.stamp, changed);
  }

  private noteDropped(written: WrittenField, tick: number): void {
    if (tick - written.droppedUntil > this.tickRate) written.droppedFrom = tick;
    written.droppedUntil = tick;
    if (tick - written.droppedFrom < DROPPED_SECONDS * this.tickRate) return;
    const { field } = written;
    const advice = "Use one field for the client's wish and another for the server's result";
    const message = `The server keeps changing ${field.label}, so its owner's writes have been dropped for 2 s. ${advice}`;
    this.problems.once(field, "dropped", () => new SyncError("writes-dropped", message));
  }
}
