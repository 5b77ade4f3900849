import { BitWriter } from "../codec/bit-writer.js";
import { type Capture, type Codec, located, type Unfit } from "../codec/codec.js";
import { itemsIn, type Snapshot } from "../codec/snapshot.js";
import { callbackFailed, checkOption, type Report, SyncError } from "../errors.js";
import type { Procedure } from "../schema/procedures.js";
import { type Clock, Timer } from "../util/clock.js";
import { errorOf, type Failure, failureOf, tooMany } from "./failure.js";
import { ASK, FAILURE, REPLY, type WireMessage, writeMessage } from "./message.js";
import type { Encoded } from "./sections.js";

const DEFAULT_TIMEOUT_MS = 10_000;
const writer = new BitWriter();

/** What one side brings to all of its messages. */
export interface MessageContext {
  readonly clock: Clock;
  readonly capture: Capture;
  readonly maxPending: number;
  readonly report: Report;
  /** Reports a value that had to be repaired, once for each procedure. */
  repaired(procedure: Procedure, repair: Unfit): void;
  /** For a receiver of another version. */
  readonly translated?: { toWire(message: WireMessage): WireMessage };
}

/** Checks and encodes a message now, so that later changes to its values do not travel. Throws if a value does not fit. */
export function encodeMessage(
  context: MessageContext,
  message: Omit<WireMessage, "values">,
  values: unknown[],
): Encoded {
  const { kind, procedure, requestID, objectID, input } = message;
  const codecs: (Codec | undefined)[] = kind === ASK ? procedure.parameters : [procedure.returns];
  const snapshots = kind === FAILURE ? (values as Snapshot[]) : [];
  try {
    for (let i = 0; i < codecs.length && kind !== FAILURE; i++) {
      const codec = codecs[i];
      if (!codec) continue;
      snapshots.push(context.capture.run(codec, values[i]));
      if (context.capture.repair) context.repaired(procedure, context.capture.repair);
    }
  } catch (problem) {
    const part =
      kind === REPLY ? "The result" : procedure.kind === "message" ? "The body" : `Argument ${snapshots.length + 1}`;
    throw located(problem, `${part} of ${procedure.label}`);
  }
  const own = { kind, procedure, requestID, objectID, input, predicted: procedure.predict, values: snapshots };
  const sent = context.translated ? context.translated.toWire(own) : own;
  writeMessage(writer.reset(), sent);
  let items = 0;
  // Only a client's are limited.
  if (context.capture.limits.finite) for (const snapshot of sent.values) items += itemsIn(snapshot);
  return { bytes: writer.finish(), items };
}

interface Pending {
  procedure: Procedure;
  resolve(value: unknown): void;
  reject(error: SyncError): void;
  timeoutMs: number;
  deadline: number;
}

/** Matches requests with their answers, in both directions, for one login of one client. */
export class PendingRequests {
  private readonly pending = new Map<number, Pending>();
  private lastID = 0;
  /** Requests of the other side whose handlers have not finished. */
  private unanswered = 0;
  private ended: SyncError | null = null;
  /** One timer for the earliest deadline, left running when that is met: a timer for each request is slow to set. */
  private readonly timer: Timer;
  private timerAt = Infinity;

  constructor(
    private readonly context: MessageContext,
    /** Queues a message. It may throw, and then nothing was queued. */
    private readonly enqueue: (section: Encoded, procedure: Procedure) => void,
    /** Queues a reply, now or later. */
    private readonly reply = (section: Encoded, { procedure }: WireMessage): void => enqueue(section, procedure),
  ) {
    this.timer = new Timer(context.clock, () => this.expire());
  }

  /** The number that the next request will get. */
  get nextID(): number {
    return this.lastID + 1;
  }

  isPending(requestID: number): boolean {
    return this.pending.has(requestID);
  }

