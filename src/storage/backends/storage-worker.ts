// The storage's thread: it turns rows into text and talks to the database, so that the game's thread does neither.
import { type MessagePort, parentPort, workerData } from "node:worker_threads";
import { explain, SyncError } from "../../errors.js";
import { Postgres } from "./postgres.js";
import { SqlStorage } from "./sql.js";
import { Sqlite } from "./sqlite.js";
import type { Job, Outcome, Target } from "./thread.js";

const { kind, target, name } = workerData as Target;
const port = parentPort as MessagePort;
let opening: Promise<SqlStorage> | undefined;

function missing(driver: string): (cause: NodeJS.ErrnoException) => never {
  return (cause) => {
    if (cause.code !== "ERR_MODULE_NOT_FOUND") throw cause;
    throw new SyncError("bad-option", `${kind}Storage needs the package ${driver}: run npm install ${driver}`);
  };
}

async function open(): Promise<SqlStorage> {
  const database =
    kind === "sqlite"
      ? new Sqlite((await import("libsql").catch(missing("libsql"))).default, target)
      : new Postgres((await import("pg").catch(missing("pg"))).default as never, target, name);
  return new SqlStorage(await database.open());
}

port.on("message", async ({ serial, method, values }: Job) => {
  try {
    opening ??= open().catch((problem) => {
      opening = undefined;
      throw problem;
    });
    const result = await ((await opening)[method] as (...values: unknown[]) => unknown)(...values);
    port.postMessage({ serial, result } satisfies Outcome);
  } catch (problem) {
    const cause = explain(problem) || (problem as NodeJS.ErrnoException).code;
    const { code, message } =
      problem instanceof SyncError
        ? problem
        : new SyncError("storage-unavailable", `${name} is not available: ${cause}`);
    port.postMessage({ serial, failure: { code, message } } satisfies Outcome);
  }
});
