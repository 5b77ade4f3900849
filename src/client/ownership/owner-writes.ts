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
import type { Copy } from "../state/client-object.js";
import type { Replica } from "../state/replica.js";
import { Claim } from "./grant.js";

/** Two players who drag one thing lose writes at every tick, and are told no more often than this. */
const LOSS_MS = 1000;

/** Adds sections that belong with a write. */
type More = (writer: BitWriter) => void;

/** Finds what the game has written to the objects that it owns, and takes the server's answers. */
export class Upstream {
  /** How many writes have been queued, and how many of them the server has dealt with. */
  private written = 0;
  processed = 0;
  readonly claims = new Set<Claim>();
  /** Edits that wait for the channel. Later ones join them, so a slow link gets the present. */
  private readonly unsent = new Map<Claim, More | undefined>();
  private losses: Claim[] = [];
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
    for (const claim of this.claims) if (exact || !claim.paced) this.collectClaim(claim, claim.coasting);
  }

  /** With `always`, it is written even if it has not changed. */
  collectClaim(claim: Claim, always: boolean, more?: More): void {
    try {
      if (claim.copy.alive) this.collectField(claim, always, more);
    } catch (problem) {
      this.reject(claim, problem);
    }
  }

  get hasUnsent(): boolean {
    return this.unsent.size > 0;
  }

  /** Numbers the collected writes and hands them to the outbox. */
  queue(): void {
    if (this.unsent.size === 0) return;
    for (const [claim, more] of this.unsent) {
      this.unsent.delete(claim);
      this.forgetProcessed(claim);
      try {
        writeWrite(this.writer.reset(), claim.encode());
        more?.(this.writer);
        this.outbox.add(this.outbox.checkSize(this.writer.finish()), 0);
        claim.noteSent(++this.written);
      } catch (problem) {
        claim.adopt({ base: claim.base, value: claim.base }, claim.value);
        this.reject(claim, problem);
      }
    }
  }

  /** Reads what the server says of a writable field. Returns whether the field has to be shown again. */
  readClaim(reader: BitReader, copy: Copy, field: Field): boolean {
    const kind = reader.bits(2);
    let claim = copy.claims?.[field.index];
    if (!field.writable || (!claim && kind !== GRANT)) malformed("an answer about a field that was not granted");
    if (kind !== GRANT && kind !== CORRECT) {
      this.release(claim);
      return true;
    }
    if (!claim) {
      claim = new Claim(copy, field);
      copy.claims ??= [];
      copy.claims[field.index] = claim;
      this.claims.add(claim);
    }
    if (reader.flag()) this.losses.push(claim);
    claim.received = readChange(reader, field.codec, claim.received);
    this.forgetProcessed(claim);
    if (kind === GRANT) {
      claim.startAfresh();
      this.unsent.delete(claim);
    }
    let edit: Edit = { base: claim.received, value: claim.received };
    if (claim.inFlight.length > 0 || this.unsent.has(claim)) {
      // A later write is under way, and will get an answer of its own. Until then, other writers' edits are merged here.
      if (!merges(copy, field)) return false;
      edit = claim.rebased();
      if (!this.fits(field, edit.base) || !this.fits(field, edit.value)) return false;
    }
    claim.adopt(edit, this.readPresent(claim));
    return true;
  }

  /** Call it once a frame's values are in. */
  reportLosses(): void {
    if (this.losses.length === 0) return;
    const now = this.clock.now();
    for (const claim of this.losses.splice(0)) {
      if (now - claim.lostAt < LOSS_MS) continue;
      claim.lostAt = now;
      const what = `A write to ${claim.field.label} of object ${claim.copy.id}`;
      this.replica.report(new SyncError("write-lost", `${what} was lost, as another client's crossed it`));
    }
  }

  release(claim: Claim | undefined): void {
    if (!claim) return;
    const { copy, field } = claim;
    this.claims.delete(claim);
    this.unsent.delete(claim);
    if (copy.claims) copy.claims[field.index] = undefined;
    if (!copy.claims?.some(Boolean)) copy.claims = null;
  }

  private forgetProcessed({ inFlight }: Claim): void {
    while (inFlight.length > 0 && inFlight[0].number <= this.processed) inFlight.shift();
  }

  private capture({ copy, field, value }: Claim): Snapshot {
    const live = (copy.object as unknown as Members)[field.name];
    return this.compare.run(field.codec, live, value, field, isObject(live) ? holderOf(copy, field) : undefined);
  }

  /** The instances in the field, for the server's value to go into. */
  private readPresent(claim: Claim): Snapshot {
    if (!claim.field.holdsComposites) return undefined;
    try {
      const present = this.capture(claim);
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

  private collectField(claim: Claim, always: boolean, more?: More): void {
    const { copy, field } = claim;
    const value = this.capture(claim);
    const { repair } = this.compare;
    if (always || !Object.is(value, claim.value)) {
      // The server's own values may be past a client's limits, so only what is sent is held to them.
      this.limits.check(field.codec, value);
      this.unsent.set(claim, more);
      claim.value = value;
      claim.version++;
      claim.coasting = false;
      if (field.holdsRefs) this.replica.references.update(copy, field, value);
      this.replica.markChanged(copy);
    }
    if (claim.replaced.anyEdited(claim.value)) {
      const message = `A value of ${field.label} was edited after the server's had replaced it, so the edit is not sent`;
      const advice = "Edit what the field holds, or assign the value again";
      this.replica.reportOnce(
        `replaced ${field.label}`,
        () => new SyncError("replaced-value", `${message}. ${advice}`),
      );
    }
    // A member that is not sent does no harm where it is.
    if (repair?.code === "extra-member") this.report(claim, repair);
    else if (repair) throw repair;
  }

  private reject(claim: Claim, problem: unknown): void {
    this.report(claim, problem);
    markRepeats(claim.value);
    this.replica.show(claim.copy, claim.field, true);
  }

  private report({ field }: Claim, problem: unknown): void {
    this.replica.reportOnce(`${problem instanceof Unfit && problem.code} ${field.label}`, () =>
      problem instanceof Unfit ? problem.toError(field.label) : callbackFailed(`Reading ${field.label}`, problem),
    );
  }
}
