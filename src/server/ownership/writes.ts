import { Applier } from "../../codec/apply.js";
import { Unfit } from "../../codec/codec.js";
import { inherit } from "../../codec/diff.js";
import { markRepeats } from "../../codec/holders.js";
import { Merge } from "../../codec/merge.js";
import { Composite, equal, type Snapshot, targetOf } from "../../codec/snapshot.js";
import { callbackFailed, malformed, Refusal, SyncError } from "../../errors.js";
import { asProtocolError } from "../../protocol/handshake.js";
import { ABSENT, type SlotValue } from "../../protocol/state-table.js";
import { decodeEdit, type Edit, merges, type Write, WriteLimits } from "../../protocol/write.js";
import type { Field, Members } from "../../schema/field.js";
import { applyField } from "../../schema/own-values.js";
import type { Settings } from "../options.js";
import type { Peer } from "../peer.js";
import type { PeerValues } from "../peers/peer-values.js";
import type { Problems } from "../problems.js";
import type { Capturer } from "../state/capture.js";
import type { Objects } from "../state/objects.js";
import type { ServerObject } from "../state/server-object.js";
import type { Visibility } from "../visibility/visibility.js";
import type { Grant } from "./grant.js";
import type { WrittenField } from "./overrides.js";
import { RecentEdits } from "./recent-edits.js";

const DROPPED_SECONDS = 2;

/** Applies what owners write. A write that is not simply stored always leads to a record that puts its sender right. */
export class Writes {
  private readonly applier = new Applier(targetOf);
  private readonly limits: WriteLimits;
  private readonly tickRate: number;
  /** Values from one run of writes that their setters did not keep, perhaps for want of a field that comes later. */
  private unkept: { object: ServerObject; field: Field; value: Snapshot }[] = [];
  private unkeptTurn = "";

  constructor(
    private readonly objects: Objects,
    private readonly capturer: Capturer,
    private readonly visibility: Visibility,
    private readonly peerValues: PeerValues,
    private readonly problems: Problems,
    { tickRate, limits }: Settings,
  ) {
    this.applier.thorough = true;
    this.applier.borrowed = "trust";
    this.limits = new WriteLimits(limits);
    this.tickRate = tickRate;
  }

  /** `seenTick` is the tick of the last frame that the peer had applied when it made the write. */
  apply(peer: Peer, write: Write, seenTick: number, tick: number): void {
    const { objectID, schema, field } = write;
    const { baseline, share } = peer.session;
    baseline.processed++;
    peer.session.lastAccepted = null;
    const object = this.objects.population.byID.get(objectID);
    const overrides = object?.schema === schema && object.isOwnedBy(peer) ? object.overrides : null;
    const grant = object && baseline.details.get(object)?.grants[field.index];
    if (!overrides || !grant || seenTick < Math.max(grant.tick, grant.brokenAt, object.ownershipAt)) return;

    const writable = overrides.writables[field.index] as WrittenField;
    // A write of a few bytes can cost a comparison of a whole collection, and a frame has room for thousands.
    if (writable.turn === share.turn) share.count();
    writable.turn = share.turn;
    this.visibility.views?.relocate(object);
    this.capturer.touch(object);
    overrides.noticeChange(writable);
    if (seenTick < writable.overriddenAt) {
      this.noteDropped(writable, tick);
      return;
    }
    writable.droppedUntil = -Infinity;
    writable.writes++;
    overrides.answer(writable, null);
    const edit = this.readEdit(grant, write, seenTick);
    if (!edit || !this.visibility.sees(peer, object) || !this.visibility.seesField(peer, object, field)) return;

    const merge = merges(object, field) ? new Merge() : null;
    const merged = merge ? merge.run(edit.base, writable.value, edit.value) : edit.value;
    const whole = this.withinLimits(peer, field, edit.value, merged);
    const present = writable.value;
    if (present instanceof Composite) this.noteAliases(object, tick);
    const next =
      whole === ABSENT ? whole : this.peerValues.value(peer, field.label, field.codec, whole, { field, present });
    if (whole === ABSENT || !this.store(object, field, next, peer, present)) {
      grant.lost ||= !equal(merged, edit.value);
      return;
    }
    writable.value = overrides.read(writable);
    if (merge) this.tellLosers(object, writable, peer, seenTick, merge);
    // A value that crossed this write has been merged into the writer's own, which is then no longer what it wrote.
    const crossed = merge && (grant.lastSent?.tick ?? 0) > seenTick;
    if (crossed || !equal(writable.value, edit.value)) return;
    overrides.answer(writable, peer);
    peer.session.lastAccepted = writable;
  }

