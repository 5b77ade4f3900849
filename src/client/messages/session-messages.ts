import { Applier } from "../../codec/apply.js";
import { Capture, type Unfit } from "../../codec/codec.js";
import { callbackFailed, type Report, SyncError } from "../../errors.js";
import { objectGone, unheeded } from "../../protocol/failure.js";
import type { Handlers } from "../../protocol/handlers.js";
import { ASK, readMessage, type WireMessage } from "../../protocol/message.js";
import { encodeMessage, type MessageContext, PendingRequests } from "../../protocol/pending-requests.js";
import { Section } from "../../protocol/sections.js";
import { WriteLimits } from "../../protocol/write.js";
import type { Procedure } from "../../schema/procedures.js";
import type { Clock } from "../../util/clock.js";
import type { Session } from "../connection/session.js";
import { type OptimisticFeature, registered } from "../features.js";
import type { ClientObject } from "../state/client-object.js";
import { effectCallsOf } from "./effect-calls.js";
import { HeldMessages } from "./held-messages.js";
import { TranslatedMessages } from "./translated-messages.js";

/** A client's messages and calls, for one login. */
export class SessionMessages implements MessageContext {
  readonly clock: Clock;
  readonly capture: Capture;
  readonly maxPending: number;
  readonly report: Report;
  readonly translated: TranslatedMessages | undefined;
  private readonly requests: PendingRequests;
  private readonly applier: Applier;
  private readonly held: HeldMessages;
  private readonly optimistic: OptimisticFeature | undefined;
  /** The first message that waits for a link. Unlike a request, it has no promise to say that it was lost. */
  private sentOffline: Procedure | undefined;
  /** Those of the frame at hand. */
  private readonly received: WireMessage[] = [];

  constructor(
    private readonly session: Session,
    private readonly handlers: Handlers,
  ) {
    const { host } = session;
    const { replica } = host;
    this.clock = host.clock;
    this.capture = new Capture(replica, session.outbox.valueLimits);
    this.maxPending = session.limits.pendingCalls;
    this.report = replica.report;
    this.requests = new PendingRequests(this, (section, procedure) => session.message(section, procedure.label));
    this.applier = new Applier((ref) => replica.resolve(ref, true));
    this.held = new HeldMessages(host, handlers);
    const { procedures } = replica.registry;
    if (registered.optimisticCalls && procedures.some(({ predict }) => predict))
      this.optimistic = new registered.optimisticCalls(session);
    const translated =
      session.translation && new TranslatedMessages(session.translation, replica, new WriteLimits(session.limits));
    this.translated = translated;
    session.frames.sections.set(Section.message, (reader) =>
      this.received.push(translated ? translated.read(reader) : readMessage(reader, procedures)),
    );
    session.receiving.add(() => {
      this.sentOffline = undefined;
      if (session.hasState) this.held.release();
    });
    session.delivering.add((first) => (first || this.received.length > 0) && this.deliver(first));
    session.ending.add((reason) => {
      this.held.end();
      this.requests.end(reason);
      if (this.sentOffline && reason.code === "outcome-unknown") {
        const message = `${this.sentOffline.label} was sent while the server was away. That has restarted, so it has been dropped, with any after it`;
        this.report(new SyncError("restarted", message));
      }
    });
  }

  repaired(procedure: Procedure, repair: Unfit): void {
    this.session.host.replica.reportOnce(procedure, repair.code, () => repair.toError(`A value of ${procedure.label}`));
  }

  send(procedure: Procedure, body: unknown): void {
    if (this.translated?.refusalOf(procedure)) return;
    if (!this.session.channel.line) this.sentOffline ??= procedure;
    this.session.message(
      encodeMessage(this, { kind: ASK, procedure, requestID: 0, objectID: 0 }, [body]),
      procedure.label,
    );
  }

  request(procedure: Procedure, body: unknown, timeoutMs: number | undefined): Promise<unknown> {
    const refusal = this.translated?.refusalOf(procedure);
    if (refusal) return Promise.reject(refusal);
    return this.requests.request(procedure, 0, 0, [body], timeoutMs);
  }

  call(object: ClientObject, procedure: Procedure, values: unknown[], input: number): Promise<unknown> {
    // The ID of an object from an earlier login may be another's now.
    const refusal = object.isSpawned ? this.translated?.refusalOf(procedure) : objectGone(procedure.label);
    if (refusal) return unheeded(Promise.reject(refusal));
    const requestID = this.requests.nextID;
    const answer = this.requests.request(procedure, object.id, input, values);
    // A step's effect cannot change the objects under the step.
    if (procedure.predict && input === 0 && this.requests.isPending(requestID))
      this.optimistic?.add(requestID, object, procedure, values);
    // Most calls go unheeded, as any can cross a despawn. One that was never sent must not vanish with them.
    answer.catch((error: SyncError) => {
      if (error.code === "too-many-calls") object.replica.reportOnce(procedure, error.code, () => error);
    });
    return answer;
  }

  /** Runs a frame's messages, in order. */
  private deliver(first: boolean): void {
    const { session, held } = this;
    const messages = this.received.splice(0);
    session.host.meter.traffic.messagesReceived += messages.length;
    if (session.messageTap)
      for (const message of messages) session.messageTap("received", message.procedure.label, message);
    for (const message of messages) held.offer(message, this.prepare(message));
    if (first) held.startTurn();
    else if (session.hasState) held.release();
    session.delivered.emit();
  }

  /** Resolves a message's references now, while the objects that leave in its frame are still here. */
  private prepare(message: WireMessage): () => void {
    const { requests, session } = this;
    const { procedure } = message;
    let values: unknown[];
    try {
      values = message.values.map((value) => this.applier.copy(value));
    } catch (cause) {
      // A struct's `make`, or a setter of what that made, has thrown.
      if (message.kind === ASK) return () => requests.refuse(message, cause);
      return () => requests.fail(message.requestID, callbackFailed(`Making the result of ${procedure.label}`, cause));
    }
    if (message.kind !== ASK) return () => requests.settle(message, () => values[0]);
    const object = session.host.replica.objects.get(message.objectID);
    return () =>
      requests.handle(message, () => {
        if (message.refusal) throw message.refusal;
        if (procedure.kind === "message") return this.handlers.run(procedure, values[0]);
        if (!object?.created || object.schema.methods.get(procedure.name) !== procedure)
          throw objectGone(procedure.label);
        const instance = object.instance as unknown as Record<string, (...values: unknown[]) => unknown>;
        return effectCallsOf(session).runOnce(message.input ?? 0, procedure, object.id, false, () =>
          instance[procedure.name](...values),
        );
      });
  }
}
