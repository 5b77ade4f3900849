import { Applier } from "../../codec/apply.js";
import { Capture, type Unfit } from "../../codec/codec.js";
import type { Snapshot } from "../../codec/snapshot.js";
import type { Report, SyncError } from "../../errors.js";
import { ASK, type Post } from "../../protocol/message.js";
import { Exchange, encodePost, type PostOffice, Rejection, unheeded } from "../../protocol/pending-requests.js";
import { EffectCalls } from "../../schema/effects.js";
import type { Procedure } from "../../schema/procedures.js";
import type { Clock } from "../../util/clock.js";
import type { Session, SessionHost } from "../connection/session.js";
import { Spawns } from "../ownership/client-spawns.js";
import type { Copy } from "../state/client-object.js";
import { Early } from "./held-messages.js";

/** A client's messages and calls, for one login. */
export class Mail implements PostOffice {
  readonly clock: Clock;
  readonly capture: Capture;
  readonly maxPending: number;
  readonly report: Report;
  private readonly exchange: Exchange;
  private readonly applier: Applier;
  readonly spawns: Spawns;
  readonly early: Early;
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
    this.exchange = new Exchange(this, (bytes, procedure) => session.post(bytes, procedure.label));
    this.applier = new Applier((ref) => replica.resolve(ref, true));
    this.spawns = new Spawns(replica, this.exchange, session.limits);
    this.early = new Early(host);
  }

  repaired({ label }: Procedure, repair: Unfit): void {
    this.host.replica.reportOnce(`${repair.code} ${label}`, () => repair.toError(`A value of ${label}`));
  }

  send(procedure: Procedure, body: unknown): void {
    this.session.post(encodePost(this, { kind: ASK, procedure, requestID: 0, objectID: 0 }, [body]), procedure.label);
  }

  request(procedure: Procedure, body: unknown, timeoutMs: number | undefined): Promise<unknown> {
    return this.exchange.request(procedure, 0, 0, [body], timeoutMs);
  }

  call(copy: Copy, procedure: Procedure, values: unknown[], input: number): Promise<unknown> {
    // The ID of an object from an earlier login may be another's now.
    if (!copy.alive) return unheeded(Promise.reject(objectGone(procedure)));
    const answer = this.exchange.request(procedure, copy.id, input, values);
    // Most calls go unheeded, as any can cross a despawn. One that was never sent must not vanish with them.
    answer.catch((error: SyncError) => {
      if (error.code === "too-many-calls")
        this.host.replica.reportOnce(`${error.code} ${procedure.label}`, () => error);
    });
    return answer;
  }

  /** Runs a frame's posts, in order. */
  deliver(posts: Post[], first: boolean): void {
    this.host.meter.traffic.messagesReceived += posts.length;
    for (const post of posts) this.early.offer(post, this.prepare(post));
    if (first) this.early.startTurn();
    else if (this.session.hasState) this.early.release();
  }

  end(reason: SyncError): void {
    this.early.end();
    this.exchange.end(reason);
  }

  /** Resolves a post's references now, while the objects that leave in its frame are still here. */
  private prepare(post: Post): () => void {
    const { exchange, host } = this;
    const { procedure } = post;
    const values = post.values.map((value: Snapshot) => this.applier.copy(value));
    if (post.kind !== ASK) return () => exchange.settle(post, () => values[0]);
    const copy = host.replica.copies.get(post.objectID);
    return () =>
      exchange.handle(post, () => {
        if (procedure.kind === "message") return host.handlers.run(procedure, values[0]);
        if (!copy?.created || copy.schema.methods.get(procedure.name) !== procedure) throw objectGone(procedure);
        const object = copy.object as unknown as Record<string, (...values: unknown[]) => unknown>;
        return this.effectCalls.runOnce(post.input ?? 0, procedure, copy.id, false, () =>
          object[procedure.name](...values),
        );
      });
  }
}

function objectGone({ label }: Procedure): Rejection {
  return new Rejection("object-gone", `The object of ${label} is gone`);
}
