import { checkKeys, checkOption, explain, SyncError } from "../../errors.js";
import type { Store } from "./store.js";

export interface RedisStoreOptions {
  /** Goes in front of every key and channel, so that clusters can share a server. Default `"synchronisable"`. */
  prefix?: string;
  /** How long a command may take. Default 1,000. */
  timeoutMs?: number;
}

const RETRY_MS = 250;

// A table is a hash whose values start with their time of expiry, by the server's clock. Scripts make each step atomic.
const NOW = "local time = redis.call('TIME') local now = time[1] * 1000 + math.floor(time[2] / 1000)";
const REGISTER = `${NOW}
  redis.call('HSET', KEYS[1], ARGV[1], string.format('%.0f ', now + ARGV[3]) .. ARGV[2])
  if redis.call('PTTL', KEYS[1]) < tonumber(ARGV[3]) then redis.call('PEXPIRE', KEYS[1], ARGV[3]) end`;
const LIST = `${NOW}
  local all, live = redis.call('HGETALL', KEYS[1]), {}
  for i = 1, #all, 2 do
    local ends, value = string.match(all[i + 1], '^(%d+) (.*)$')
    if tonumber(ends) > now then live[#live + 1] = { all[i], value } else redis.call('HDEL', KEYS[1], all[i]) end
  end
  return live`;

async function createClients(url: string, reconnected: () => void) {
  const redis = await import("redis").catch((cause) => {
    throw new SyncError("bad-option", "redisStore needs the redis package: npm install redis", { cause });
  });
  // Without the offline queue a command fails at once while the server is away, and does not run late.
  const commands = redis.createClient({ url, disableOfflineQueue: true, socket: { reconnectStrategy: false } });
  const subscriber = commands.duplicate().setMaxListeners(0);
  let closed = false;
  const firstAttempts = [commands, subscriber].map((client) => {
    const connect = async (): Promise<void> => {
      if (!closed && !client.isOpen) await client.connect().catch(() => {});
    };
    // The client's own wait between attempts would keep the process alive. It subscribes again by itself.
    client.on("terminated", () => setTimeout(connect, RETRY_MS).unref());
    // Each failed command says what is wrong, so these events only must not go unheard.
    client.on("error", () => {});
    client.on("ready", reconnected);
    // An idle store keeps no process alive. A command under way has its timeout's timer.
    client.unref();
    return connect();
  });
  function close(): void {
    closed = true;
    for (const client of [commands, subscriber]) if (client.isOpen) client.destroy();
  }
  return { commands, subscriber, tried: Promise.all(firstAttempts), close };
}

type Clients = Awaited<ReturnType<typeof createClients>>;

/** A store on a Redis server, 6.2 or later. It connects when first used, and again whenever it has to. */
export function redisStore(url: string, options: RedisStoreOptions = {}): Store {
  checkKeys("redisStore", options, ["prefix", "timeoutMs"]);
  checkOption(URL.canParse(url) && /^rediss?:/.test(url), "redisStore takes a URL such as redis://localhost:6379");
  const { prefix = "synchronisable", timeoutMs = 1000 } = options;
  checkOption(typeof prefix === "string" && timeoutMs > 0, "prefix is a string, and timeoutMs is above 0");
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
  const whole = (ms: number): string => String(Math.max(1, Math.ceil(ms)));

  return {
    get generation() {
      return generation;
    },
    set: (key, value, ms) => send("SET", name("value", key), value, "PX", whole(ms)).then(() => {}),
    get: async (key) => (await send<string | null>("GET", name("value", key))) ?? undefined,
    take: async (key) => (await send<string | null>("GETDEL", name("value", key))) ?? undefined,
    register: (table, key, value, ms) =>
      send("EVAL", REGISTER, "1", name("table", table), key, value, whole(ms)).then(() => {}),
    unregister: (table, key) => send("HDEL", name("table", table), key).then(() => {}),
    list: async (table) => new Map(await send<[string, string][]>("EVAL", LIST, "1", name("table", table))),
    publish: (channel, text) => send("PUBLISH", name("channel", channel), text),
    async subscribe(channel, listener) {
      const key = name("channel", channel);
      const { subscriber } = await run(async (connected) => connected);
      let stopped = false;
      const heard = (text: string): void => (stopped ? undefined : listener(text));
      // The client keeps a subscription that it could not end, and would renew it with the next connection.
      const leave = (): void => {
        if (subscriber.isReady) subscriber.unsubscribe(key, heard).catch(leaveLater);
        else leaveLater();
      };
      const leaveLater = (): void => void subscriber.once("ready", leave);
      const joining = subscriber.isReady ? subscriber.subscribe(key, heard) : Promise.reject(new Error("offline"));
      const stop = (): void => {
        if (!stopped) joining.then(leave, () => {});
        stopped = true;
      };
      joining.catch(() => {});
      await run(() => joining).catch((error) => {
        stop();
        throw error;
      });
      return stop;
    },
    async append(stream, lines, cap) {
      await Promise.all(
        lines.map((text) => send("XADD", name("stream", stream), "MAXLEN", "~", String(cap), "*", "text", text)),
      );
    },
    async read(stream, after, count) {
      if (count <= 0) return [];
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
      open?.close();
    },
  };
}
