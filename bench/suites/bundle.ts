import { gzipSync } from "node:zlib";
import { build } from "esbuild";
import { buildOptions } from "../harness/build.js";
import type { Figures, Row, Suite } from "../harness/suite.js";

async function measureBundle({ options }: Row): Promise<Figures> {
  const entry = new URL(options as string, import.meta.url);
  const { outputFiles } = await build({
    ...buildOptions(entry, "bundled"),
    platform: "browser",
    minify: true,
    write: false,
  });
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
  rows: [
    { id: "client", title: "a small client, with all its dependencies", options: "small-client.ts" },
    { id: "client-motion", title: "the same with `Motion`", options: "motion-client.ts" },
  ],
};
