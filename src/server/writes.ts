import { inherit } from "../codec/align.js";
import { Capture } from "../codec/codec.js";
import { Presenter } from "../codec/show.js";
import { collectRefs, detach, equal, type Ref, type Snapshot } from "../codec/snapshot.js";
import { callbackFailed, SyncError } from "../errors.js";
import { asProtocolError } from "../protocol/packets.js";
import { ABSENT } from "../protocol/slots.js";
import type { Write } from "../protocol/write.js";
import { type Field, type Members, showField } from "../schema/field.js";
import type { Writable } from "./authority.js";
import type { Capturer } from "./capturer.js";
import type { Entry } from "./entry.js";
import type { Objects } from "./objects.js";
import type { Peer } from "./peer.js";
import type { Problems } from "./problems.js";
import type { Visibility } from "./visibility.js";

const DROPPED_SECONDS = 2;

/** Applies what owners write. A write that is not simply stored always leads to a record that puts its sender right. */
export class Writes {
  private readonly check: Capture;
  private readonly presenter = new Presenter((ref) => ref.target ?? null);

  constructor(
    private readonly objects: Objects,
    private readonly capturer: Capturer,
    private readonly visibility: Visibility,
    private readonly problems: Problems,
    private readonly tickRate: number,
  ) {
    this.check = new Capture(capturer.references);
    this.presenter.thorough = true;
  }

  /** `seenTick` is the tick of the last frame that the peer had applied when it made the write. */
  apply(peer: Peer, { objectID, schema, field, value }: Write, seenTick: number, tick: number): void {
    const { knowledge } = peer.connection;
    knowledge.processed++;
    const entry = this.objects.population.byID.get(objectID);
    const authority = entry?.schema === schema && entry.isOwnedBy(peer) ? entry.authority : null;
    const grantedAt = entry && knowledge.details.get(entry)?.grantedAt[field.index];
    if (!authority || !grantedAt || seenTick < grantedAt || seenTick < entry.ownershipAt) return;

    const writable = authority.writables[field.index] as Writable;
    this.capturer.touch(entry);
    authority.noticeChange(writable);
    if (seenTick < writable.overriddenAt) {
      this.noteDropped(writable, tick);
      return;
    }
    writable.droppedUntil = -Infinity;
    authority.answer(writable, null);
    if (!this.visibility.sees(peer, entry) || !this.visibility.seesField(peer, entry, field)) return;

    const next = this.receive(peer, field, value, writable.value);
    try {
      const accepted = this.validate(entry, field, next, peer);
      if (accepted === ABSENT || !entry.alive || entry.authority !== authority) return;
      showField(entry.object, field, inherit(writable.value, detach(accepted)), this.presenter);
    } catch (cause) {
      this.problems.once(field, "validate", () => callbackFailed(`Writing ${field.label}`, cause));
      return;
    }
    writable.value = authority.read(writable);
    if (equal(writable.value, value)) authority.answer(writable, peer);
  }

  /** The game's value for what a peer wrote. A reference that it cannot see is null, unless it merely left it in place. */
  private receive(peer: Peer, field: Field, value: Snapshot, present: Snapshot): unknown {
    if (typeof value !== "object") return value;
    const resolve = ({ id }: Ref): object | null => {
      const target = this.objects.population.byID.get(id);
      if (!target) return null;
      const sees = peer.connection.knowledge.knows(target) && this.visibility.sees(peer, target);
      return sees || (field.codec.namesRefs && collectRefs(present, []).includes(id)) ? target.object : null;
    };
    const next = new Presenter(resolve).show(detach(value));
    try {
      if (field.codec.holdsRefs) this.check.run(field.codec, next, undefined, true);
    } catch (problem) {
      throw asProtocolError(problem, field.label);
    }
    return next;
  }

  private validate({ object }: Entry, field: Field, next: unknown, peer: Peer): Snapshot | typeof ABSENT {
    let result = next;
    if (field.validate) {
      const previous = (object as unknown as Members)[field.name];
      result = field.validate(next, previous, object, peer);
      if (Object.is(result, previous)) return ABSENT;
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
