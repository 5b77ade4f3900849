import { once } from "node:events";
import { readdirSync, readFileSync } from "node:fs";
import { cp } from "node:fs/promises";
import { createServer } from "node:http";
import { createRequire } from "node:module";
import { join } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import * as esbuild from "esbuild";
import * as vite from "vite";
import { beforeAll, describe, expect, test } from "vitest";
import { useBrowser } from "../support/browser.js";
import { INSTALL_MS, packed, packedProject, run, writeFiles } from "../support/packed.js";

const { resolve } = createRequire(import.meta.url);
const fixtures = fileURLToPath(new URL("../fixtures/builds", import.meta.url));
const game = Object.fromEntries(
  readdirSync(fixtures).map((name) => [name, readFileSync(join(fixtures, name), "utf8")]),
);
const open = useBrowser();
const node = (folder, ...values) => run(folder, process.execPath, ...values);

const IMPORTS = ['import { Guild } from "./guild.js";', 'import { Leader, Member } from "./member.js";'];

function project({ dialect = "standard", define = true, first = "guild", target = "ES2022" } = {}) {
  const compilerOptions = {
    target,
    module: "NodeNext",
    lib: ["ES5"],
    allowJs: true,
    outDir: "out",
    experimentalDecorators: dialect === "legacy",
    useDefineForClassFields: define,
  };
  return packedProject({
    ...game,
    "main.ts": `${(first === "guild" ? IMPORTS : IMPORTS.toReversed()).join("\n")}
      import { report } from "./scenario.js";
      report({ Guild, Member, Leader });`,
    "tsconfig.json": JSON.stringify({ compilerOptions, include: ["*.ts"], exclude: ["page.ts"] }),
  });
}

const tsc = (folder) => node(folder, resolve("typescript/lib/tsc.js"), "--noCheck");

function bundle(folder, options) {
  const settings = { entryPoints: ["main.ts"], bundle: true, format: "esm", target: "es2022", outdir: "out" };
  return esbuild.build({ absWorkingDir: folder, ...settings, ...options });
}

function viteBuild(root, input) {
  const rolldownOptions = { input: join(root, input), output: { entryFileNames: "[name].js" } };
  return vite.build({ root, configFile: false, logLevel: "error", build: { outDir: "out", rolldownOptions } });
}

const runAfter = (build) => async (folder) => {
  await build(folder);
  return node(folder, "out/main.js");
};

const TOOLS = {
  tsc: runAfter(tsc),
  esbuild: runAfter(bundle),
  "minifying esbuild": runAfter((folder) => bundle(folder, { minify: true })),
  tsx: (folder) => node(folder, "--import", pathToFileURL(resolve("tsx")).href, "main.ts"),
  Vite: runAfter((folder) => viteBuild(folder, "main.ts")),
};

/** Each dialect meets both kinds of class field, and both load orders of the two files that import each other. */
const SETTINGS = [
  { dialect: "standard", define: true, first: "guild" },
  { dialect: "standard", define: false, first: "member" },
  { dialect: "legacy", define: true, first: "member" },
  { dialect: "legacy", define: false, first: "guild" },
];

/** What the game prints with no compiler involved. Every build must match it, byte for byte on the wire. */
let plain: { state: object; frames: string[] };
beforeAll(async () => {
  plain = JSON.parse(await node(await project(), "plain.js"));
}, INSTALL_MS);

test("plain JavaScript plays with decorate", () => {
  expect(plain.state).toEqual({ level: 2, title: "cook", alive: false, name: "Ada", hps: [0, 120] });
  expect(plain.frames.length).toBeGreaterThan(1);
});

describe.concurrent.each(Object.keys(TOOLS))("%s sends the same frames", (tool) => {
  test.for(SETTINGS)("with $dialect decorators, useDefineForClassFields $define, $first first", async (settings) => {
    expect(JSON.parse(await TOOLS[tool](await project(settings)))).toEqual(plain);
  });
});

