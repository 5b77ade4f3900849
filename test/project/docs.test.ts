/*
 * Every `ts` block in README.md and docs/*.md is type-checked and run. A new page needs nothing but these rules:
 *
 *   - Blocks whose first line names a file (`// server.ts`) make up one program for their page. They may import each
 *     other, and run in the page's order in one process.
 *   - Any other block with an `import` is a program by itself.
 *   - The rest are snippets. Each has every public name and the PRELUDE below in scope, and may shadow them. After it, a
 *     second player joins and everything settles, so its listeners run too.
 *
 * An example fails if it throws or writes to stderr, which is where an unheard `error` event goes. A comment
 * `// prints: text` requires that line on stdout. Port 8080 becomes a free one. Fence what cannot run as `text`.
 */
import { execFile } from "node:child_process";
import { existsSync, readdirSync } from "node:fs";
import { symlink } from "node:fs/promises";
import { join, posix } from "node:path";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { build } from "esbuild";
import * as library from "synchronisable";
import ts from "typescript";
import { beforeAll, expect, test } from "vitest";
import { DEFAULT_LIMITS } from "../../src/transport/limits.js";
import { type Example, examplesOf, read } from "../support/examples.js";
import { temporaryFolder, writeFiles } from "../support/packed.js";
import { freePort } from "../support/port.js";
import { bundleInto } from "../support/program.js";

/** `Ship` and `classes` are the guide's. `ship` is the server's instance, owned by `peer`; `myShip` is `client`'s copy. */
const PRELUDE = `
import { ${Object.keys(library).join(", ")}, type Peer } from "synchronisable";
import { serve } from "synchronisable/node";
import { simulate } from "synchronisable/testing";
import { classes, Ship } from "../guide/game.js";
const simulation = simulate({ classes });
const { world } = simulation;
const { client, peer } = await simulation.join();
const ship = world.spawn(new Ship(), { owner: peer });
await simulation.settle();
const myShip = client.one(Ship) as Ship;
`.replaceAll("\n", " ");
const POSTLUDE = "await simulation.join(); await simulation.settle();";

const checkout = fileURLToPath(new URL("../..", import.meta.url));
const docs = readdirSync(join(checkout, "docs")).filter((name) => name.endsWith(".md"));
const pages = ["README.md", ...docs.map((name) => `docs/${name}`)];

interface Program {
  title: string;
  /** Sources by path, in the order in which they run. Their line numbers are the page's. */
  files: Record<string, string>;
}

function programsOf(page: string): Program[] {
  const folder = page.replace(/^docs\/|\.md$/g, "");
  const source = ({ line, file, code }: Example): [string, string] => {
    const placed = "\n".repeat(line) + code;
    const whole = file || /^ *import /m.test(code);
    return [`${folder}/${file ?? `line-${line}.ts`}`, whole ? placed : `${PRELUDE} {${placed}} ${POSTLUDE}`];
  };
  const program = (title: string, blocks: Example[]): Program => {
    const files = Object.fromEntries(blocks.map(source));
    if (Object.keys(files).length < blocks.length) throw new Error(`${page} names one file twice`);
    return { title, files };
  };
  const examples = examplesOf(page);
  const named = examples.filter(({ file }) => file);
  const others = examples.filter(({ file }) => !file).map((example) => program(`${page}:${example.line}`, [example]));
  return named.length > 0 ? [program(`the program of ${page}`, named), ...others] : others;
}

const programs = pages.flatMap(programsOf);
const sources: Record<string, string> = Object.assign({}, ...programs.map(({ files }) => files));
let folder: string;

beforeAll(async () => {
  folder = await temporaryFolder();
  const compilerOptions = { noUnusedLocals: false };
  await writeFiles(folder, {
    ...sources,
    "package.json": '{ "type": "module" }',
    "tsconfig.json": JSON.stringify({ extends: join(checkout, "tsconfig.json"), compilerOptions, include: ["*/*.ts"] }),
  });
  await symlink(join(checkout, "node_modules"), join(folder, "node_modules"), "junction");
  bundleInto(join(folder, "saving"));
});

test("the examples type-check", () => {
  const { config } = ts.readConfigFile(join(folder, "tsconfig.json"), ts.sys.readFile);
  const { options, errors } = ts.parseJsonConfigFileContent(config, ts.sys, folder);
  const paths = Object.keys(sources).map((path) => join(folder, path));
  const program = ts.createProgram(paths, options);
  // Only the examples: checking the library as well would take several times as long.
  const problems = paths.flatMap((path) => {
    const file = program.getSourceFile(path);
    return [...program.getSyntacticDiagnostics(file), ...program.getSemanticDiagnostics(file)];
  });
  const host = { getCurrentDirectory: () => folder, getCanonicalFileName: String, getNewLine: () => "\n" };
  expect(ts.formatDiagnostics([...errors, ...problems], host)).toBe("");
});

