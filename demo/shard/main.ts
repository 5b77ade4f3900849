import { type ChildProcess, fork } from "node:child_process";
import { once } from "node:events";
import { chat } from "./players.js";
import { startRedis } from "./redis.js";

const children: ChildProcess[] = [];

/** Last started, first stopped, so that Redis sees the others out. */
async function stopAll(): Promise<never> {
  for (const child of children.toReversed()) {
    if (child.pid && child.kill("SIGINT")) await once(child, "exit");
  }
  process.exit();
}

/** Runs a service in a process of its own, and resolves with its URL. */
function start(file: string, REDIS_URL: string): Promise<string> {
  const child = fork(new URL(file, import.meta.url), {
    env: { ...process.env, REDIS_URL },
    stdio: ["ignore", "inherit", "inherit", "ipc"],
  });
  children.push(child);
  return new Promise((resolve, reject) => {
    child.once("message", resolve).once("exit", () => reject(new Error(`${file} ended before it was up`)));
  });
}

let stopping: Promise<never> | undefined;
const stop = (): Promise<never> => (stopping ??= stopAll());
process.on("SIGINT", stop).on("SIGTERM", stop);

try {
  const given = process.env.REDIS_URL;
  const redis = given || (await startRedis((child) => children.push(child)));
  const [login, ...games] = await Promise.all(["login.ts", "game.ts", "game.ts"].map((file) => start(file, redis)));
  console.log(`Login is at ${login}, and games at ${games.join(" and ")}`);
  // A URL of the user's may hold a password.
  console.log(`In another terminal: npx synchronisable status${given ? "" : ` --redis ${redis}`}`);
  await chat(login);
} catch (error) {
  console.error((error as Error).message);
  process.exitCode = 1;
}
await stop();
