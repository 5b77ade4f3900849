import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { text } from "node:stream/consumers";
import { fileURLToPath } from "node:url";
import type { TestContext } from "vitest";

/** From a range that is kept for documentation. */
export const ADDRESS = "192.0.2.1";

/** Chromium's WebRTC never connects where `lo` is the only interface. Both ends of the pair stay inside. */
const SETUP = `
  PATH="$PATH:/usr/sbin:/sbin"
  ip link set lo up
  ip link add near type veth peer name far
  ip address add ${ADDRESS}/24 dev near
  ip link set near up
  ip link set far up
  ip route add default via 192.0.2.2 dev near
  exec "$@"`;
const UNSHARE = ["-rn", "sh", "-ec", SETUP, "sh"];

/**
 * Runs a TypeScript program on a network of its own, which has `ADDRESS` and leads nowhere. Skips the test where no
 * such network can be made.
 */
export async function runInNamespace(test: TestContext, program: URL, args: string[]) {
  const trial = spawnSync("unshare", [...UNSHARE, "true"], { encoding: "utf8" });
  if (trial.status !== 0) {
    const cause = trial.error?.message ?? trial.stderr.trim();
    const advice = `It needs Linux network namespaces, and ip (on Debian: apt-get install iproute2): ${cause}`;
    // The default reporter does not print the reason for a skip.
    process.stderr.write(`Skipping "${test.task.name}". ${advice}\n`);
    test.skip(advice);
  }
  const child = spawn("unshare", [...UNSHARE, process.execPath, "--import", "tsx", fileURLToPath(program), ...args], {
    cwd: fileURLToPath(new URL("../..", import.meta.url)),
    stdio: ["ignore", "pipe", "pipe"],
    // A group of its own, so that a timeout also ends what it has started.
    detached: true,
  });
  test.onTestFinished(() => {
    if (child.exitCode === null && child.signalCode === null) process.kill(-child.pid, "SIGKILL");
  });
  const [output, errors, [code]] = await Promise.all([text(child.stdout), text(child.stderr), once(child, "exit")]);
  return { code, lines: output.trim().split("\n"), errors };
}
