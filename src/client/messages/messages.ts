import { Applier } from "../../codec/apply.js";
import { Capture, type Unfit } from "../../codec/codec.js";
import type { Snapshot } from "../../codec/snapshot.js";
import type { Report, SyncError } from "../../errors.js";
import { ASK, type WireMessage } from "../../protocol/message.js";
import {
  encodeMessage,
  type MessageContext,
  PendingRequests,
  Rejection,
  unheeded,
} from "../../protocol/pending-requests.js";
import { EffectCalls } from "../../schema/effects.js";
import type { Procedure } from "../../schema/procedures.js";
import type { Clock } from "../../util/clock.js";
import type { Session, SessionHost } from "../connection/session.js";
import { ClientSpawns } from "../ownership/client-spawns.js";
import type { ClientObject } from "../state/client-object.js";
import { HeldMessages } from "./held-messages.js";

/** A client's messages and calls, for one login. */
export class ClientMessages implements MessageContext {
  readonly clock: Clock;
  readonly capture: Capture;
  readonly maxPending: number;
  readonly report: Report;
  private readonly requests: PendingRequests;
  private readonly applier: Applier;
  readonly spawns: ClientSpawns;
  readonly held: HeldMessages;
  readonly effectCalls = new EffectCalls();

  constructor(
    private readonly session: Session,
    private readonly host: SessionHost,
  ) {
    const { replica } = host;
    this.clock = host.clock;
    this.capture = new Capture(replica, session.outbox.valueLimits);
    this.maxPending = session.limits.pendingCalls;
    this.report = replica.report;
    this.requests = new PendingRequests(this, (bytes, procedure) => session.message(bytes, procedure.label));
    this.applier = new Applier((ref) => replica.resolve(ref, true));
    this.spawns = new ClientSpawns(replica, this.requests, session.limits);
    this.held = new HeldMessages(host);
  }

  repaired({ label }: Procedure, repair: Unfit): void {
    this.host.replica.reportOnce(`${repair.code} ${label}`, () => repair.toError(`A value of ${label}`));
  }

  send(procedure: Procedure, body: unknown): void {
    this.session.message(
      encodeMessage(this, { kind: ASK, procedure, requestID: 0, objectID: 0 }, [body]),
      procedure.label,
    );
  }

  request(procedure: Procedure, body: unknown, timeoutMs: number | undefined): Promise<unknown> {
    return this.requests.request(procedure, 0, 0, [body], timeoutMs);
  }

  call(object: ClientObject, procedure: Procedure, values: unknown[], input: number): Promise<unknown> {
    // The ID of an object from an earlier login may be another's now.
    if (!object.alive) return unheeded(Promise.reject(objectGone(procedure)));
    const answer = this.requests.request(procedure, object.id, input, values);
    // Most calls go unheeded, as any can cross a despawn. One that was never sent must not vanish with them.
    answer.catch((error: SyncError) => {
      if (error.code === "too-many-calls")
        this.host.replica.reportOnce(`${error.code} ${procedure.label}`, () => error);
    });
    return answer;
  }

  /** Runs a frame's posts, in order. */
  deliver(messages: WireMessage[], first: boolean): void {
    this.host.meter.traffic.messagesReceived += messages.length;
    for (const message of messages) this.held.offer(message, this.prepare(message));
    if (first) this.held.startTurn();
    else if (this.session.hasState) this.held.release();
  }

  end(reason: SyncError): void {
    this.held.end();
    this.requests.end(reason);
  }

  /** Resolves a post's references now, while the objects that leave in its frame are still here. */
  private prepare(message: WireMessage): () => void {
    const { requests, host } = this;
    const { procedure } = message;
    const values = message.values.map((value: Snapshot) => this.applier.copy(value));
    if (message.kind !== ASK) return () => requests.settle(message, () => values[0]);
    const object = host.replica.copies.get(message.objectID);
    return () =>
      requests.handle(message, () => {
        if (procedure.kind === "message") return host.handlers.run(procedure, values[0]);
        if (!object?.created || object.schema.methods.get(procedure.name) !== procedure) throw objectGone(procedure);
        const instance = object.instance as unknown as Record<string, (...values: unknown[]) => unknown>;
        return this.effectCalls.runOnce(message.input ?? 0, procedure, object.id, false, () =>
          instance[procedure.name](...values),
        );
      });
  }
}

function objectGone({ label }: Procedure): Rejection {
  return new Rejection("object-gone", `The object of ${label} is gone`);
}
