import { spawn } from "node:child_process";
import { once } from "node:events";
import { fileURLToPath } from "node:url";
import { expect, onTestFinished, test } from "vitest";
import { runFile } from "../../support/services.js";

const FILE = "test/fixtures/signalled-service.ts";

async function start(env = {}) {
  const { child, ended, seen } = runFile(FILE, [], env);
  onTestFinished(() => void child.kill("SIGKILL"));
  await seen(/^up$/);
  let asked = 0;
  /** Sends a signal, and gives what has been printed by the time that it has been handled. */
  async function send(signal) {
    child.kill(signal);
    child.kill("SIGUSR2");
    await seen(/^alive$/, ++asked);
    child.kill("SIGUSR2");
    await seen(/^alive$/, ++asked);
    return (await seen(/^(?!alive|up|Started).+/, 0)).map(([line]) => line);
  }
  return { child, ended, seen, send };
}

test("a SIGTERM that arrives twice only drains, and one that comes a second later stops", async () => {
  const { child, ended, send } = await start();
  const began = performance.now();
  await send("SIGTERM");
  expect(await send("SIGTERM")).toEqual(["Draining"]);
  await expect.poll(() => send("SIGTERM"), { interval: 200, timeout: 10_000 }).toContain("Stopping");
  expect(performance.now() - began).toBeGreaterThan(990);
  child.stdin.write("\n");
  expect((await ended).code).toBe(0);
});

test("a repeat is still a repeat when a busy process reads it late", async () => {
  const { seen, send, child } = await start({ BUSY_MS: "1500" });
  child.kill("SIGTERM");
  await seen(/^Draining$/);
  expect(await send("SIGTERM")).toEqual(["Draining"]);
});

test("a SIGINT that arrives twice lets release finish", async () => {
  const { child, ended, seen, send } = await start();
  child.kill("SIGINT");
  await seen(/^releasing$/);
  await send("SIGINT");
  child.stdin.write("\n");
  expect(await ended).toMatchObject({ code: 0, lines: expect.arrayContaining(["released", "stopped"]) });
});

test("SIGINT stops a drain at once, and a later one ends a process whose release hangs", async () => {
  const { child, seen, send } = await start();
  await send("SIGTERM");
  child.kill("SIGINT");
  await seen(/^releasing$/);
  await expect.poll(() => child.kill("SIGINT") || child.signalCode, { interval: 200, timeout: 10_000 }).toBe("SIGINT");
});

test("one Ctrl-C to the process group of npm lets release finish", async () => {
  // With `exec`, npm's own copy of the signal reaches Node whichever shell runs the command.
  const npm = spawn("npm", ["exec", "--call", `exec node --import tsx ${FILE}`], {
    cwd: fileURLToPath(new URL("../../..", import.meta.url)),
    detached: true,
  });
  const closed = once(npm, "close");
  onTestFinished(() => void (npm.stdout.closed || process.kill(-npm.pid, "SIGKILL")));
  let output = "";
  npm.stdout.on("data", (text) => (output += text));
  const printed = (line) => expect.poll(() => output, { timeout: 30_000 }).toContain(`${line}\n`);
  await printed("up");
  // npm is held back, so that its copy cannot merge with the first.
  npm.kill("SIGSTOP");
  process.kill(-npm.pid, "SIGINT");
  await printed("releasing");
  npm.kill("SIGCONT");
  // Nothing shows that a signal has been ignored, so it is given time to do harm.
  await new Promise((resolve) => setTimeout(resolve, 300));
  npm.stdin.on("error", () => {}).write("\n");
  await closed;
  expect(output).toContain("released\nstopped\n");
});
