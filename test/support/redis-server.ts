import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { tmpdir } from "node:os";
import { createClient } from "redis";
import { freePort } from "./port.js";

export interface Redis {
  readonly url: string;
  /** Kills it. */
  stop(): Promise<void>;
  /** Brings it back on the same port, empty, with these further arguments. */
  restart(...settings: string[]): Promise<void>;
  /** Runs one command as its administrator. */
  command(...words: string[]): Promise<unknown>;
  /** While it is frozen, its sockets stay open and it answers nothing. */
  freeze(frozen: boolean): void;
}

/** Starts a `redis-server` on a free loopback port, with no persistence. */
export async function launchRedis(...settings: string[]): Promise<Redis> {
  const port = await freePort();
  let child: ChildProcess | undefined;
  async function stop(): Promise<void> {
    if (child?.kill("SIGKILL")) await once(child, "exit");
    child = undefined;
  }
  async function restart(...settings: string[]): Promise<void> {
    await stop();
    // A name that no file has, so that it loads nobody's dump.
    const storage = ["--save", "", "--appendonly", "no", "--dir", tmpdir(), "--dbfilename", crypto.randomUUID()];
    const server = spawn("redis-server", ["--bind", "127.0.0.1", "--port", String(port), ...storage, ...settings]);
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
  await restart(...settings);
  const freeze = (frozen: boolean): void => void child?.kill(frozen ? "SIGSTOP" : "SIGCONT");
  const url = `redis://127.0.0.1:${port}`;
  async function command(...words: string[]): Promise<unknown> {
    const client = await createClient({ url }).connect();
    return client.sendCommand(words).finally(() => client.destroy());
  }
  return { url, stop, restart, command, freeze };
}
