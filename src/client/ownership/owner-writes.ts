import { type BitReader, LENIENT } from "../../codec/bit-reader.js";
import { BitWriter } from "../../codec/bit-writer.js";
import { Capture, captureError, Unfit } from "../../codec/codec.js";
import { markRepeats } from "../../codec/holders.js";
import { isObject, type Snapshot } from "../../codec/snapshot.js";
import { malformed, SyncError } from "../../errors.js";
import { Section } from "../../protocol/sections.js";
import {
  type Edit,
  GRANT,
  Loss,
  merges,
  overStoredItems,
  REVOKE,
  WriteLimits,
  writeWrite,
} from "../../protocol/write.js";
import { toServer } from "../../schema/direction.js";
import type { Members } from "../../schema/field.js";
import { holderOf } from "../../schema/own-values.js";
import { soon } from "../../util/clock.js";
import type { Outbox } from "../connection/outbox.js";
import type { Session } from "../connection/session.js";
import type { ClientObject } from "../state/client-object.js";
import type { Replica } from "../state/replica.js";
import { skipAnswer, TranslatedGrant } from "../versions/translated-grant.js";
import { TranslatingReader } from "../versions/translating-reader.js";
import { Grant } from "./grant.js";

/** Two players who drag one thing lose writes at every tick, and are told no more often than this. */
const LOSS_MS = 1000;

/** How many promises may lie between an answer and the code that awaits it, for its writes to leave at once. */
const AWAIT_TURNS = 8;

/** What the server has said of a writable field, until the frame's objects have their instances. */
interface Answer {
  grant: Grant;
  kind: number;
  /** The client had this `toServer` field before a restart, so its own value stands and is sent again. */
  isWish: boolean;
}

/** Adds sections that belong with a write. */
type More = (writer: BitWriter) => void;

/** Finds what the game has written to the objects that it owns, and takes the server's answers. */
export class OwnerWrites {
  /** How many writes have been queued, and how many of them the server has dealt with. */
  private written = 0;
  private processed = 0;
  readonly grants = new Set<Grant>();
  /** Fields that are written only when asked for exactly, each with whether it is then written even if it has not changed. */
  readonly paced = new WeakMap<Grant, () => boolean>();
  /** Objects with grants from before a restart of the server. Those stand in until the object has been sent again. */
  private readonly kept: Set<ClientObject>;
  private readonly answers: Answer[] = [];
  /** Edits that wait for the channel. Later ones join them, so a slow link gets the present. */
  private readonly unsent = new Map<Grant, More | undefined>();
  private readonly losses: [Grant, loss: number][] = [];
  private readonly writer = new BitWriter();
  private readonly compare: Capture;
  private readonly limits: WriteLimits;
  private readonly replica: Replica;
  private readonly outbox: Outbox;

  constructor(private readonly session: Session) {
    const { outbox, frames } = session;
    this.replica = session.host.replica;
    this.outbox = outbox;
    this.kept = new Set([...this.replica.objects.values()].filter(({ local }) => local));
    this.compare = new Capture(this.replica, session.translation && LENIENT);
    this.limits = new WriteLimits(session.limits);
    frames.sections.set(Section.processed, (reader) => {
      this.processed += reader.uint();
    });
    frames.sections.set(Section.grants, (reader) => {
      while (reader.flag()) this.readAnswer(reader, frames.readObject(reader));
    });
    session.applier.constructed.add(() => this.answers.length + this.kept.size > 0 && this.takeAnswers());
    session.delivering.add(() => this.losses.length > 0 && this.reportLosses());
    session.delivered.add(() => this.grants.size > 0 && this.flushSoon(AWAIT_TURNS));
    session.removed.add(({ local }) =>
      local?.slice().forEach((grant) => void (grant instanceof Grant && this.release(grant))),
    );
    session.collecting.add((exact) => this.grants.size > 0 && this.collect(exact));
    session.enqueuing.add(() => this.queue());
    session.flushing.add((last) => {
      if (this.unsent.size === 0) return;
      if (!outbox.clear) outbox.flush();
      if (!last && !outbox.clear) return;
      session.sending.emit();
      this.queue();
    });
  }

  /** With `always`, it is written even if it has not changed. */
  collectGrant(grant: Grant, always: boolean, more?: More): void {
    try {
      if (grant.object.alive) this.collectField(grant, always, more);
    } catch (problem) {
      this.reject(grant, problem);
    }
  }

  /** With `exact`, paced fields are collected too. */
  private collect(exact: boolean): void {
    for (const grant of this.grants) {
      const always = this.paced.get(grant);
      if (exact || !always) this.collectGrant(grant, !!always?.());
    }
  }

  private flushSoon(turns: number): void {
    const { session } = this;
    soon(() => (turns > 0 ? this.flushSoon(turns - 1) : session.host.inTurn(() => session.flush())));
  }

  /** Numbers the collected writes and hands them to the outbox. */
  private queue(): void {
    if (this.unsent.size === 0) return;
    for (const [grant, more] of this.unsent) {
      this.unsent.delete(grant);
      this.forgetProcessed(grant);
      try {
        writeWrite(this.writer.reset(), grant.encode());
        more?.(this.writer);
        // An edit is decoded by itself, so its items are not those of its frame.
        this.outbox.add(this.outbox.checkSize({ bytes: this.writer.finish(), items: 0 }), 0);
        grant.noteSent(++this.written);
      } catch (problem) {
        grant.adopt({ base: grant.base, value: grant.base }, grant.value);
        this.reject(grant, problem);
      }
    }
  }

