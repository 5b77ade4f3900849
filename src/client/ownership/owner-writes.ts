import type { BitReader } from "../../codec/bit-reader.js";
import { BitWriter } from "../../codec/bit-writer.js";
import { Capture, Unfit } from "../../codec/codec.js";
import { markRepeats } from "../../codec/holders.js";
import { readChange } from "../../codec/patch.js";
import { isObject, type Snapshot } from "../../codec/snapshot.js";
import { callbackFailed, malformed, SyncError } from "../../errors.js";
import type { Limits } from "../../protocol/limits.js";
import { CORRECT, GRANT } from "../../protocol/record.js";
import { type Edit, merges, WriteLimits, writeWrite } from "../../protocol/write.js";
import type { Field, Members } from "../../schema/field.js";
import { holderOf } from "../../schema/own-values.js";
import type { Clock } from "../../util/clock.js";
import type { Outbox } from "../connection/outbox.js";
import type { ClientObject } from "../state/client-object.js";
import type { Replica } from "../state/replica.js";
import { Grant } from "./grant.js";

/** Two players who drag one thing lose writes at every tick, and are told no more often than this. */
const LOSS_MS = 1000;

/** Adds sections that belong with a write. */
type More = (writer: BitWriter) => void;

/** Finds what the game has written to the objects that it owns, and takes the server's answers. */
export class OwnerWrites {
  /** How many writes have been queued, and how many of them the server has dealt with. */
  private written = 0;
  processed = 0;
  readonly grants = new Set<Grant>();
  /** Edits that wait for the channel. Later ones join them, so a slow link gets the present. */
  private readonly unsent = new Map<Grant, More | undefined>();
  private losses: Grant[] = [];
  private readonly writer = new BitWriter();
  private readonly compare: Capture;
  private readonly limits: WriteLimits;

  constructor(
    private readonly replica: Replica,
    private readonly outbox: Outbox,
    limits: Limits,
    private readonly clock: Clock,
  ) {
    this.compare = new Capture(replica);
    this.limits = new WriteLimits(limits);
  }

  /** With `exact`, paced fields are collected too. */
  collect(exact: boolean): void {
    for (const grant of this.grants) if (exact || !grant.paced) this.collectGrant(grant, grant.extrapolated);
  }

  /** With `always`, it is written even if it has not changed. */
  collectGrant(grant: Grant, always: boolean, more?: More): void {
    try {
      if (grant.object.alive) this.collectField(grant, always, more);
    } catch (problem) {
      this.reject(grant, problem);
    }
  }

  get hasUnsent(): boolean {
    return this.unsent.size > 0;
  }

  /** Numbers the collected writes and hands them to the outbox. */
  queue(): void {
    if (this.unsent.size === 0) return;
    for (const [grant, more] of this.unsent) {
      this.unsent.delete(grant);
      this.forgetProcessed(grant);
      try {
        writeWrite(this.writer.reset(), grant.encode());
        more?.(this.writer);
        this.outbox.add(this.outbox.checkSize(this.writer.finish()), 0);
        grant.noteSent(++this.written);
      } catch (problem) {
        grant.adopt({ base: grant.base, value: grant.base }, grant.value);
        this.reject(grant, problem);
      }
    }
  }

  /** Reads what the server says of a writable field. Returns whether the field has to be shown again. */
  readGrant(reader: BitReader, object: ClientObject, field: Field): boolean {
    const kind = reader.bits(2);
    let grant = object.grants?.[field.index];
    if (!field.writable || (!grant && kind !== GRANT)) malformed("an answer about a field that was not granted");
    if (kind !== GRANT && kind !== CORRECT) {
      this.release(grant);
      return true;
    }
    if (!grant) {
      grant = new Grant(object, field);
      object.grants ??= [];
      object.grants[field.index] = grant;
      this.grants.add(grant);
    }
    if (reader.flag()) this.losses.push(grant);
    grant.received = readChange(reader, field.codec, grant.received);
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
      if (!this.fits(field, edit.base) || !this.fits(field, edit.value)) return false;
    }
    grant.adopt(edit, this.readPresent(grant));
    return true;
  }

  /** Call it once a frame's values are in. */
  reportLosses(): void {
    if (this.losses.length === 0) return;
    const now = this.clock.now();
    for (const grant of this.losses.splice(0)) {
      if (now - grant.lostAt < LOSS_MS) continue;
      grant.lostAt = now;
      const what = `A write to ${grant.field.label} of object ${grant.object.id}`;
      this.replica.report(new SyncError("write-lost", `${what} was lost, as another client's crossed it`));
    }
  }

  release(grant: Grant | undefined): void {
    if (!grant) return;
    const { object, field } = grant;
    this.grants.delete(grant);
    this.unsent.delete(grant);
    if (object.grants) object.grants[field.index] = undefined;
    if (!object.grants?.some(Boolean)) object.grants = null;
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

  private fits({ codec }: Field, value: Snapshot): boolean {
    try {
      this.limits.check(codec, value);
      return true;
    } catch {
      return false;
    }
  }

  private collectField(grant: Grant, always: boolean, more?: More): void {
    const { object, field } = grant;
    const value = this.capture(grant);
    const { repair } = this.compare;
    if (always || !Object.is(value, grant.value)) {
      // The server's own values may be past a client's limits, so only what is sent is held to them.
      this.limits.check(field.codec, value);
      this.unsent.set(grant, more);
      grant.value = value;
      grant.version++;
      grant.extrapolated = false;
      if (field.holdsRefs) this.replica.references.update(object, field, value);
      this.replica.markChanged(object);
    }
    if (grant.replaced.anyEdited(grant.value)) {
      const message = `A value of ${field.label} was edited after the server's had replaced it, so the edit is not sent`;
      const advice = "Edit what the field holds, or assign the value again";
      this.replica.reportOnce(
        `replaced ${field.label}`,
        () => new SyncError("replaced-value", `${message}. ${advice}`),
      );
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
    this.replica.reportOnce(`${problem instanceof Unfit && problem.code} ${field.label}`, () =>
      problem instanceof Unfit ? problem.toError(field.label) : callbackFailed(`Reading ${field.label}`, problem),
    );
  }
}
