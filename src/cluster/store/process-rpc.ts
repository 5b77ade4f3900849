import { callbackFailed, type ErrorCode, Refusal, SyncError } from "../../errors.js";
import { randomToken } from "../../util/token.js";
import type { Membership } from "./lease.js";
import type { Store } from "./store.js";

const DEFAULT_TIMEOUT_MS = 3000;

type Envelope =
  | { topic: string; body: unknown; from: string; serial: number }
  | { answers: number; result?: unknown; failure?: { code: ErrorCode; message: string } };

/** A random name in letters and digits that are not mistaken for each other, five bits each. */
export function randomName(length: number): string {
  const alphabet = "0123456789abcdefghjkmnpqrstvwxyz";
  return Array.from(crypto.getRandomValues(new Uint8Array(length)), (byte) => alphabet[byte & 31]).join("");
}

/** Whether the process at an address is connected to the store. It need not answer: this is the answer to no request. */
export async function isListening(store: Store, address: string): Promise<boolean> {
  return (await store.publish(`post:${address}`, JSON.stringify({ answers: 0 }))) > 0;
}

/** Carries requests, as JSON, between the processes of a cluster. Each is delivered at most once, or fails. */
export class ProcessRpc {
  private readonly handlers = new Map<string, (body: never) => unknown>();
  private readonly pending = new Map<number, (envelope: Envelope | SyncError) => void>();
  private serial = 0;
  private unsubscribe: (() => void) | undefined;

  constructor(
    private readonly membership: Membership,
    readonly address: string = randomToken(),
  ) {}

  async start(): Promise<void> {
    this.unsubscribe = await this.membership.store.subscribe(`post:${this.address}`, (text) => void this.receive(text));
  }

  stop(): void {
    this.unsubscribe?.();
    for (const settle of this.pending.values()) settle(new SyncError("closed", "This process is leaving the cluster"));
  }

  /** A `SyncError` or `Refusal` that the handler throws reaches the caller. Anything else is reported here. */
  handle<Body>(topic: string, handler: (body: Body) => unknown): void {
    this.handlers.set(topic, handler);
  }

  async request<Result>(to: string, topic: string, body: unknown, timeoutMs = DEFAULT_TIMEOUT_MS): Promise<Result> {
    const { store, clock } = this.membership;
    const serial = ++this.serial;
    const text = JSON.stringify({ topic, body, from: this.address, serial });
    const answer = await new Promise<Envelope | SyncError>((resolve) => {
      const settle = (outcome: Envelope | SyncError): void => {
        cancel();
        this.pending.delete(serial);
        resolve(outcome);
      };
      const cancel = clock.after(timeoutMs, () => settle(new SyncError("timeout", `No answer within ${timeoutMs} ms`)));
      this.pending.set(serial, settle);
      store.publish(`post:${to}`, text).then((listeners) => {
        if (listeners === 0) settle(new SyncError("unreachable", "The process that was asked has gone"));
      }, settle);
    });
    if (answer instanceof Error) throw answer;
    const { result, failure } = answer as Extract<Envelope, { answers: number }>;
    if (failure)
      throw failure.code === "refused" ? new Refusal(failure.message) : new SyncError(failure.code, failure.message);
    return result as Result;
  }

  private async receive(text: string): Promise<void> {
    const { store, report } = this.membership;
    try {
      const envelope: Envelope = JSON.parse(text);
      if ("answers" in envelope) this.pending.get(envelope.answers)?.(envelope);
      else
        await store.publish(`post:${envelope.from}`, await this.answer(envelope.topic, envelope.body, envelope.serial));
    } catch (cause) {
      report(
        cause instanceof SyncError
          ? cause
          : new SyncError("protocol-error", "A cluster message is not JSON", { cause }),
      );
    }
  }

  private async answer(topic: string, body: unknown, answers: number): Promise<string> {
    try {
      const handler = this.handlers.get(topic);
      if (!handler) throw new SyncError("no-handler", `Nothing handles ${JSON.stringify(topic)}`);
      return JSON.stringify({ answers, result: await handler(body as never) });
    } catch (cause) {
      if (!(cause instanceof SyncError))
        this.membership.report(callbackFailed(`The handler of ${JSON.stringify(topic)}`, cause));
      const { code, message } =
        cause instanceof SyncError ? cause : { code: "call-failed", message: "The handler failed" };
      return JSON.stringify({ answers, failure: { code, message } });
    }
  }
}
