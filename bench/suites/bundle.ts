import { gzipSync } from "node:zlib";
import { build } from "esbuild";
import { buildOptions } from "../harness/build.js";
import type { Figures, Suite } from "../harness/suite.js";

async function measureBundle(): Promise<Figures> {
  const entry = new URL("small-client.ts", import.meta.url);
  const options = buildOptions(entry, "bundled");
  const { outputFiles } = await build({ ...options, platform: "browser", minify: true, write: false });
  const { contents } = outputFiles[0];
  return { minified: contents.length, gzipped: gzipSync(contents, { level: 9 }).length };
}

export const bundle: Suite = {
  id: "bundle",
  title: "Browser bundle",
  contenders: { ours: measureBundle },
  columns: [
    { figure: "minified", title: "Minified bytes" },
    { figure: "gzipped", title: "Gzipped bytes" },
  ],
  rows: [{ id: "client", title: "a small client, with all its dependencies", options: {} }],
};
