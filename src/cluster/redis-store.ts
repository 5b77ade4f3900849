import { checkKeys, checkOption, explain, SyncError } from "../errors.js";
import type { Store } from "./store.js";

export interface RedisStoreOptions {
  /** Goes in front of every key and channel, so that clusters can share a server. Default `"synchronisable"`. */
  prefix?: string;
  /** How long a command may take. Default 1,000. */
  timeoutMs?: number;
}

const RETRY_MS = 250;

async function createClients(url: string, reconnected: () => void) {
  const redis = await import("redis").catch((cause) => {
    throw new SyncError("bad-option", "redisStore needs the redis package: npm install redis", { cause });
  });
  // Without the offline queue a command fails at once while the server is away, and does not run late.
  const commands = redis.createClient({ url, disableOfflineQueue: true, socket: { reconnectStrategy: RETRY_MS } });
  const subscriber = commands.duplicate();
  const firstAttempts = [commands, subscriber].map(
    (client) =>
      new Promise<void>((resolve) => {
        // Each failed command says what is wrong, so these events only must not go unheard.
        client.on("error", () => resolve());
        client.on("ready", () => {
          reconnected();
          resolve();
        });
        // An idle store keeps no process alive. A command under way has its timeout's timer.
        client.unref();
        client.connect().catch(() => {});
      }),
  );
  return { commands, subscriber, tried: Promise.all(firstAttempts) };
}

type Clients = Awaited<ReturnType<typeof createClients>>;

/** A store on a Redis server, 6.2 or later. It connects when first used, and again whenever it has to. */
export function redisStore(url: string, options: RedisStoreOptions = {}): Store {
  checkKeys("redisStore", options, ["prefix", "timeoutMs"]);
  checkOption(URL.canParse(url) && /^rediss?:/.test(url), "redisStore takes a URL such as redis://localhost:6379");
  const { prefix = "synchronisable", timeoutMs = 1000 } = options;
  // Never the whole URL, which may hold a password.
  const { host } = new URL(url);
  let clients: Promise<Clients> | undefined;
  let generation = 0;
  let lastFailure: unknown;

  async function run<T>(command: (clients: Clients) => Promise<T>): Promise<T> {
    clients ??= createClients(url, () => generation++).then((made) => {
      made.commands.on("error", (error) => {
        lastFailure = error;
      });
      return made;
    });
    const connected = await clients;
    let timer: NodeJS.Timeout | undefined;
    const timeout = new Promise<never>((_, reject) => {
      // After pending replies have been read, so that a busy process does not blame the server.
      timer = setTimeout(() => setImmediate(reject, new Error(`no answer in ${timeoutMs} ms`)), timeoutMs);
    });
    try {
      await Promise.race([connected.tried, timeout]);
      return await Promise.race([command(connected), timeout]);
    } catch (problem) {
      const cause = connected.commands.isReady ? problem : (lastFailure ?? problem);
      const detail = explain(cause) || (cause as NodeJS.ErrnoException).code;
      throw new SyncError("store-unavailable", `Redis at ${host} cannot be reached: ${detail}`, { cause });
    } finally {
      clearTimeout(timer);
    }
  }

  const send = <T>(...words: string[]): Promise<T> => run(({ commands }) => commands.sendCommand(words) as Promise<T>);
  const name = (kind: string, key: string): string => `${prefix}:${kind}:${key}`;
  const row = (table: string, key: string): string => name("row", JSON.stringify([table, key]));
  const expiry = (ms: number): string[] => ["PX", String(Math.ceil(ms))];

  return {
    get generation() {
      return generation;
    },
    set: (key, value, ms) => send("SET", name("value", key), value, ...expiry(ms)).then(() => {}),
    get: async (key) => (await send<string | null>("GET", name("value", key))) ?? undefined,
    take: async (key) => (await send<string | null>("GETDEL", name("value", key))) ?? undefined,
    async register(table, key, value, ms) {
      await Promise.all([send("SET", row(table, key), value, ...expiry(ms)), send("SADD", name("table", table), key)]);
    },
    async unregister(table, key) {
      await Promise.all([send("DEL", row(table, key)), send("SREM", name("table", table), key)]);
    },
    async list(table) {
      const keys = await run(({ commands }) => commands.sMembers(name("table", table)));
      const values =
        keys.length > 0 ? await run(({ commands }) => commands.mGet(keys.map((key) => row(table, key)))) : [];
      const expired = keys.filter((_, i) => values[i] === null);
      // One that has just been renewed is added again at its next renewal.
      if (expired.length > 0) await send("SREM", name("table", table), ...expired);
      return new Map(keys.flatMap((key, i) => (values[i] === null ? [] : [[key, values[i]]])));
    },
    publish: (channel, text) => send("PUBLISH", name("channel", channel), text),
    async subscribe(channel, listener) {
      const heard = (text: string): void => listener(text);
      const stop = (): void =>
        void run(({ subscriber }) => subscriber.unsubscribe(name("channel", channel), heard)).catch(() => {});
      await run(({ subscriber }) => subscriber.subscribe(name("channel", channel), heard));
      return stop;
    },
    async append(stream, lines, cap) {
      await Promise.all(
        lines.map((text) => send("XADD", name("stream", stream), "MAXLEN", "~", String(cap), "*", "text", text)),
      );
    },
    async read(stream, after, count) {
      const key = name("stream", stream);
      const lines = await run(async ({ commands }) =>
        after === undefined
          ? (await commands.xRevRange(key, "+", "-", { COUNT: count }))?.reverse()
          : commands.xRange(key, `(${after}`, "+", { COUNT: count }),
      );
      return (lines ?? []).map(({ id, message }) => ({ id, text: message.text }));
    },
    async close() {
      const open = await clients?.catch(() => undefined);
      clients = Promise.reject(new SyncError("store-unavailable", "The store has been closed"));
      clients.catch(() => {});
      for (const client of open ? [open.commands, open.subscriber] : []) if (client.isOpen) client.destroy();
    },
  };
}