  /** Throws for a value that does not fit. Every other failure is the promise's. */
  request(
    procedure: Procedure,
    objectID: number,
    input: number,
    values: unknown[],
    timeout?: number,
    enqueue = this.enqueue,
  ): Promise<unknown> {
    const { context, pending } = this;
    const timeoutMs = timeout ?? procedure.timeoutMs ?? DEFAULT_TIMEOUT_MS;
    checkOption(timeoutMs > 0, "timeoutMs must be above 0");
    if (this.ended) return Promise.reject(this.ended);
    if (pending.size >= context.maxPending) return Promise.reject(tooMany(procedure.label, context.maxPending));
    // Taken first, as encoding and queueing can report an error, whose listener may make a request.
    const requestID = ++this.lastID;
    enqueue(encodeMessage(context, { kind: ASK, procedure, requestID, objectID, input }, values), procedure);
    if (this.ended) return Promise.reject(this.ended);
    return new Promise((resolve, reject) => {
      const now = context.clock.now();
      const deadline = now + timeoutMs;
      pending.set(requestID, { procedure, resolve, reject, timeoutMs, deadline });
      this.wakeBy(deadline, now);
    });
  }

  /** Takes a reply or a failure. One that comes after its timeout is dropped. */
  settle({ kind, procedure, requestID, values }: WireMessage, present: (result: Snapshot) => unknown): void {
    const pending = this.pending.get(requestID);
    if (pending?.procedure !== procedure) return;
    if (kind === FAILURE) {
      this.fail(requestID, errorOf(values as Failure));
      return;
    }
    pending.resolve(present(values[0]));
    this.pending.delete(requestID);
  }

  fail(requestID: number, error: SyncError): void {
    const pending = this.pending.get(requestID);
    this.pending.delete(requestID);
    pending?.reject(error);
  }

  /** Runs the handler of a message or call, and answers if an answer is wanted. */
  handle(message: WireMessage, run: () => unknown): void {
    try {
      if (message.requestID !== 0 && this.unanswered >= this.context.maxPending)
        throw tooMany(message.procedure.label, this.context.maxPending);
      const result = run();
      if (typeof (result as PromiseLike<unknown> | undefined)?.then === "function") void this.await(message, result);
      else this.answer(message, REPLY, [result]);
    } catch (problem) {
      this.refuse(message, problem);
    }
  }

  /** Fails everything that is pending, and all that is asked from now on. */
  end(reason: SyncError): void {
    this.ended = reason;
    this.timer.stop();
    for (const requestID of this.pending.keys()) this.fail(requestID, reason);
  }

  private wakeBy(deadline: number, now: number): void {
    if (deadline >= this.timerAt) return;
    this.timerAt = deadline;
    this.timer.start(deadline - now);
  }

  private expire(): void {
    const now = this.context.clock.now();
    let next = Infinity;
    for (const [requestID, { procedure, timeoutMs, deadline }] of this.pending) {
      if (deadline > now) next = Math.min(next, deadline);
      else this.fail(requestID, new SyncError("timeout", `No answer to ${procedure.label} within ${timeoutMs} ms`));
    }
    this.timerAt = Infinity;
    this.wakeBy(next, now);
  }

  private async await(message: WireMessage, result: unknown): Promise<void> {
    const counted = message.requestID === 0 ? 0 : 1;
    this.unanswered += counted;
    try {
      this.answer(message, REPLY, [await result]);
    } catch (problem) {
      this.refuse(message, problem);
    }
    this.unanswered -= counted;
  }

  refuse(message: WireMessage, problem: unknown): void {
    const { label } = message.procedure;
    try {
      this.answer(message, FAILURE, failureOf(problem, label, this.context.report));
    } catch (cause) {
      this.context.report(callbackFailed(`Answering ${label}`, cause));
    }
  }

  private answer(message: WireMessage, kind: number, values: unknown[]): void {
    const { procedure, requestID } = message;
    if (requestID === 0 || this.ended) return;
    const section = encodeMessage(this.context, { kind, procedure, requestID, objectID: 0 }, values);
    if (kind === REPLY) this.reply(section, message);
    else this.enqueue(section, procedure);
  }
}
