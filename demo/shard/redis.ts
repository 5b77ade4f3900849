import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { type AddressInfo, createServer } from "node:net";
import { tmpdir } from "node:os";

const MISSING = `redis-server was not found. Install it (apt-get install redis-server, or brew install redis),
or set REDIS_URL to a Redis that is running.`;

async function freePort(): Promise<number> {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address() as AddressInfo;
  await new Promise((resolve) => server.close(resolve));
  return port;
}

/** Starts a Redis that only this machine can reach, and that reads and writes no file. Resolves with its URL. */
export async function startRedis(started: (child: ChildProcess) => void): Promise<string> {
  const port = await freePort();
  const storage = ["--save", "", "--dir", tmpdir(), "--dbfilename", crypto.randomUUID()];
  const child = spawn("redis-server", ["--bind", "127.0.0.1", "--port", String(port), ...storage]);
  started(child);
  let output = "";
  return new Promise((resolve, reject) => {
    child.on("error", (error: NodeJS.ErrnoException) => reject(error.code === "ENOENT" ? new Error(MISSING) : error));
    child.on("exit", () => reject(new Error(`redis-server ended:\n${output}`)));
    child.stdout.on("data", (chunk) => {
      output += chunk;
      if (/ready to accept connections/i.test(output)) resolve(`redis://127.0.0.1:${port}`);
    });
  });
}
