import { BitWriter } from "../../codec/bit-writer.js";
import { Capture } from "../../codec/codec.js";
import { equal, type Snapshot, unlinked } from "../../codec/snapshot.js";
import type { SyncError } from "../../errors.js";
import { readClaimOutcome, writeClaim } from "../../protocol/claim.js";
import { errorOf, type Failure, objectGone, tooMany } from "../../protocol/failure.js";
import { Section } from "../../protocol/sections.js";
import { encodeEdit, WriteLimits, writeWrite } from "../../protocol/write.js";
import { bidirectional } from "../../schema/direction.js";
import type { Field, Members } from "../../schema/field.js";
import { applyField } from "../../schema/own-values.js";
import type { Session } from "../connection/session.js";
import type { ClientObject, LocalField } from "../state/client-object.js";

/** A writable field of an object that is being claimed. It stands in for the grant. */
interface Held extends LocalField {
  readonly field: Field;
  value: Snapshot;
  /** Whether the game has written it since the claim, and whether that has yet to be sent. */
  written: boolean;
  unsent: boolean;
}

interface Claim {
  /** How many requests for it are unanswered. */
  requests: number;
  /** The server's word on it. */
  actual: Pick<ClientObject, "ownerID" | "objectMode" | "claimed">;
  fields: Held[];
}

/** Makes this client an object's owner before the server has agreed, and undoes that if it does not. */
export class Claims {
  private readonly claims = new Map<ClientObject, Claim>();
  /** They are answered in order. */
  private readonly waiting: { object: ClientObject; resolve(): void; reject(error: SyncError): void }[] = [];
  /** Those of the frame at hand. */
  private readonly outcomes: (Failure | undefined)[] = [];
  private readonly capture: Capture;

  constructor(private readonly session: Session) {
    this.capture = new Capture(session.host.replica);
    session.frames.sections.set(Section.claimed, (reader) => this.outcomes.push(readClaimOutcome(reader)));
    session.collecting.add(() => this.claims.forEach(this.collect));
    session.enqueuing.add(() => this.claims.forEach(this.queue));
    session.flushing.add(() => session.outbox.clear && this.claims.forEach(this.queue));
    session.receiving.add(() => this.claims.forEach(({ actual }, object) => void Object.assign(object, actual)));
    session.applied.add(() => this.settle());
    session.ending.add((reason) => {
      for (const { reject } of this.waiting.splice(0)) reject(reason);
      for (const [object, claim] of this.claims) this.end(Object.assign(object, claim.actual), claim);
    });
  }

  async claim(object: ClientObject): Promise<void> {
    const { session, waiting } = this;
    const { replica, lifecycle } = session.host;
    const label = `claim(${object.schema.name})`;
    if (!object.isSpawned) throw objectGone(label);
    if (waiting.length >= session.limits.pendingCalls) throw tooMany(label, session.limits.pendingCalls);
    const writer = new BitWriter(4);
    writeClaim(writer, object.id);
    session.message({ bytes: writer.finish(), items: 0 }, label);
    const claim = this.claims.get(object) ?? { requests: 0, actual: object, fields: [] };
    if (claim.requests++ === 0) {
      claim.fields = object.schema.writable.map((field) => {
        const value = replica.snapshotOf(object, field);
        return { field, value, written: false, unsent: false, onReplace() {} };
      });
      this.claims.set(object, claim);
      this.assume(object, claim);
    }
    const answer = new Promise<void>((resolve, reject) => waiting.push({ object, resolve, reject }));
    session.host.inTurn(() => lifecycle.notify([]));
    return answer;
  }

  /** Puts the claim over what the server has said. */
  private assume(object: ClientObject, claim: Claim): void {
    const { replica } = this.session.host;
    const { ownerID, objectMode } = object;
    claim.actual = { ownerID, objectMode, claimed: false };
    if (ownerID !== replica.peerID)
      Object.assign(object, { ownerID: replica.peerID, objectMode: bidirectional, claimed: true });
    object.leaveFastPath();
    for (const held of claim.fields) {
      object.local ??= [];
      object.local[held.field.index] ??= held;
    }
    replica.markChanged(object);
  }

  private readonly collect = ({ fields }: Claim, object: ClientObject): void => {
    const { replica } = this.session.host;
    for (const held of fields) {
      const { codec, name } = held.field;
      try {
        const value = this.capture.run(codec, (object.instance as unknown as Members)[name], held.value);
        if (equal(value, held.value)) continue;
        new WriteLimits(this.session.limits).check(codec, value);
        Object.assign(held, { value, written: true, unsent: true });
        replica.markWritten(object);
      } catch {
        // It is reported and undone as any write is, once the claim has been granted.
      }
    }
  };

  /** For a server of another version they wait for the grant, which says how to convert them. */
  private readonly queue = ({ fields }: Claim, { id: objectID, schema }: ClientObject): void => {
    for (const held of fields) {
      if (!held.unsent || this.session.translation) continue;
      const { field } = held;
      const value = encodeEdit(field, undefined, { base: undefined, value: held.value });
      const writer = new BitWriter();
      writeWrite(writer, { objectID, schema, field, fromServer: true, value }, Section.claimWrite);
      this.session.outbox.add({ bytes: writer.finish(), items: 0 }, 0);
      held.unsent = false;
    }
  };

  private settle(): void {
    const { replica } = this.session.host;
    for (const failure of this.outcomes.splice(0)) {
      const [{ object, resolve, reject }] = this.waiting.splice(0, 1);
      (this.claims.get(object) as Claim).requests--;
      if (failure) reject(errorOf(failure));
      else resolve();
    }
    for (const [object, claim] of this.claims) {
      if (claim.requests > 0 && object.alive) this.assume(object, claim);
      else this.release(object, claim);
      if (claim.requests === 0) this.claims.delete(object);
      for (const held of object.alive ? claim.fields : []) {
        const { field, value, written } = held;
        const local = object.local?.[field.index];
        // A grant brings the server's value, which the game has gone on from. That is sent as an ordinary write.
        if (local && written) applyField(object, field, local === held ? value : unlinked(value), replica.applier);
        else if (local !== held) held.value = replica.snapshotOf(object, field);
      }
    }
  }

  private end(object: ClientObject, claim: Claim): void {
    this.release(object, claim);
    this.claims.delete(object);
  }

  /** What no grant has taken over goes back to the server's values. */
  private release(object: ClientObject, claim: Claim): void {
    const { replica } = this.session.host;
    for (const held of claim.fields) {
      if (object.local?.[held.field.index] !== held) continue;
      object.local[held.field.index] = undefined;
      if (object.alive || object.created) replica.show(object, held.field, true);
    }
    if (!object.local?.some(Boolean)) object.local = null;
    replica.retrySetters();
    if (!object.alive) claim.fields = [];
    replica.markChanged(object);
  }
}
