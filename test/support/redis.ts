import { spawnSync } from "node:child_process";
import { memoryStore, redisStore, type Store } from "synchronisable/cluster";
import { afterAll, onTestFinished, type TestContext } from "vitest";
import { launchRedis, type Redis } from "./redis-server.js";

export type { Redis };

const ADVICE = "redis-server was not found. Install it (on Debian: apt-get install redis-server).";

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
export async function startRedis(test: TestContext, ...settings: string[]): Promise<Redis> {
  requireRedis(test);
  const redis = await launchRedis(...settings);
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
    redis ??= launchRedis();
    const { url } = await redis;
    const prefix = crypto.randomUUID();
    const stores: Store[] = [];
    // These hooks run last to first, so whatever uses a store has stopped by then.
    onTestFinished(async () => void (await Promise.all(stores.map((store) => store.close()))));
    return () => stores[stores.push(redisStore(url, { prefix })) - 1];
  };
}
