import { checkKeys, checkOption, SyncError } from "../../errors.js";
import { randomToken } from "../../util/token.js";
import type { RedisClients } from "./redis-clients.js";
import { RedisConnection } from "./redis-connection.js";
import { parseRedisUrl } from "./redis-url.js";
import type { Store } from "./store.js";

export interface RedisStoreOptions {
  /** Goes in front of every key and channel, so that clusters can share a server. Default `"synchronisable"`. */
  prefix?: string;
  /** How long a command may take. Default 1,000. */
  timeoutMs?: number;
}

const EPOCH_MS = 60 * 60 * 1000;

// A table is a hash whose values start with their time of expiry, by the server's clock. Scripts make each step atomic.
// Both give the epoch, a random value that only the loss of the contents changes: FLUSHALL closes no connection.
const NOW = "local time = redis.call('TIME') local now = time[1] * 1000 + math.floor(time[2] / 1000)";
const REGISTER = `${NOW}
  redis.call('HSET', KEYS[1], ARGV[1], string.format('%.0f ', now + ARGV[3]) .. ARGV[2])
  if redis.call('PTTL', KEYS[1]) < tonumber(ARGV[3]) then redis.call('PEXPIRE', KEYS[1], ARGV[3]) end
  local epoch = redis.call('GET', KEYS[2]) or ARGV[4]
  redis.call('SET', KEYS[2], epoch, 'PX', ${EPOCH_MS})
  return epoch`;
const LIST = `${NOW}
  local all, live = redis.call('HGETALL', KEYS[1]), {}
  for i = 1, #all, 2 do
    local ends, value = string.match(all[i + 1], '^(%d+) (.*)$')
    if tonumber(ends) > now then live[#live + 1] = { all[i], value } else redis.call('HDEL', KEYS[1], all[i]) end
  end
  return { redis.call('GET', KEYS[2]) or '', live }`;

/** A store on a Redis server, 6.2 or later. It connects when first used, and again whenever it has to. */
export function redisStore(url: string, options: RedisStoreOptions = {}): Store {
  checkKeys("redisStore", options, ["prefix", "timeoutMs"]);
  const address = parseRedisUrl(url);
  const { prefix = "synchronisable", timeoutMs = 1000 } = options;
  checkOption(typeof prefix === "string" && timeoutMs > 0, "prefix is a string, and timeoutMs is above 0");
  let opening: Promise<RedisConnection> | undefined;
  let connection: RedisConnection | undefined;
  let epoch = "";
  let losses = 0;

  function open(): Promise<RedisConnection> {
    opening ??= import("redis").then(
      (redis) => {
        connection = new RedisConnection(redis, address, timeoutMs);
        return connection;
      },
      (cause) => {
        throw new SyncError("bad-option", "redisStore needs the redis package: npm install redis", { cause });
      },
    );
    return opening;
  }

  function noteEpoch(seen: string): void {
    if (epoch !== "" && seen !== epoch) losses++;
    epoch = seen;
  }

  const run = async <T>(command: (clients: RedisClients) => Promise<T>): Promise<T> => (await open()).run(command);
  const send = <T>(...words: string[]): Promise<T> => run(({ commands }) => commands.sendCommand(words) as Promise<T>);
  const name = (kind: string, key: string): string => `${prefix}:${kind}:${key}`;
  const script = <T>(source: string, table: string, ...values: string[]): Promise<T> =>
    send("EVAL", source, "2", name("table", table), `${prefix}:epoch`, ...values);
  const whole = (ms: number): string => String(Math.max(1, Math.ceil(ms)));

  return {
    get generation() {
      return (connection?.logins ?? 0) + losses;
    },
    set: (key, value, ms) => send("SET", name("value", key), value, "PX", whole(ms)).then(() => {}),
    get: async (key) => (await send<string | null>("GET", name("value", key))) ?? undefined,
    take: async (key) => (await send<string | null>("GETDEL", name("value", key))) ?? undefined,
    register: (table, key, value, ms) =>
      script<string>(REGISTER, table, key, value, whole(ms), randomToken()).then(noteEpoch),
    unregister: (table, key) => send("HDEL", name("table", table), key).then(() => {}),
    async list(table) {
      const [seen, rows] = await script<[string, [string, string][]]>(LIST, table);
      noteEpoch(seen);
      return new Map(rows);
    },
    publish: (channel, text) => send("PUBLISH", name("channel", channel), text),
    subscribe: async (channel, listener) => (await open()).subscribe(name("channel", channel), listener),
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
      const opened = opening;
      opening = Promise.reject(new SyncError("store-unavailable", "The store has been closed"));
      opening.catch(() => {});
      (await opened?.catch(() => undefined))?.close();
    },
  };
}
