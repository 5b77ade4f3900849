import { readdirSync, readFileSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import { fileURLToPath } from "node:url";
import ts from "typescript";
import { expect, test } from "vitest";

const root = fileURLToPath(new URL("../..", import.meta.url));

/** A folder of src/ may import from those in earlier rows. Loose files there, other than the index, come before all. */
const LAYERS = [
  ["."],
  ["util"],
  ["codec"],
  ["schema"],
  ["transport"],
  ["protocol"],
  ["motion"],
  ["server", "client", "datagrams"],
  ["node", "react", "inspect"],
  ["storage"],
  ["cluster"],
  ["testing", "vite"],
];
const NODE_ONLY = ["node", "storage", "cluster", "vite"];

function importsUnder(folder) {
  const files = readdirSync(join(root, folder), { recursive: true, encoding: "utf8" });
  return files
    .filter((name) => /\.[jt]s$/.test(name))
    .flatMap((name) => {
      const file = join(folder, name);
      const { importedFiles } = ts.preProcessFile(readFileSync(join(root, file), "utf8"), true, true);
      return importedFiles.map(({ fileName }) => ({
        file,
        target: fileName.startsWith(".") ? join(dirname(file), fileName) : fileName,
      }));
    });
}

const folderOf = (path) => dirname(relative("src", path)).split("/")[0];
const rankOf = (path) => LAYERS.findIndex((folders) => folders.includes(folderOf(path)));
const imports = importsUnder("src").filter(({ file }) => file !== "src/index.ts");

test("every folder imports only from itself and from layers before it", () => {
  const inner = imports.filter(({ target }) => target.startsWith("src/"));
  expect(inner.length).toBeGreaterThan(100);
  const wrong = inner.filter(
    ({ file, target }) =>
      rankOf(file) < 0 ||
      target === "src/index.js" ||
      (folderOf(file) !== folderOf(target) && rankOf(target) >= rankOf(file)),
  );
  expect(wrong).toEqual([]);
});

/** Each file with all that it leads to, through type imports too. */
function reachable() {
  const direct = new Map<string, string[]>();
  for (const { file, target } of imports)
    direct.set(file, [...(direct.get(file) ?? []), target.replace(/\.js$/, ".ts")]);
  return new Map(
    [...direct].map(([file, targets]) => {
      const found = new Set(targets);
      for (const each of found) for (const next of direct.get(each) ?? []) found.add(next);
      return [file, found];
    }),
  );
}

test("no more than 8 files import each other in a circle", () => {
  const reach = reachable();
  const circles = [...reach].map(([file, found]) => [...found].filter((other) => reach.get(other)?.has(file)));
  expect(circles.some((circle) => circle.length > 1)).toBe(true);
  expect(circles.filter((circle) => circle.length > 8)).toEqual([]);
});

test.each(["server", "client"])("the %s's state leads to none of its other folders", (side) => {
  const inState = [...reachable()].filter(([file]) => file.startsWith(`src/${side}/state/`));
  const folders = inState.flatMap(([, found]) => [...found].map(dirname)).filter((path) => path.includes(`/${side}/`));
  expect([...new Set(folders)]).toEqual([`src/${side}/state`]);
});

test("only World has the engine, and only the simulation looks into it", () => {
  const importers = imports.filter(({ target }) => target === "src/server/engine.js").map(({ file }) => file);
  expect(importers).toEqual(["src/server/world.ts"]);
  const users = [...new Set(imports.map(({ file }) => file))].filter((file) =>
    /\.engine\b|\{ engine \}/.test(readFileSync(join(root, file), "utf8")),
  );
  expect(users.filter((file) => !file.startsWith("src/testing/"))).toEqual(importers);
});

test("what browsers load imports nothing of Node's, and no package but its own dependencies", () => {
  const outer = imports.filter(({ file, target }) => !target.startsWith("src/") && !NODE_ONLY.includes(folderOf(file)));
  expect([...new Set(outer.map(({ target }) => target))].sort()).toEqual([
    "#websocket",
    "react",
    "reflect-metadata/lite",
  ]);
  expect(outer.filter(({ file, target }) => target === "react" && folderOf(file) !== "react")).toEqual([]);
});

test("the demos use the package by its public names alone", () => {
  expect(importsUnder("demo").filter(({ target }) => /^(src|dist)\//.test(target))).toEqual([]);
});
