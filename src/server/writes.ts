import { inherit } from "../codec/align.js";
import { Presenter } from "../codec/show.js";
import { detach, equal, type Snapshot, targetOf } from "../codec/snapshot.js";
import { callbackFailed, Refusal, SyncError } from "../errors.js";
import { ABSENT } from "../protocol/slots.js";
import type { Write } from "../protocol/write.js";
import { type Field, type Members, showField } from "../schema/field.js";
import type { Writable } from "./authority.js";
import type { Capturer } from "./capturer.js";
import type { Entry } from "./entry.js";
import type { Incoming } from "./incoming.js";
import type { Objects } from "./objects.js";
import type { Peer } from "./peer.js";
import type { Problems } from "./problems.js";
import type { Visibility } from "./visibility.js";

const DROPPED_SECONDS = 2;

/** Applies what owners write. A write that is not simply stored always leads to a record that puts its sender right. */
export class Writes {
  private readonly presenter = new Presenter(targetOf);

  constructor(
    private readonly objects: Objects,
    private readonly capturer: Capturer,
    private readonly visibility: Visibility,
    private readonly incoming: Incoming,
    private readonly problems: Problems,
    private readonly tickRate: number,
  ) {
    this.presenter.thorough = true;
  }

  /** `seenTick` is the tick of the last frame that the peer had applied when it made the write. */
  apply(peer: Peer, { objectID, schema, field, value }: Write, seenTick: number, tick: number): void {
    const { knowledge, share } = peer.connection;
    knowledge.processed++;
    peer.connection.lastAccepted = null;
    const entry = this.objects.population.byID.get(objectID);
    const authority = entry?.schema === schema && entry.isOwnedBy(peer) ? entry.authority : null;
    const grantedAt = entry && knowledge.details.get(entry)?.grantedAt[field.index];
    if (!authority || !grantedAt || seenTick < grantedAt || seenTick < entry.ownershipAt) return;

    const writable = authority.writables[field.index] as Writable;
    // A write of a few bytes can cost a comparison of a whole collection, and a frame has room for thousands.
    if (writable.turn === share.turn) share.count();
    writable.turn = share.turn;
    this.capturer.touch(entry);
    authority.noticeChange(writable);
    if (seenTick < writable.overriddenAt) {
      this.noteDropped(writable, tick);
      return;
    }
    writable.droppedUntil = -Infinity;
    writable.writes++;
    authority.answer(writable, null);
    if (!this.visibility.sees(peer, entry) || !this.visibility.seesField(peer, entry, field)) return;

    const next = this.incoming.value(peer, field.label, field.codec, value, { present: writable.value });
    if (!this.store(entry, field, next, peer, writable.value)) return;
    writable.value = authority.read(writable);
    if (!equal(writable.value, value)) return;
    authority.answer(writable, peer);
    peer.connection.lastAccepted = writable;
  }

  /** Validates a peer's value and puts it in the field, in the instances of `present`. Returns false if it was refused. */
  store(entry: Entry, field: Field, next: unknown, peer: Peer, present?: Snapshot): boolean {
    const { authority } = entry;
    try {
      const accepted = this.validate(entry, field, next, peer);
      if (accepted === ABSENT || !entry.alive || entry.authority !== authority) return false;
      showField(entry.object, field, inherit(present, detach(accepted)), this.presenter);
      return true;
    } catch (cause) {
      if (cause instanceof Refusal) return false;
      this.problems.once(field, "validate", () => callbackFailed(`Writing ${field.label}`, cause));
      return false;
    }
  }

  private validate({ object }: Entry, field: Field, next: unknown, peer: Peer): Snapshot | typeof ABSENT {
    let result = next;
    if (field.validate) {
      const previous = (object as unknown as Members)[field.name];
      result = field.validate(next, previous, object, peer);
      // A write may well say what the server has carried the field on to, and letting that through is no refusal.
      if (Object.is(result, previous) && !Object.is(next, previous)) return ABSENT;
      if (result instanceof Promise) result.catch(() => {});
    }
    const label = field.validate ? `The result of validating ${field.label}` : field.label;
    return this.capturer.comparer.value(field, label, field.codec, result, undefined);
  }

  private noteDropped(writable: Writable, tick: number): void {
    if (tick - writable.droppedUntil > this.tickRate) writable.droppedFrom = tick;
    writable.droppedUntil = tick;
    if (tick - writable.droppedFrom < DROPPED_SECONDS * this.tickRate) return;
    const { field } = writable;
    const advice = "Use one field for the client's wish and another for the server's result";
    const message = `The server keeps changing ${field.label}, so its owner's writes have been dropped for 2 s. ${advice}`;
    this.problems.once(field, "dropped", () => new SyncError("writes-dropped", message));
  }
}
