import { execFile } from "node:child_process";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { build } from "esbuild";
import { buildOptions } from "../harness/build.js";
import type { Contender, Suite } from "../harness/suite.js";
import type { Trial } from "../loss/game.js";

type Options = Omit<Trial, "lane" | "seconds">;

const ONE_WAY_MS = 50;
const SECONDS = 15;
const path = (relative: string): string => fileURLToPath(new URL(relative, import.meta.url));

/** Needs Linux, `unshare`, `ip` and Python. It changes no interface outside its own namespaces. */
function inNamespaces(lane: boolean): Contender {
  return async ({ options }, _label, { longer }) => {
    const trial: Trial = { ...(options as Options), lane, seconds: SECONDS * longer };
    const commands: string[] = [];
    for (const side of ["server", "client"]) {
      const outfile = path(`../dist/loss-${side}.js`);
      const entry = new URL(`../loss/${side}.ts`, import.meta.url);
      await build({ ...buildOptions(entry, "external"), platform: "node", packages: "external", outfile });
      commands.push(JSON.stringify([process.execPath, outfile, JSON.stringify(trial)]));
    }
    const relay = ["python3", path("../loss/relay.py"), `${trial.loss}`, `${ONE_WAY_MS}`];
    const { stdout } = await promisify(execFile)("unshare", ["-rn", ...relay, ...commands]);
    return JSON.parse(stdout);
  };
}

export const loss: Suite<Options> = {
  id: "loss",
  title: "Real sockets with real loss each way, at 100 ms of round trip",
  onRequest: true,
  contenders: { datagrams: inNamespaces(true), socket: inNamespaces(false) },
  columns: [
    { figure: "state", title: "Age of the state, ms" },
    { figure: "input", title: "Age of the input, ms" },
    { figure: "bytes", title: "Bytes a second to a peer" },
    { figure: "cpu", title: "Server ms a second for a peer" },
  ],
  rows: [
    { id: "clean", title: "no loss, 200 bytes a frame", options: { loss: 0, frameBytes: 200, clients: 20 } },
    { id: "lossy", title: "5%, 200 bytes", options: { loss: 0.05, frameBytes: 200, clients: 20 } },
    { id: "lossy-1000", title: "5%, 1,000 bytes", options: { loss: 0.05, frameBytes: 1000, clients: 20 } },
    { id: "lossy-15000", title: "5%, 15,000 bytes", options: { loss: 0.05, frameBytes: 15_000, clients: 5 } },
  ],
  notes: () => ["Ages are at the 99th percentile. Bytes are all that leave the server's interface."],
};
