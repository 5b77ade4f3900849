import { type ChildProcess, execFileSync, spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { chownSync, existsSync, mkdtempSync, readdirSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import pg from "pg";
import { freePort } from "./port.js";

const DEBIAN = "/usr/lib/postgresql";

/** The folder of `initdb` and `postgres`, which Debian keeps off the PATH, or "" if they are on it. */
export function findPostgres(): string | undefined {
  const folders = existsSync(DEBIAN) ? readdirSync(DEBIAN).map((version) => join(DEBIAN, version, "bin")) : [];
  return (
    folders.find((folder) => existsSync(join(folder, "initdb"))) ?? (spawnSync("initdb", ["-V"]).error ? undefined : "")
  );
}

export interface Postgres {
  /** Makes an empty database, and returns its URL. */
  database(): Promise<string>;
  /** Stops it as a crash would, and starts it again. */
  halt(): Promise<void>;
  start(): Promise<void>;
  remove(): Promise<void>;
}

export async function query(url: string, text: string): Promise<unknown[][]> {
  const client = new pg.Client(url);
  await client.connect();
  return (await client.query({ text, rowMode: "array" }).finally(() => client.end())).rows;
}

/** Starts a server of its own on a free loopback port. */
export async function launchPostgres(): Promise<Postgres> {
  const [programs, port, folder] = [findPostgres() ?? "", await freePort(), mkdtempSync(join(tmpdir(), "postgres-"))];
  // It refuses to run as root.
  const idOf = (flag: string): number => Number(execFileSync("id", [flag, "nobody"]));
  const user = process.getuid?.() === 0 ? { uid: idOf("-u"), gid: idOf("-g") } : undefined;
  if (user) chownSync(folder, user.uid, user.gid);
  const options = { ...user, cwd: folder, env: { ...process.env, LC_ALL: "C" } };
  execFileSync(
    join(programs, "initdb"),
    ["-D", "data", "-U", "game", "-A", "trust", "-E", "UTF8", "--no-sync"],
    options,
  );
  let child: ChildProcess | undefined;
  let count = 0;
  const urlOf = (name: string): string => `postgres://game@127.0.0.1:${port}/${name}`;
  async function start(): Promise<void> {
    const server = spawn(
      join(programs, "postgres"),
      ["-D", "data", "-h", "127.0.0.1", "-p", String(port), "-k", ""],
      options,
    );
    child = server;
    let output = "";
    await new Promise<void>((resolve, reject) => {
      server.on("error", reject).on("exit", () => reject(new Error(`postgres ended:\n${output}`)));
      server.stderr.on("data", (chunk) => {
        output = (output + chunk).slice(-4000);
        if (output.includes("ready to accept connections")) resolve();
      });
    });
  }
  async function halt(): Promise<void> {
    if (child?.kill("SIGQUIT")) await once(child, "exit");
    child = undefined;
  }
  await start();
  return {
    start,
    halt,
    async database() {
      const name = `game_${++count}`;
      await query(urlOf("postgres"), `CREATE DATABASE ${name}`);
      return urlOf(name);
    },
    async remove() {
      await halt();
      rmSync(folder, { recursive: true, force: true });
    },
  };
}
