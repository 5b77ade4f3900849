import { type ChildProcess, spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { type AddressInfo, createServer } from "node:net";
import { tmpdir } from "node:os";
import { memoryStore, redisStore, type Store } from "synchronisable/cluster";
import { afterAll, onTestFinished, type TestContext } from "vitest";

const ADVICE = "redis-server was not found. Install it (on Debian: apt-get install redis-server).";

export interface Redis {
  readonly url: string;
  /** Kills it. */
  stop(): Promise<void>;
  /** Brings it back on the same port, empty. */
  restart(): Promise<void>;
  /** While it is frozen, its sockets stay open and it answers nothing. */
  freeze(frozen: boolean): void;
}

async function freePort(): Promise<number> {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address() as AddressInfo;
  await new Promise((resolve) => server.close(resolve));
  return port;
}

async function launch(): Promise<Redis> {
  const port = await freePort();
  let child: ChildProcess | undefined;
  async function stop(): Promise<void> {
    if (child?.kill("SIGKILL")) await once(child, "exit");
    child = undefined;
  }
  async function restart(): Promise<void> {
    await stop();
    // A name that no file has, so that it loads nobody's dump.
    const storage = ["--save", "", "--appendonly", "no", "--dir", tmpdir(), "--dbfilename", crypto.randomUUID()];
    const server = spawn("redis-server", ["--bind", "127.0.0.1", "--port", String(port), ...storage]);
    child = server;
    let output = "";
    await new Promise<void>((resolve, reject) => {
      server.on("error", reject).on("exit", () => reject(new Error(`redis-server ended:\n${output}`)));
      server.stdout.on("data", (chunk) => {
        output += chunk;
        if (/ready to accept connections/i.test(output)) resolve();
      });
    });
  }
  await restart();
  const freeze = (frozen: boolean): void => void child?.kill(frozen ? "SIGSTOP" : "SIGCONT");
  return { url: `redis://127.0.0.1:${port}`, stop, restart, freeze };
}

let installed: boolean | undefined;

function requireRedis(test: TestContext): void {
  installed ??= !spawnSync("redis-server", ["--version"]).error;
  if (installed) return;
  if (process.env.REQUIRE_REDIS) throw new Error(ADVICE);
  // The default reporter does not print the reason for a skip.
  process.stderr.write(`Skipping "${test.task.name}". ${ADVICE}\n`);
  test.skip(ADVICE);
}

/** A server for this test alone. Without the program the test is skipped, or fails if `REQUIRE_REDIS` is set. */
export async function startRedis(test: TestContext): Promise<Redis> {
  requireRedis(test);
  const redis = await launch();
  test.onTestFinished(redis.stop);
  return redis;
}

export const STORES = ["memory", "redis"] as const;

/**
 * Call once at the top of a file or a `describe`, whose tests then share one server. Returns the function that gives a
 * test an empty cluster. That in turn is a function, which opens one process's store and closes it with the test.
 */
export function useStores(kind: (typeof STORES)[number]): (test: TestContext) => Promise<() => Store> {
  let redis: Promise<Redis> | undefined;
  afterAll(async () => (await redis)?.stop());

  return async (test) => {
    if (kind === "memory") {
      const store = memoryStore();
      return () => store;
    }
    requireRedis(test);
    redis ??= launch();
    const { url } = await redis;
    const prefix = crypto.randomUUID();
    const stores: Store[] = [];
    // These hooks run last to first, so whatever uses a store has stopped by then.
    onTestFinished(async () => void (await Promise.all(stores.map((store) => store.close()))));
    return () => stores[stores.push(redisStore(url, { prefix })) - 1];
  };
}
