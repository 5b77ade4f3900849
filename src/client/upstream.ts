import { inherit } from "../codec/align.js";
import type { BitReader } from "../codec/bit-reader.js";
import { BitWriter } from "../codec/bit-writer.js";
import { Capture, Unfit } from "../codec/codec.js";
import type { Snapshot } from "../codec/snapshot.js";
import { callbackFailed, malformed } from "../errors.js";
import { CORRECT, GRANT } from "../protocol/record.js";
import { writeWrite } from "../protocol/write.js";
import type { Field, Members } from "../schema/field.js";
import type { Copy } from "./copy.js";
import type { Outbox } from "./outbox.js";
import type { Replica } from "./replica.js";

/** A field that this client may write. */
export interface Claim {
  readonly copy: Copy;
  readonly field: Field;
  /** What the server last said, or this client last wrote. Anything else in the field is a new write. */
  value: Snapshot;
  /** The number of its latest write. */
  written: number;
  /** Counts its writes and the server's answers. */
  version: number;
  /** Set by `Motion` when it decides when to write, and when it has left the server extrapolating. */
  paced?: boolean;
  coasting?: boolean;
}

/** Finds what the game has written to the objects that it owns, and takes the server's answers. */
export class Upstream {
  /** How many writes have been queued, and how many of them the server has dealt with. */
  private written = 0;
  processed = 0;
  readonly claims = new Set<Claim>();
  /** Writes that wait for the channel, already encoded. A newer one replaces them, so a slow link gets the present. */
  private readonly unsent = new Map<Claim, Uint8Array>();
  private readonly writer = new BitWriter();
  private readonly compare: Capture;
  private readonly check: Capture;

  constructor(
    private readonly replica: Replica,
    private readonly outbox: Outbox,
  ) {
    this.compare = new Capture(replica);
    this.check = new Capture(replica, outbox.valueLimits);
  }

  /** With `exact`, paced fields are collected too. */
  collect(exact: boolean): void {
    for (const claim of this.claims) if (exact || !claim.paced) this.collectClaim(claim, !!claim.coasting);
  }

  /** With `always`, it is written even if it has not changed. `more` adds sections that belong with the write. */
  collectClaim(claim: Claim, always: boolean, more?: (writer: BitWriter) => void): void {
    const { copy, field } = claim;
    try {
      if (copy.alive) this.collectField(claim, always, more);
    } catch (problem) {
      this.reject(claim, problem);
      this.replica.show(copy, field, true);
    }
  }

  get hasUnsent(): boolean {
    return this.unsent.size > 0;
  }

  /** Numbers the collected writes and hands them to the outbox. */
  queue(): void {
    if (this.unsent.size === 0) return;
    for (const [claim, bytes] of this.unsent) {
      claim.written = ++this.written;
      this.outbox.add(bytes, 0);
    }
    this.unsent.clear();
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
    const value = field.codec.read(reader);
    if (!claim) {
      claim = { copy, field, value, written: 0, version: 0 };
      copy.claims ??= [];
      copy.claims[field.index] = claim;
      this.claims.add(claim);
      return true;
    }
    // A later write is under way, and will get an answer of its own.
    if (kind === CORRECT && (claim.written > this.processed || this.unsent.has(claim))) return false;
    claim.value = inherit(claim.value, value);
    claim.written = 0;
    claim.version++;
    claim.coasting = false;
    this.unsent.delete(claim);
    return true;
  }

  release(claim: Claim | undefined): void {
    if (!claim) return;
    const { copy, field } = claim;
    this.claims.delete(claim);
    this.unsent.delete(claim);
    if (copy.claims) copy.claims[field.index] = undefined;
    if (!copy.claims?.some(Boolean)) copy.claims = null;
  }

  private collectField(claim: Claim, always: boolean, more?: (writer: BitWriter) => void): void {
    const { copy, field } = claim;
    const live = (copy.object as unknown as Members)[field.name];
    const value = this.compare.run(field.codec, live, claim.value, true);
    const { repair } = this.compare;
    if (always || !Object.is(value, claim.value)) {
      // The server's own values may be past a client's limits, so only what is sent is held to them.
      this.check.run(field.codec, live, undefined, true);
      writeWrite(this.writer.reset(), { objectID: copy.id, schema: copy.schema, field, value });
      more?.(this.writer);
      this.unsent.set(claim, this.outbox.checkSize(this.writer.finish()));
      claim.value = value;
      claim.version++;
      claim.coasting = false;
      if (field.codec.holdsRefs) this.replica.references.update(copy, field, value);
      this.replica.markChanged(copy);
    }
    if (repair) throw repair;
  }

  private reject({ field }: Claim, problem: unknown): void {
    this.replica.reportOnce(`${problem instanceof Unfit && problem.code} ${field.label}`, () =>
      problem instanceof Unfit ? problem.toError(field.label) : callbackFailed(`Reading ${field.label}`, problem),
    );
  }
}