test("a legacy server plays with a standard client, and the other way round", async () => {
  const folder = await project();
  for (const dialect of ["legacy", "standard"]) {
    const source = await project({ dialect, define: dialect === "standard" });
    await writeFiles(source, { "classes.ts": 'export * from "./guild.js"; export * from "./member.js";' });
    await bundle(source, { entryPoints: ["classes.ts"], packages: "external", outdir: join(folder, dialect) });
  }
  await writeFiles(folder, {
    "mixed.js": `
      import * as legacy from "./legacy/classes.js";
      import * as standard from "./standard/classes.js";
      import { report } from "./scenario.js";
      await report(legacy, standard);
      await report(standard, legacy);`,
  });
  const lines = (await node(folder, "mixed.js")).trim().split("\n");
  expect(lines.map((line) => JSON.parse(line))).toEqual([plain, plain]);
});

test("classes from a second copy of the package are named at start-up", async () => {
  const folder = await packedProject({
    "shared/package.json": '{ "type": "module" }',
    "shared/ship.js": `
      import { decorate, Synchronisable, sync } from "synchronisable";
      export class Ship extends Synchronisable { hp = 1; }
      decorate(Ship, { hp: sync() });`,
    "main.js": `
      import { Client, World } from "synchronisable";
      import { Ship } from "./shared/ship.js";
      const classes = { Ship };
      for (const start of [() => new World({ classes }), () => new Client({ classes, dial() {} }), () => new World().spawn(new Ship())]) {
        try { start(); } catch (error) { console.log(error.code, error.message); }
      }`,
  });
  const copy = "node_modules/synchronisable";
  await cp(join((await packed()).folder, copy), join(folder, "shared", copy), { recursive: true });
  const named = expect.stringContaining("duplicate-package Ship comes from a second copy");
  expect((await node(folder, "main.js")).trim().split("\n")).toEqual([named, named, named]);
});

test.concurrent.for([
  ["tsc with target ESNext", async () => TOOLS.tsc(await project({ target: "ESNext" }))],
  ["esbuild with no target", async () => runAfter((folder) => bundle(folder, { target: undefined }))(await project())],
])("%s ends in the SyntaxError that the docs describe", async ([, start]) => {
  await expect(start()).rejects.toThrow("SyntaxError: Invalid or unexpected token");
});

test("the testing kit runs under node:test, with its timers faked", async () => {
  const folder = await packedProject({
    ...game,
    "game.test.js": `
      import { test } from "node:test";
      test("plays", async ({ mock }) => {
        mock.timers.enable();
        const printed = new Promise((resolve) => mock.method(console, "log", resolve));
        await import("./plain.js");
        process.stdout.write(await printed + "\\n");
      });`,
  });
  const printed = await node(folder, "--test-reporter=tap", "game.test.js");
  expect(printed).toContain(JSON.stringify(plain));
  expect(printed).toContain("# pass 1");
});

test.for([
  ["eval allowed", "script-src 'self' 'unsafe-eval'"],
  ["eval forbidden", "script-src 'self'"],
])("a World and a simulation run in a page with %s by %s", async ([title, policy], context) => {
  const folder = await project();
  await viteBuild(folder, "page.ts");
  const server = createServer(({ url }, response) => {
    const isScript = url === "/page.js";
    response.writeHead(200, {
      "content-type": isScript ? "text/javascript" : "text/html",
      "content-security-policy": policy,
    });
    response.end(
      isScript ? readFileSync(join(folder, "out/page.js")) : '<script type="module" src="/page.js"></script>',
    );
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  context.onTestFinished(() => void server.close().closeAllConnections());

  const page = await open(context, `http://127.0.0.1:${server.address().port}`);
  expect(await page.textContent("output")).toBe("Captain Ada");
  expect(await page.title()).toBe(title);
  const logged = (await page.consoleMessages()).filter((message) => message.type() === "log");
  expect(logged.map((message) => JSON.parse(message.text()))).toEqual([plain]);
});
