import { fork } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";
import { buildOptions } from "./build.js";
import type { Contender, Figures } from "./suite.js";

const outdir = fileURLToPath(new URL("../dist", import.meta.url));

/**
 * A contender that runs `entry`, which calls `respond`, in a fresh process for each row, so that no row inherits
 * another's heap or compiled code. Only the benchmark's own TypeScript is compiled: plain Node loads the libraries as
 * published, since a loader such as tsx would rewrite them.
 */
export function inOwnProcess(entry: URL): Contender {
  return async (row, label, { longer, profile }) => {
    const name = label.replace(/\W+/g, "-");
    const outfile = join(outdir, `${name}.js`);
    await build({ ...buildOptions(entry, "external"), platform: "node", packages: "external", outfile });

    const execArgv = [...(row.nodeFlags ?? [])];
    if (profile) execArgv.push("--cpu-prof", `--cpu-prof-dir=${outdir}`, `--cpu-prof-name=${name}.cpuprofile`);
    const child = fork(outfile, [JSON.stringify([row.options, longer])], { execArgv });
    let figures: Figures | undefined;
    child.on("message", (message) => {
      figures = message as Figures;
    });
    const [code, signal] = await once(child, "close");
    if (code !== 0 || !figures) throw new Error(`${label} failed (${signal ?? `exit code ${code}`})`);
    if (profile) console.error(`Profile: ${join(outdir, name)}.cpuprofile`);
    return figures;
  };
}
