import type * as Redis from "redis";
import type { RedisAddress } from "./redis-url.js";

/** How many beats the clients may take to log in, and to answer a ping. */
const LOGIN_BEATS = 5;
const PING_BEATS = 2;

export type RedisClient = ReturnType<typeof Redis.createClient>;

/** The two connections of a store, which fail together and are never used again. */
export class RedisClients {
  readonly commands: RedisClient;
  readonly subscriber: RedisClient;
  ready = false;
  /** Why they have ended. */
  failure: unknown;
  private readonly sockets = new AbortController();
  private readonly pulse: NodeJS.Timeout;
  /** Set while an answer is due. Beats are counted, not time, so that a process which stalls does not blame Redis. */
  private beatsLeft: number | undefined = LOGIN_BEATS;

  constructor(
    redis: typeof Redis,
    { socket, login }: RedisAddress,
    beatMs: number,
    private readonly ended: () => void,
  ) {
    const options = { ...socket, reconnectStrategy: false as const, signal: this.sockets.signal };
    const create = (): RedisClient => {
      const client: RedisClient = redis.createClient({
        ...login,
        socket: options,
        disableOfflineQueue: true,
        // Both would send CLIENT commands, which the ACL would have to allow.
        disableClientInfo: true,
        maintNotifications: "disabled",
      });
      // An idle store keeps no process alive. A command under way has its timeout's timer.
      client.unref();
      return client.on("error", (error) => this.end(error));
    };
    this.commands = create();
    this.subscriber = create();
    this.pulse = setInterval(() => this.beat(), beatMs).unref();
  }

  /** Logs in, and then runs `prepare`. Resolves when they are ready or have ended. */
  async connect(prepare: () => Promise<unknown>): Promise<void> {
    try {
      await Promise.all([this.commands.connect(), this.subscriber.connect()]);
      await prepare();
      this.beatsLeft = undefined;
      this.ready = !this.failure;
    } catch (error) {
      this.end(error);
    }
  }

  end(failure: unknown): void {
    if (this.failure) return;
    this.failure = failure;
    this.ready = false;
    clearInterval(this.pulse);
    for (const client of [this.commands, this.subscriber]) if (client.isOpen) client.destroy();
    // `destroy` does not reach a socket that is still connecting.
    this.sockets.abort();
    this.ended();
  }

  /** Nothing else would show that the subscriber's connection has gone silent. A refusal is an answer too. */
  private beat(): void {
    if (this.beatsLeft === undefined) {
      this.beatsLeft = PING_BEATS;
      void Promise.allSettled([this.commands.ping(), this.subscriber.ping()]).then(() => {
        this.beatsLeft = undefined;
      });
    } else if (--this.beatsLeft === 0) {
      this.end(new Error("no answer on an open connection"));
    }
  }
}
