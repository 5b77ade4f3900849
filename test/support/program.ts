import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, symlinkSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";
import { buildSync } from "esbuild";

const path = (relative: string) => fileURLToPath(new URL(`../../${relative}`, import.meta.url));

/** Bundles the storage's thread into a folder, and programs beside it, so that they start quickly. Its `node_modules` are the checkout's. */
export function bundleInto(folder: string, programs: Record<string, string> = {}): void {
  const entryPoints = Object.entries({ ...programs, "storage-worker": "src/storage/backends/storage-worker.ts" }).map(
    ([out, file]) => ({ out, in: path(file) }),
  );
  const tsconfigRaw = { compilerOptions: { target: "ES2022" } };
  const alias = Object.fromEntries(
    ["", "/node", "/storage", "/cluster", "/testing"].map((name) => [
      `synchronisable${name}`,
      path(`src${name}/index.ts`),
    ]),
  );
  buildSync({
    entryPoints,
    outdir: folder,
    bundle: true,
    platform: "node",
    format: "esm",
    target: "es2022",
    tsconfigRaw,
    alias,
    external: ["libsql", "pg", "ws", "redis"],
  });
}

/** Returns the path of the bundled program. */
export function bundleProgram(file: string, parent = tmpdir()): string {
  const folder = mkdtempSync(join(parent, "program-"));
  symlinkSync(path("node_modules"), join(folder, "node_modules"), "junction");
  symlinkSync(path("package.json"), join(folder, "package.json"));
  bundleInto(folder, { main: file });
  return join(folder, "main.js");
}

export interface Running {
  child: ChildProcess;
  /** What it has printed, each line as JSON. */
  lines: Record<string, unknown>[];
  /** Resolves with the first line that has this member. */
  printed(name: string): Promise<Record<string, unknown>>;
  kill(signal?: NodeJS.Signals): Promise<unknown>;
}

export function start(command: string[], env: Record<string, unknown> = {}): Running {
  const child = spawn(command[0], command.slice(1), {
    env: { ...process.env, ...env } as NodeJS.ProcessEnv,
    stdio: ["pipe", "pipe", "inherit"],
  });
  const exited = once(child, "close");
  const reader = createInterface(child.stdout);
  const lines = [];
  reader.on("line", (line) => lines.push(JSON.parse(line)));
  return {
    child,
    lines,
    async printed(name) {
      while (!lines.some((line) => name in line)) {
        const ended = await Promise.race([once(reader, "line").then(() => false), exited]);
        if (ended && !lines.some((line) => name in line))
          throw new Error(`It ended without printing ${name}: ${JSON.stringify(lines)}`);
      }
      return lines.find((line) => name in line);
    },
    kill(signal = "SIGKILL") {
      child.kill(signal);
      return exited;
    },
  };
}
