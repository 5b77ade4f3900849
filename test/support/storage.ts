import { join } from "node:path";
import { memoryStorage, postgresStorage, type SaveStorage, sqliteStorage } from "synchronisable/storage";
import { afterAll, onTestFinished, type TestContext } from "vitest";
import { temporaryFolder } from "./packed.js";
import { findPostgres, launchPostgres, type Postgres } from "./postgres-server.js";

const ADVICE = "PostgreSQL was not found. Install it (on Debian: apt-get install postgresql).";

export const STORAGES = ["memory", "sqlite", "postgres"] as const;

/** Call once at the top of a file, whose tests then share one server. Without PostgreSQL they are skipped, unless `REQUIRE_POSTGRES` is set. */
export function usePostgres(): (test: TestContext) => Promise<Postgres> {
  let postgres: Promise<Postgres> | undefined;
  afterAll(async () => (await postgres)?.remove());
  return (test) => {
    if (findPostgres() === undefined) {
      if (process.env.REQUIRE_POSTGRES) throw new Error(ADVICE);
      process.stderr.write(`Skipping "${test.task.name}". ${ADVICE}\n`);
      test.skip(ADVICE);
    }
    postgres ??= launchPostgres();
    return postgres;
  };
}

/** The storage for a file or a URL, until the test ends. */
export function openStorage(target: string): SaveStorage {
  const storage = target.startsWith("postgres:") ? postgresStorage(target) : sqliteStorage(target);
  onTestFinished(() => storage.close());
  return storage;
}

export const newFile = async () => join(await temporaryFolder(), "game.db");

/** Returns the function that gives a test an empty storage. */
export function useStorages() {
  const postgresFor = usePostgres();
  const targetFor = async (test: TestContext, kind: string) =>
    kind === "sqlite" ? newFile() : (await postgresFor(test)).database();
  const storageFor = async (test: TestContext, kind: string) =>
    kind === "memory" ? memoryStorage() : openStorage(await targetFor(test, kind));
  return { postgresFor, targetFor, storageFor };
}

/** A storage in memory that counts its commits, and can be made to fail or to hang. */
export function flakyStorage(options?) {
  const inner = memoryStorage(options);
  const held = [];
  const storage = {
    ...inner,
    commits: [],
    state: "up" as "up" | "failing" | "hanging",
    recover() {
      storage.state = "up";
      for (const release of held.splice(0)) release();
    },
    async write(key, epoch, commit) {
      if (storage.state === "hanging") await new Promise((resolve) => held.push(resolve));
      if (storage.state === "failing") throw Object.assign(new Error("It is away"), { code: "storage-unavailable" });
      storage.commits.push(commit);
      return inner.write(key, epoch, commit);
    },
  };
  return storage;
}
