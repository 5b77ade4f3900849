import type * as Redis from "redis";
import { explain, SyncError } from "../../errors.js";
import { type RedisClient, RedisClients } from "./redis-clients.js";
import type { RedisAddress } from "./redis-url.js";

const RETRY_MS = 250;
const PING_MS = 1000;

interface Subscription {
  channel: string;
  heard(text: string): void;
  /** Ends it on the connection that has it now. */
  leave?(): void;
}

/** Keeps a store connected: replaces clients that have failed, subscribes again, and says why a command failed. */
export class RedisConnection {
  /** How many times it has connected. */
  logins = 0;
  private clients!: RedisClients;
  private lastFailure: unknown;
  private closed = false;
  private readonly subscriptions = new Set<Subscription>();
  private readonly firstAttempt: Promise<void>;

  constructor(
    private readonly redis: typeof Redis,
    private readonly address: RedisAddress,
    private readonly timeoutMs: number,
  ) {
    this.firstAttempt = this.dial();
  }

  /** While Redis is away a command fails at once, and does not run late. */
  async run<T>(command: (clients: RedisClients) => Promise<T>): Promise<T> {
    let timer: NodeJS.Timeout | undefined;
    const timeout = new Promise<never>((_, reject) => {
      // After pending replies have been read, so that a busy process does not blame the server.
      timer = setTimeout(() => setImmediate(reject, new Error(`no answer in ${this.timeoutMs} ms`)), this.timeoutMs);
    });
    const { clients } = this;
    try {
      await Promise.race([this.firstAttempt, timeout]);
      if (!clients.ready) throw this.lastFailure;
      return await Promise.race([command(clients), timeout]);
    } catch (problem) {
      // A demoted primary keeps its connections, while its name leads to the new one.
      if (problem instanceof this.redis.ErrorReply && /\bREADONLY\b/.test(problem.message)) clients.end(problem);
      throw this.describe(clients.failure ?? problem);
    } finally {
      clearTimeout(timer);
    }
  }

  async subscribe(channel: string, listener: (text: string) => void): Promise<() => void> {
    const { subscriptions } = this;
    const subscription: Subscription = { channel, heard: (text) => subscriptions.has(subscription) && listener(text) };
    const stop = (): void => void (subscriptions.delete(subscription) && subscription.leave?.());
    try {
      await this.run(({ subscriber }) => {
        subscriptions.add(subscription);
        return join(subscriber, subscription);
      });
    } catch (error) {
      stop();
      throw error;
    }
    return stop;
  }

  close(): void {
    this.closed = true;
    this.clients.end(new Error("the store has been closed"));
  }

  private async dial(): Promise<void> {
    if (this.closed) return;
    const clients = new RedisClients(this.redis, this.address, Math.max(PING_MS, this.timeoutMs), () => {
      this.lastFailure = clients.failure;
      setTimeout(() => this.dial(), RETRY_MS).unref();
    });
    this.clients = clients;
    await clients.connect(async () => {
      await Promise.all(Array.from(this.subscriptions, (subscription) => join(clients.subscriber, subscription)));
      this.logins++;
    });
  }

  private describe(cause: unknown): SyncError {
    const where = `Redis at ${this.address.label}`;
    if (cause instanceof this.redis.ErrorReply) {
      // Redis repeats the arguments of a command that it does not know, which may be a password or a ticket.
      return new SyncError("store-unavailable", `${where} refused: ${cause.message.split(", with args")[0]}`);
    }
    const detail = explain(cause) || (cause as NodeJS.ErrnoException).code;
    return new SyncError("store-unavailable", `${where} cannot be reached: ${detail}`, { cause });
  }
}

function join(subscriber: RedisClient, subscription: Subscription): Promise<void> {
  const { channel, heard } = subscription;
  const joining = subscriber.subscribe(channel, heard);
  // If this fails the connection has gone, and the subscription with it.
  subscription.leave = () =>
    void joining.then(() => (subscriber.isReady ? subscriber.unsubscribe(channel, heard) : undefined)).catch(() => {});
  return joining;
}
