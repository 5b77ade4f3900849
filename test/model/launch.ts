import { spawnSync } from "node:child_process";
import { fileURLToPath } from "node:url";
import { buildSync } from "esbuild";

export const NO_GENERATED_CODE = "--disallow-code-generation-from-strings";

const path = (relative: string) => fileURLToPath(new URL(relative, import.meta.url));

/** Runs one of this folder's programs in a process of its own. Bundled, it is much faster than under the test runner. */
export function launch(program: string, flags: string[], env: Record<string, unknown>, timeout?: number) {
  const { outputFiles } = buildSync({
    entryPoints: [path(program)],
    alias: Object.fromEntries(
      ["", "/testing", "/storage"].map((name) => [`synchronisable${name}`, path(`../../src${name}/index.ts`)]),
    ),
    logOverride: { "empty-import-meta": "silent" },
    bundle: true,
    platform: "node",
    write: false,
  });
  const { status, signal, stdout, stderr } = spawnSync(process.execPath, [...flags, "-"], {
    input: outputFiles[0].text,
    env: { ...process.env, ...env } as NodeJS.ProcessEnv,
    encoding: "utf8",
    timeout,
  });
  return { status, output: `${stdout}${stderr}${signal ?? ""}`.trim() };
}
