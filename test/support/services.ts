import { spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";
import { startService } from "synchronisable/cluster";
import { onTestFinished } from "vitest";

/** Starts a service that ends with the test. What it reports is in its `errors`. */
export async function member(options, start = startService) {
  const errors = [];
  const service = await start({ manageProcess: false, logger: { error: ({ err }) => errors.push(err) }, ...options });
  onTestFinished(() => service.stop());
  return Object.assign(service, { errors });
}

export function closing(client) {
  onTestFinished(() => client.close());
  return client;
}

/** Runs a file of the checkout in a process that ends with the test. */
export function runFile(file: string, args: string[] = [], env = {}) {
  const child = spawn(process.execPath, ["--import", "tsx", file, ...args], {
    cwd: fileURLToPath(new URL("../..", import.meta.url)),
    env: { ...process.env, REDIS_URL: "", ...env },
  });
  const output = { lines: [] as string[], errors: "" };
  const reader = createInterface(child.stdout).on("line", (line) => output.lines.push(line));
  child.stderr.on("data", (text) => {
    output.errors += text;
  });
  const ended = once(child, "close").then(([code]) => ({ code, ...output }));
  onTestFinished(async () => {
    child.kill("SIGINT");
    await ended;
  });
  /** Waits until `count` lines have matched, and gives the matches. */
  async function seen(pattern: RegExp, count = 1) {
    for (
      let over = false;
      ;
      over = await Promise.race([once(reader, "line").then(() => false), ended.then(() => true)])
    ) {
      const matches = output.lines.map((line) => pattern.exec(line)).filter(Boolean);
      if (matches.length >= count) return matches;
      if (over) throw new Error(`${file} ended without ${pattern}: ${output.errors}`);
    }
  }
  return { child, ended, seen };
}
