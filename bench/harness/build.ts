import { readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import type { BuildOptions, Plugin } from "esbuild";

const root = new URL("../../", import.meta.url);
const manifest: { exports: Record<string, { default: string; node?: string }> } = JSON.parse(
  readFileSync(new URL("package.json", root), "utf8"),
);

/** esbuild options under which "synchronisable" is the built package in dist/, which is what users get. */
export function buildOptions(entry: URL, library: "bundled" | "external"): BuildOptions {
  const builtPackage: Plugin = {
    name: "built-package",
    setup(build): void {
      build.onResolve({ filter: /^synchronisable(\/|$)/ }, ({ path, kind }) => {
        const targets = manifest.exports[path.replace("synchronisable", ".")];
        const file = (library === "external" && targets.node) || targets.default;
        if (library === "external") return { path: new URL(file, root).href, external: true };
        return build.resolve(file, { kind, resolveDir: fileURLToPath(root) });
      });
    },
  };
  return {
    entryPoints: [fileURLToPath(entry)],
    bundle: true,
    format: "esm",
    target: "es2022",
    tsconfigRaw: {},
    plugins: [builtPackage],
  };
}
