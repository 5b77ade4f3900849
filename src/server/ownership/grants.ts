import type { BitWriter } from "../../codec/bit-writer.js";
import { Section } from "../../protocol/sections.js";
import { CORRECT, GRANT, Loss, REVOKE, writeProcessed } from "../../protocol/write.js";
import type { Field } from "../../schema/field.js";
import { StateMap } from "../../util/state-map.js";
import type { Peers } from "../peers/peers.js";
import type { PrivateState, Recipient } from "../state/baseline.js";
import type { ChangeLog } from "../state/change-log.js";
import type { Frame } from "../state/frame.js";
import type { Send } from "../state/send.js";
import type { ServerObject } from "../state/server-object.js";
import { Grant } from "./grant.js";
import type { WrittenObjects } from "./written-objects.js";

/** What one session may write. */
class Writer {
  /** By object and field index. */
  readonly grants = new Map<ServerObject, (Grant | undefined)[]>();
  /** How many of its writes have been dealt with since it was last told. */
  processed = 0;
}

/** Tells each client which fields it may write, and what has become of its writes. The format is in protocol/write.ts. */
export class Grants {
  private readonly writers = new StateMap<Recipient, Writer>(() => new Writer());
  private begun = false;

  constructor(
    peers: Peers,
    send: Send,
    private readonly log: ChangeLog,
    private readonly written: WrittenObjects,
  ) {
    send.writer.sections.add((writer, frame) => this.write(writer, frame));
    peers.ended.add((session) => this.writers.delete(session));
  }

  of(recipient: Recipient, object: ServerObject, { index }: Field): Grant | undefined {
    return this.writers.get(recipient)?.grants.get(object)?.[index];
  }

  countWrite(recipient: Recipient): void {
    this.writers.of(recipient).processed++;
  }

  private write(writer: BitWriter, frame: Frame): void {
    const { recipient, reviewed, gone } = frame;
    const state = reviewed ? this.writers.of(recipient) : this.writers.get(recipient);
    if (!state) return;
    if (state.processed > 0) writeProcessed(writer, state.processed);
    state.processed = 0;
    this.begun = false;
    if (reviewed) for (const object of reviewed) this.review(writer, frame, state, object);
    if (gone) for (const object of gone) state.grants.delete(object);
    if (!this.begun) return;
    writer.flag(false);
    writer.align();
  }

  private review(writer: BitWriter, { recipient, baseline }: Frame, state: Writer, object: ServerObject): void {
    const overrides = object.isOwnedBy(recipient.peer) ? this.written.overridesOf(object) : undefined;
    const grants = state.grants.get(object) ?? (overrides && []);
    if (!grants) return;
    if (overrides) state.grants.set(object, grants);
    else state.grants.delete(object);
    const { sees } = baseline.privateStates.get(object) as PrivateState;
    const since = baseline.sentTick;
    for (const { index } of object.schema.writable) {
      const written = sees[index] ? overrides?.fields[index] : undefined;
      const had = grants[index];
      if (!written) {
        if (had) this.beginRecord(writer, object, index, REVOKE);
        grants[index] = undefined;
        continue;
      }
      const grant = had ?? new Grant(this.log.tick);
      const afresh = !had || Math.max(object.ownershipAt, written.overriddenAt, grant.brokenAt) > since;
      if (!afresh && !grant.loss && (written.answeredAt <= since || written.knownTo === recipient.peer)) continue;
      grants[index] = grant;
      this.beginRecord(writer, object, index, afresh ? GRANT : CORRECT);
      writer.bits(grant.loss, 2);
      grant.loss = Loss.none;
      written.writeChangeFrom(writer, grant.lastSent?.value);
      grant.noteSent(this.log.tick, written.value, afresh, recipient.channel.inFlight);
    }
  }

  private beginRecord(writer: BitWriter, object: ServerObject, fieldIndex: number, kind: number): void {
    if (!this.begun) writer.bits(Section.grants, 8);
    this.begun = true;
    writer.flag(true);
    writer.uint(object.id);
    writer.small(fieldIndex);
    writer.bits(kind, 2);
  }
}