  /** Validates a peer's value and puts it in the field, in the instances of `present`. Returns false if it was refused. */
  store(object: ServerObject, field: Field, next: unknown, peer: Peer, present?: Snapshot): boolean {
    const { overrides } = object;
    try {
      const accepted = this.validate(object, field, next, peer);
      if (accepted === ABSENT || !object.alive || object.overrides !== overrides) return false;
      markRepeats(present);
      const value = inherit(present, accepted);
      applyField(object, field, value, this.applier);
      this.retrySetters(object, field, value, peer);
      return true;
    } catch (cause) {
      if (cause instanceof Refusal) return false;
      this.problems.once(field, "validate", () => callbackFailed(`Writing ${field.label}`, cause));
      return false;
    }
  }

  /** Since the last send, the game may have put the value that is about to be edited into another field too. */
  private noteAliases(written: ServerObject, tick: number): void {
    const { inHand } = this.objects;
    const { comparer, log } = this.capturer;
    if (tick > log.tick + 1) inHand?.add(written);
    if (!inHand?.size) return;
    for (const object of inHand) comparer.noteValues(object);
    inHand.clear();
  }

  private readEdit(grant: Grant, write: Write, seenTick: number): Edit | undefined {
    const sent = grant.sentBy(seenTick);
    const start = write.fromServer ? sent : grant.written;
    if (start === ABSENT) {
      if (!write.fromServer) malformed(`an edit of ${write.field.label} follows a write that was never made`);
      grant.lost = true;
      grant.brokenAt = this.capturer.log.stamp;
      return undefined;
    }
    const edit = decodeEdit(this.limits.reader, write, start);
    grant.written = edit.value;
    return edit;
  }

  /** The merged value as a copy of its own, unless it is over a limit. */
  private withinLimits(peer: Peer, field: Field, written: Snapshot, merged: Snapshot): SlotValue {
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
        peer.session.share.work += this.limits.bytes;
      }
    }
    return whole;
  }

  private tellLosers(
    object: ServerObject,
    writable: WrittenField,
    writer: Peer,
    seenTick: number,
    { changed, clashes }: Merge,
  ): void {
    writable.edits ??= new RecentEdits();
    for (const { session } of writable.edits.takeLosers(writer, seenTick, clashes)) {
      const grant = session.baseline.details.get(object)?.grants[writable.field.index];
      if (grant) grant.lost = true;
    }
    writable.edits.add(writer, this.capturer.log.stamp, changed);
  }

  /** A setter may clamp to another field, whose new value has only now been stored. */
  private retrySetters(object: ServerObject, field: Field, value: Snapshot, peer: Peer): void {
    if (!field.hasSetter && this.unkept.length === 0) return;
    const turn = `${peer.session.share.turn} ${this.capturer.log.stamp} ${object.id}`;
    const kept = (each: Field, wanted: Snapshot): boolean =>
      this.applier.matches(wanted, (object.instance as unknown as Members)[each.name]);
    const earlier = turn === this.unkeptTurn ? this.unkept.filter((each) => each.field !== field) : [];
    this.unkeptTurn = turn;
    // Latest first, as each was waiting for one that came after it.
    this.unkept = earlier.filter((each) => {
      applyField(object, each.field, each.value, this.applier);
      const writable = object.overrides?.writables[each.field.index];
      if (writable && object.overrides) writable.value = object.overrides.read(writable);
      return !kept(each.field, each.value);
    });
    if (field.hasSetter && !kept(field, value)) this.unkept.unshift({ object, field, value });
  }

  private validate({ instance }: ServerObject, field: Field, next: unknown, peer: Peer): Snapshot | typeof ABSENT {
    let result = next;
    if (field.validate) {
      const previous = (instance as unknown as Members)[field.name];
      result = field.validate(next, previous, instance, peer);
      // A write may well say what the server has carried the field on to, and letting that through is no refusal.
      if (Object.is(result, previous) && !Object.is(next, previous)) return ABSENT;
      if (result instanceof Promise) result.catch(() => {});
    }
    const label = field.validate ? `The result of validating ${field.label}` : field.label;
    return this.capturer.comparer.value(field, label, field.codec, result, undefined);
  }

  private noteDropped(writable: WrittenField, tick: number): void {
    if (tick - writable.droppedUntil > this.tickRate) writable.droppedFrom = tick;
    writable.droppedUntil = tick;
    if (tick - writable.droppedFrom < DROPPED_SECONDS * this.tickRate) return;
    const { field } = writable;
    const advice = "Use one field for the client's wish and another for the server's result";
    const message = `The server keeps changing ${field.label}, so its owner's writes have been dropped for 2 s. ${advice}`;
    this.problems.once(field, "dropped", () => new SyncError("writes-dropped", message));
  }
}
