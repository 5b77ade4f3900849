import { Capture, type Unfit } from "../codec/codec.js";
import { Presenter } from "../codec/show.js";
import { detach, equal, type Snapshot } from "../codec/snapshot.js";
import { guard, type Report, SyncError } from "../errors.js";
import { type Clock, Timer } from "../protocol/clock.js";
import { Exchange, encodePost, type PostOffice, Rejection, unheeded } from "../protocol/exchange.js";
import { ASK, type Post } from "../protocol/post.js";
import { type Field, type Members, showField } from "../schema/field.js";
import type { Procedure } from "../schema/procedures.js";
import { bindingOf, type Synchronisable } from "../schema/synchronisable.js";
import type { Copy } from "./copy.js";
import type { Session, SessionHost } from "./session.js";

/** A client's messages and calls, for one login. */
export class Mail implements PostOffice {
  readonly clock: Clock;
  readonly capture: Capture;
  readonly maxPending: number;
  readonly report: Report;
  private readonly exchange: Exchange;
  private readonly presenter: Presenter;
  /** By request: the game's own instances that wait to become the copies of what the server spawns for them. */
  private readonly spawning = new Map<number, { object: Synchronisable; sent: Map<Field, Snapshot> }>();
  /** What the game wrote to this frame's adopted instances while they waited. */
  private readonly interimWrites: { object: Synchronisable; field: Field; value: Snapshot }[] = [];
  /**
   * `connect` resolves after the first state, so the messages that go with it come before any handler can have been added. They wait
   * here until the game has had its turn.
   */
  private early: (() => void)[] | null = null;
  private readonly earlyTimer: Timer;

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
    this.presenter = new Presenter((ref) => replica.resolve(ref, true));
    this.earlyTimer = new Timer(host.clock, () => host.exclusively(() => this.releaseEarly()));
  }

  repaired({ label }: Procedure, repair: Unfit): void {
    this.host.replica.reportOnce(`${repair.code} ${label}`, () => repair.toError(`A value of ${label}`));
  }

  send(procedure: Procedure, body: unknown): void {
    this.session.post(encodePost(this, { kind: ASK, procedure, requestID: 0, objectID: 0 }, [body]), procedure.label);
  }

  request(procedure: Procedure, body: unknown, timeoutMs: number | undefined): Promise<unknown> {
    return this.exchange.request(procedure, 0, [body], timeoutMs);
  }

  call(copy: Copy, procedure: Procedure, values: unknown[]): Promise<unknown> {
    // The ID of an object from an earlier login may be another's now.
    if (!copy.alive) return unheeded(Promise.reject(objectGone(procedure)));
    return unheeded(this.exchange.request(procedure, copy.id, values));
  }

  async spawn(object: Synchronisable): Promise<void> {
    const schema = this.host.replica.registry.schemaOf(object);
    if (bindingOf(object)?.alive || [...this.spawning.values()].some((each) => each.object === object)) {
      throw new SyncError("already-spawned", `This ${schema.name} is spawned already`);
    }
    const requestID = this.exchange.nextID;
    const values = schema.fields.map((field) => this.spawnValue(field, (object as unknown as Members)[field.name]));
    const answer = this.exchange.request(schema.spawn, 0, values);
    this.spawning.set(requestID, { object, sent: this.readWritable(object) });
    await answer.finally(() => this.spawning.delete(requestID));
  }

  /** The instance that waits for this request, just before the server's values go into it. */
  adopt(requestID: number): Synchronisable | undefined {
    const waiting = this.spawning.get(requestID);
    if (!waiting) return undefined;
    const { object, sent } = waiting;
    for (const [field, value] of this.readWritable(object)) {
      if (!equal(value, sent.get(field))) this.interimWrites.push({ object, field, value });
    }
    return object;
  }

  /** Puts back what the server's values replaced, to be sent as ordinary writes. */
  restoreInterimWrites(): void {
    const { replica } = this.host;
    for (const { object, field, value } of this.interimWrites.splice(0)) {
      if (!(bindingOf(object) as Copy | undefined)?.claims?.[field.index]) continue;
      guard(this.report, `Setting ${field.label}`, () => showField(object, field, detach(value), replica.presenter));
    }
  }

  /** Runs a frame's posts, in order. */
  deliver(posts: Post[], first: boolean): void {
    const { handlers, meter } = this.host;
    meter.traffic.messagesReceived += posts.length;
    for (const post of posts) {
      const run = this.prepare(post);
      const unheard = post.procedure.kind === "message" && post.kind === ASK && !handlers.has(post.procedure);
      if (unheard && !this.session.hasState) this.early ??= [];
      if (this.early) this.early.push(run);
      else run();
    }
    if (first && this.early) this.earlyTimer.start(0);
  }

  /** Call it before applying another frame, whose state these must not see. */
  releaseEarly(): void {
    const { early } = this;
    this.early = null;
    this.earlyTimer.stop();
    for (const run of early ?? []) run();
  }

  end(reason: SyncError): void {
    this.releaseEarly();
    this.exchange.end(reason);
  }

  /** Resolves a post's references now, while the objects that leave in its frame are still here. */
  private prepare(post: Post): () => void {
    const { exchange, host } = this;
    const { procedure } = post;
    const values = post.values.map((value: Snapshot) => this.presenter.show(value));
    if (post.kind !== ASK) return () => exchange.settle(post, () => values[0]);
    const copy = host.replica.copies.get(post.objectID);
    return () =>
      exchange.handle(post, () => {
        if (procedure.kind === "message") return host.handlers.run(procedure, values[0]);
        if (!copy?.created || copy.schema.methods.get(procedure.name) !== procedure) throw objectGone(procedure);
        return (copy.object as unknown as Record<string, (...values: unknown[]) => unknown>)[procedure.name](...values);
      });
  }

  private readWritable(object: Synchronisable): Map<Field, Snapshot> {
    const values = new Map<Field, Snapshot>();
    for (const field of this.host.replica.registry.schemaOf(object).writable) {
      try {
        values.set(field, this.capture.run(field.codec, (object as unknown as Members)[field.name]));
      } catch {
        // A value that cannot be sent gives way to the server's.
      }
    }
    return values;
  }

  /** A list of the value, or an empty one where the server's constructor gives the same. */
  private spawnValue(field: Field, value: unknown): unknown[] {
    const capture = new Capture(this.host.replica);
    try {
      const snapshot = capture.run(field.codec, value);
      return typeof snapshot === "object" && snapshot && equal(snapshot, field.initial) ? [] : [value];
    } catch (problem) {
      if (Object.is(value, field.hidden)) return [];
      throw (problem as Unfit).toError?.(field.label) ?? problem;
    }
  }
}

function objectGone({ label }: Procedure): Rejection {
  return new Rejection("object-gone", `The object of ${label} is gone`);
}
