import { resolve } from "node:path";
import type { Worker } from "node:worker_threads";
import { checkOption, type ErrorCode, explain, SyncError } from "../../errors.js";
import { startWorker } from "../../node/thread/start.js";
import { openings } from "../openings.js";
import type { SaveStorage } from "./storage.js";

export interface Target {
  kind: "sqlite" | "postgres";
  /** A file or a URL. */
  target: string;
  /** For errors. It has no password in it. */
  name: string;
}

export interface Job {
  serial: number;
  method: "take" | "read" | "write" | "list" | "close";
  values: unknown[];
}

export interface Outcome {
  serial: number;
  result?: unknown;
  failure?: { code: ErrorCode; message: string };
}

/** A database in a thread of its own, which is started when it is first needed, and again if it dies. */
class StorageThread {
  private readonly pending = new Map<number, (outcome: Omit<Outcome, "serial">) => void>();
  private serial = 0;
  private readonly worker: Worker;
  ended = false;

  constructor(target: Target) {
    let cause = "it has stopped";
    this.worker = startWorker(import.meta.url, "storage-worker", { workerData: target });
    this.worker.on("message", (outcome: Outcome) => this.pending.get(outcome.serial)?.(outcome));
    this.worker.on("error", (error) => (cause = explain(error)));
    this.worker.on("exit", () => {
      this.ended = true;
      const message = `The thread of ${target.name} has failed: ${cause}. A bundler must leave synchronisable external`;
      for (const settle of this.pending.values()) settle({ failure: { code: "storage-unavailable", message } });
    });
  }

  run<Result>(method: Job["method"], values: unknown[]): Promise<Result> {
    const { worker, pending } = this;
    const serial = ++this.serial;
    return new Promise((fulfil, reject) => {
      pending.set(serial, ({ result, failure }) => {
        pending.delete(serial);
        if (pending.size === 0) worker.unref();
        if (failure) reject(new SyncError(failure.code, failure.message));
        else fulfil(result as Result);
      });
      worker.ref();
      worker.postMessage({ serial, method, values } satisfies Job);
    });
  }

  async close(): Promise<void> {
    this.ended = true;
    await this.run("close", []).catch(() => {});
    await this.worker.terminate();
  }
}

function inThread(target: Target): SaveStorage {
  let thread: StorageThread | undefined;
  const run = <Result>(method: Job["method"], ...values: unknown[]): Promise<Result> => {
    if (!thread || thread.ended) thread = new StorageThread(target);
    return thread.run(method, values);
  };
  return {
    isReal: true,
    take: (key, claim) => run("take", key, claim),
    read: (key, copy) => run("read", key, copy),
    write: (key, epoch, commit) => run("write", key, epoch, commit),
    list: (query) => run("list", query),
    close: async () => (thread?.ended === false ? thread.close() : undefined),
  };
}

/** Saves in a SQLite file, for the processes of one machine. It needs the package `libsql`. */
export function sqliteStorage(file: string): SaveStorage {
  checkOption(
    typeof file === "string" && file !== "" && file !== ":memory:" && !file.includes("://"),
    "sqliteStorage takes the path of a file",
  );
  openings.named?.(file);
  return inThread({ kind: "sqlite", target: resolve(file), name: resolve(file) });
}

/** Saves in PostgreSQL, for several machines. It needs the package `pg`. */
export function postgresStorage(url: string): SaveStorage {
  checkOption(
    typeof url === "string" && /^postgres(ql)?:\/\//.test(url) && URL.canParse(url),
    "postgresStorage takes a URL, such as postgres://user:password@host/database",
  );
  const { host, pathname } = new URL(url);
  return inThread({ kind: "postgres", target: url, name: `PostgreSQL at ${host}${pathname}` });
}