  /** The format is in protocol/write.ts. */
  private readAnswer(reader: BitReader, sent: ClientObject): void {
    const { frames } = this.session;
    const sentField = sent.schema.fields[reader.small()];
    const kind = reader.bits(2);
    if (!sentField?.writable) malformed("an answer about a field that clients do not write");
    const translating = frames instanceof TranslatingReader;
    const route = translating ? frames.routeOf(sent, sentField) : undefined;
    if (translating && !route) {
      skipAnswer(reader, sent, sentField, kind);
      return;
    }
    const object = translating ? (frames.ownOf(sent) as ClientObject) : sent;
    const field = route?.own ?? sentField;
    const local = object.local?.[field.index];
    const had = this.kept.has(object) || !(local instanceof Grant) ? undefined : local;
    if (!had && kind !== GRANT) malformed("an answer about a field that was not granted");
    const grant = had ?? (route ? new TranslatedGrant(object, sent, route) : new Grant(object, field));
    this.answers.push({ grant, kind, isWish: !had && local instanceof Grant && field.direction === toServer });
    if (kind >= REVOKE) return;
    const loss = reader.bits(2);
    if (loss !== Loss.none) this.losses.push([grant, loss]);
    grant.read(reader);
  }

  private takeAnswers(): void {
    for (const object of this.kept)
      if ((object.rosters > 0 || !object.alive) && this.kept.delete(object)) object.local = null;
    for (const { grant, kind, isWish } of this.answers.splice(0)) {
      if (kind >= REVOKE) this.release(grant);
      const isStale = kind >= REVOKE || this.adopt(grant, kind);
      if (isWish) this.collectGrant(grant, false);
      else if (isStale) this.session.applier.markStale(grant.object, grant.field);
    }
  }

  /** Returns whether the field has to be applied again. */
  private adopt(grant: Grant, kind: number): boolean {
    const { object, field } = grant;
    object.local ??= [];
    object.local[field.index] = grant;
    object.leaveFastPath();
    this.grants.add(grant);
    this.forgetProcessed(grant);
    if (kind === GRANT) {
      grant.startAfresh();
      this.unsent.delete(grant);
    }
    let edit: Edit = { base: grant.received, value: grant.received };
    if (grant.inFlight.length > 0 || this.unsent.has(grant)) {
      // A later write is under way, and will get an answer of its own. Until then, other writers' edits are merged here.
      if (!merges(object, field)) return false;
      edit = grant.rebased();
      if (!this.fits(grant, edit.base) || !this.fits(grant, edit.value)) return false;
    }
    grant.adopt(edit, this.readPresent(grant));
    return true;
  }

  private reportLosses(): void {
    const now = this.session.host.clock.now();
    for (const [grant, loss] of this.losses.splice(0)) {
      if (now - grant.lostAt < LOSS_MS) continue;
      grant.lostAt = now;
      const what = `A write to ${grant.field.label} of object ${grant.object.id}`;
      this.replica.report(
        loss === Loss.crossed
          ? new SyncError("write-lost", `${what} was lost, as another client's crossed it`)
          : overStoredItems(what, this.session.limits.storedItems),
      );
    }
  }

  private release(grant: Grant): void {
    const { object, field } = grant;
    this.grants.delete(grant);
    this.unsent.delete(grant);
    if (object.local) object.local[field.index] = undefined;
    if (!object.local?.some(Boolean)) object.local = null;
  }

  private forgetProcessed({ inFlight }: Grant): void {
    while (inFlight.length > 0 && inFlight[0].number <= this.processed) inFlight.shift();
  }

  private capture({ object, field, value }: Grant): Snapshot {
    const live = (object.instance as unknown as Members)[field.name];
    return this.compare.run(field.codec, live, value, field, isObject(live) ? holderOf(object, field) : undefined);
  }

  /** The instances in the field, for the server's value to go into. */
  private readPresent(grant: Grant): Snapshot {
    if (!grant.field.holdsComposites) return undefined;
    try {
      const present = this.capture(grant);
      markRepeats(present);
      return present;
    } catch {
      return undefined;
    }
  }

  private fits(grant: Grant, value: Snapshot): boolean {
    try {
      grant.check(this.limits, value);
      return true;
    } catch {
      return false;
    }
  }

  private collectField(grant: Grant, always: boolean, more?: More): void {
    const { object, field } = grant;
    grant.beforeCollecting();
    const value = this.capture(grant);
    const { repair } = this.compare;
    if (always || !Object.is(value, grant.value)) {
      // The server's own values may be past a client's limits, so only what is sent is held to them.
      grant.check(this.limits, value);
      this.unsent.set(grant, more);
      grant.value = value;
      grant.version++;
      if (field.holdsRefs) this.replica.references.update(object, field, value);
      this.replica.markWritten(object);
    }
    if (grant.replaced.anyEdited(grant.value)) {
      const message = `A value of ${field.label} was edited after the server's had replaced it, so the edit is not sent`;
      const advice = "Edit what the field holds, or assign the value again";
      this.replica.reportOnce(field, "replaced-value", () => new SyncError("replaced-value", `${message}. ${advice}`));
    }
    // A member that is not sent does no harm where it is.
    if (repair?.code === "extra-member") this.report(grant, repair);
    else if (repair) throw repair;
  }

  private reject(grant: Grant, problem: unknown): void {
    this.report(grant, problem);
    markRepeats(grant.value);
    this.replica.show(grant.object, grant.field, true);
  }

  private report({ field }: Grant, problem: unknown): void {
    this.replica.reportOnce(field, problem instanceof Unfit ? problem.code : "getter", () =>
      captureError(problem, field.label),
    );
  }
}