test.for(programs.map((program) => [program.title, program] as const))("%s runs", async ([, { files }]) => {
  const paths = Object.keys(files);
  // Servers never end by themselves, so the program is ended once its last file has run.
  const steps = [
    ...paths.map((path) => `await import("./${path}");`),
    'process.stdout.write("", () => process.exit());',
  ];
  const { outputFiles } = await build({
    stdin: { contents: steps.join("\n"), resolveDir: folder },
    tsconfig: join(checkout, "tsconfig.json"),
    bundle: true,
    platform: "node",
    external: ["vite", "node-datachannel"],
    alias: { "synchronisable/datagrams": join(checkout, "src/node/datagrams/index.ts") },
    format: "esm",
    target: "es2022",
    // `ws` is CommonJS, and needs `require` for Node's own modules.
    banner: { js: 'const require = (await import("node:module")).createRequire(import.meta.url);' },
    write: false,
  });
  const bundle = `${paths[0]}.mjs`;
  await writeFiles(folder, { [bundle]: outputFiles[0].text.replace(/\b8080\b/g, String(await freePort())) });
  const { stdout, stderr } = await promisify(execFile)(process.execPath, [bundle], { cwd: folder, timeout: 30_000 });
  expect(stderr).toBe("");
  const promised = Object.values(files).flatMap((code) => matches(code, /\/\/ prints: (.*)/g));
  expect(stdout.split("\n")).toEqual(expect.arrayContaining(promised));
});

function matches(text: string, pattern: RegExp): string[] {
  return Array.from(text.matchAll(pattern), (match) => match[1]);
}

/** The names that start the rows of a page's tables. */
function rowsOf(page: string): string[] {
  return matches(read(page), /^\| `([\w-]+)` +\|/gm).sort();
}

test("docs/errors.md has one row for each error code, and no others", () => {
  const union = /type ErrorCode =(.*?");/s.exec(read("src/errors.ts"))?.[1] ?? "";
  expect(rowsOf("docs/errors.md")).toEqual(matches(union, /\| "([\w-]+)"/g).sort());
});

test("docs/limits.md has one row for each limit, with its default", () => {
  const rows = read("docs/limits.md").matchAll(/^\| `(\w+)` +\| ([\d,]+|Infinity) +\|/gm);
  const listed = Array.from(rows, ([, name, value]) => [name, Number(value.replaceAll(",", ""))]);
  expect(Object.fromEntries(listed)).toEqual(DEFAULT_LIMITS);
});

/** What a module exports, types included. */
function exportsOf(path: string): string[] {
  const { statements } = ts.createSourceFile(path, read(path), ts.ScriptTarget.Latest, true);
  return statements.flatMap((node) => {
    if (ts.isExportDeclaration(node)) {
      if (node.exportClause) return (node.exportClause as ts.NamedExports).elements.map(({ name }) => name.text);
      return exportsOf(posix.join(path, "..", (node.moduleSpecifier as ts.StringLiteral).text.replace(/js$/, "ts")));
    }
    return matches(node.getText(), /^export (?:async )?\w+ (\w+)/g);
  });
}

test.for(["", "/node", "/storage", "/cluster", "/testing", "/datagrams", "/react", "/vite", "/inspect"])(
  "docs/api.md indexes exactly what synchronisable%s exports",
  (entry) => {
    const section = read("docs/api.md").split(`### \`synchronisable${entry}\`\n`)[1].split("\n#")[0];
    const listed = matches(section.replace(/\(.*?\)/g, ""), /`(\w+)`/g);
    expect(listed.sort()).toEqual(exportsOf(`src${entry}/index.ts`).sort());
  },
);

function proseOf(page: string): string {
  return read(page).replace(/^ *```.*?^ *```$/gms, "");
}

/** Each relative link of a page, as a path in the checkout and perhaps an anchor. */
function linksOf(page: string): string[][] {
  return matches(proseOf(page), /\]\((?!\w+:)([^)]+)\)/g).map((link) => {
    const [path, anchor] = link.split("#");
    return [path ? posix.join(page, "..", path) : page, anchor];
  });
}

function anchorsOf(page: string): string[] {
  const headings = matches(proseOf(page).toLowerCase(), /^#+ (.*)/gm);
  return headings.map((heading) => heading.replace(/[^\w -]/g, "").replaceAll(" ", "-"));
}

test("every relative link leads to a file, and to a heading if it names one", () => {
  const dead = pages.flatMap((page) =>
    linksOf(page)
      .filter(([path, anchor]) => !existsSync(join(checkout, path)) || (anchor && !anchorsOf(path).includes(anchor)))
      .map(([path, anchor]) => `${page}: ${path} ${anchor ?? ""}`),
  );
  expect(dead).toEqual([]);
});

test("the README links to every page", () => {
  const linked = linksOf("README.md").map(([path]) => path);
  expect(pages.filter((page) => !linked.includes(page))).toEqual(["README.md"]);
});

test("the files that docs/architecture.md names exist", () => {
  const files = readdirSync(join(checkout, "src"), { recursive: true, encoding: "utf8" });
  const paths = files.map((file) => `/${file.replaceAll("\\", "/")}`);
  const named = matches(read("docs/architecture.md"), /`(?!test\/)([\w/-]+\.ts)`/g);
  expect(named.length).toBeGreaterThan(15);
  expect(named.filter((name) => !paths.some((path) => path.endsWith(`/${name}`)))).toEqual([]);
});
