import { once } from "node:events";
import { readdir, readFile } from "node:fs/promises";
import { createServer } from "node:http";
import { createRequire } from "node:module";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { build, transform } from "esbuild";
import { message, t, World } from "synchronisable";
import { serve } from "synchronisable/node";
import ts from "typescript";
import { describe, expect, test } from "vitest";
import { useBrowser } from "../support/browser.js";
import { examplesOf, read } from "../support/examples.js";
import { INSTALL_MS, packed, packedProject, run, temporaryFolder, writeFiles } from "../support/packed.js";

const { resolve } = createRequire(import.meta.url);
const open = useBrowser();
const node = (folder, ...values) => run(folder, process.execPath, ...values);
const page = read("docs/toolchains.md");
const readme = Object.fromEntries(examplesOf("README.md").flatMap(({ file, code }) => (file ? [[file, code]] : [])));
const ENTRIES = ["", "/node", "/cluster", "/testing"];
const BROWSERS = ["chrome93", "firefox92", "safari15.4"];

/** The block of the docs whose first line names this file. */
const recipe = (file) => ({ [file]: new RegExp(`^// ${file}\n[^\`]+`, "m").exec(page)[0] });

/** A CommonJS project with the package and these tools. They are no devDependencies, as a second `tsc` would clash. */
async function projectWith(tools: string[], files: Record<string, string>) {
  const folder = await temporaryFolder();
  await writeFiles(folder, { "package.json": '{ "private": true }', ...files });
  const flags = ["--prefer-offline", "--no-audit", "--no-fund", "--ignore-scripts"];
  await run(folder, "npm", "install", ...flags, (await packed()).tarball, ...tools);
  return folder;
}

describe("TypeScript", { timeout: INSTALL_MS }, () => {
  const files = {
    ...readme,
    "package.json": '{ "private": true, "type": "module" }',
    "entries.ts": ENTRIES.map((entry, i) => `export * as entry${i} from "synchronisable${entry}";`).join("\n"),
    "mistake.ts": `
      import { Synchronisable, sync, t, toClient } from "synchronisable";
      export class Wrong extends Synchronisable {
        // @ts-expect-error
        @sync(toClient, t.int()) name = "";
      }`,
  };
  const project = (version) => projectWith([`typescript@${version}`, "@types/node@20.19.43"], files);
  const check = (folder, ...flags) => {
    const sources = Object.keys(files).filter((name) => name.endsWith(".ts"));
    const settings = "--noEmit --strict --target ES2022 --module NodeNext".split(" ");
    return node(folder, "node_modules/typescript/bin/tsc", ...settings, ...flags, ...sources);
  };

  test("5.4 finds a field of the wrong type in both dialects, and misreads only the typed arrays of inner parts", async () => {
    const folder = await project("5.4.2");
    expect(await check(folder, "--skipLibCheck")).toBe("");
    expect(await check(folder, "--skipLibCheck", "--experimentalDecorators")).toBe("");
    // What `skipLibCheck` hides becomes `any`, which must not happen to what a game uses.
    const hidden = (await check(folder).catch(({ message }) => message)).match(/^.*error TS.*/gm) ?? [];
    const front = /\/(t|world|client|peer|link|filter|synchronisable|decorators\/\w+)\.d\.ts/;
    expect(hidden.filter((line) => front.test(line) || !line.endsWith("Array' is not generic."))).toEqual([]);
  });

  test("5.7 reads every published declaration", async () => {
    expect(await check(await project("5.7.2"))).toBe("");
  });

  test("5.3 is told which version it takes at each entry, even with skipLibCheck", async () => {
    const { message } = await check(await project("5.3.3"), "--skipLibCheck").catch((error) => error);
    expect(message.match(/^entries\.ts.*needs-typescript-5\.4/gm)).toHaveLength(ENTRIES.length);
  });
});

describe("browsers", { timeout: INSTALL_MS }, () => {
  test("what they load uses no built-in newer than ES2022", () => {
    const checkout = fileURLToPath(new URL("../..", import.meta.url));
    const settings = { target: "ES2022", module: "NodeNext", strict: true, skipLibCheck: true, types: [] };
    const lib = ["ES2022", "ESNext.Decorators", "DOM", "DOM.Iterable"];
    const { options } = ts.convertCompilerOptionsFromJson({ ...settings, lib }, checkout);
    const program = ts.createProgram(
      ["src/index.ts", "src/testing/index.ts"].map((path) => join(checkout, path)),
      options,
    );
    expect(program.getSemanticDiagnostics().map(({ messageText }) => messageText)).toEqual([]);
  });

  test("the published files have no syntax that the oldest lack", async () => {
    const dist = join((await packed()).folder, "node_modules/synchronisable/dist");
    const names = (await readdir(dist, { recursive: true })).filter((name) => /^(?!node|cluster).*\.js$/.test(name));
    expect(names.length).toBeGreaterThan(100);
    for (const name of names) {
      const source = await readFile(join(dist, name), "utf8");
      const [old, newest] = await Promise.all([BROWSERS, "esnext"].map((target) => transform(source, { target })));
      expect(old.code, name).toBe(newest.code);
    }
  });

  test("a page without toWellFormed, CompressionStream or relative WebSocket URLs plays, and is told what it lacks", async (context) => {
    const contents = `
      import { compression, connect, message, t } from "synchronisable";
      const outcome = {};
      try { compression(); } catch ({ code, message }) { outcome.compression = code + ": " + message; }
      outcome.echo = await connect("/play", { messages: { echo: message(t.string(), t.string()) } })
        .then((client) => client.request("echo", "\\ud83d 😀 \\ude00"))
        .catch(String);
      document.body.append(Object.assign(document.createElement("output"), { textContent: JSON.stringify(outcome) }));`;
    const age = `
      delete String.prototype.toWellFormed;
      delete window.CompressionStream;
      delete window.DecompressionStream;
      window.WebSocket = class extends WebSocket {
        constructor(url, protocols) {
          if (!/^wss?:/.test(url)) throw new SyntaxError("The URL is invalid");
          super(url, protocols);
        }
      };`;
    const stdin = { contents, resolveDir: await packedProject() };
    const { outputFiles } = await build({ stdin, bundle: true, format: "esm", target: BROWSERS, write: false });
    const http = createServer(({ url }, response) => {
      const isScript = url === "/page.js";
      response.setHeader("content-type", `text/${isScript ? "javascript" : "html"}; charset=utf-8`);
      response.end(
        isScript ? outputFiles[0].text : `<script>${age}</script><script type="module" src="/page.js"></script>`,
      );
    });
    await once(http.listen(0, "127.0.0.1"), "listening");
    const world = new World({ messages: { echo: message(t.string(), t.string()) } });
    world.handle("echo", (text) => text);
    const server = await serve(world, { server: http, path: "/play" });
    context.onTestFinished(() => server.close().then(() => http.close().closeAllConnections()));
    const tab = await open(context, `http://127.0.0.1:${server.port}`);
    expect(JSON.parse(await tab.textContent("output"))).toEqual({
      echo: "\ufffd 😀 \ufffd",
      compression: expect.stringMatching(/^bad-option: .*CompressionStream/),
    });
  });
});

describe("the recipes of the docs", { timeout: INSTALL_MS }, () => {
  test("CommonJS loads the package with import()", async () => {
    expect(await node(await packedProject(recipe("main.cjs")), "main.cjs")).toBe("0\n");
  });

  test.runIf(process.features.require_module)("TypeScript compiles to CommonJS that requires every entry", async () => {
    const compilerOptions = { target: "ES2022", module: "NodeNext", strict: true, skipLibCheck: true };
    const folder = await packedProject({
      "package.json": '{ "type": "commonjs" }',
      "tsconfig.json": JSON.stringify({ compilerOptions }),
      "game.ts": readme["game.ts"],
      "main.ts": `
        ${ENTRIES.map((entry) => `import "synchronisable${entry}";`).join("\n")}
        import { World } from "synchronisable";
        import { Ship } from "./game.js";
        console.log(new World({ classes: { Ship } }).spawn(new Ship()).objectID);`,
    });
    await node(folder, resolve("typescript/lib/tsc.js"));
    expect(await readFile(join(folder, "main.js"), "utf8")).toContain('require("synchronisable")');
    expect(await node(folder, "main.js")).toBe("1\n");
  });

  test("Jest plays a game in a simulation, and over a socket", async () => {
    const folder = await projectWith(["jest@30.5.2", "ts-jest@29.4.15", `typescript@${ts.version}`], {
      ...recipe("jest.config.mjs"),
      "game.ts": readme["game.ts"],
      "game.test.ts": `
        import { compression, connect, message, t, World } from "synchronisable";
        import { Rooms } from "synchronisable/cluster";
        import { serve } from "synchronisable/node";
        import { simulate } from "synchronisable/testing";
        import { Ship } from "./game.js";

        test("simulated", async () => {
          const { world, join, settle } = simulate({ classes: { Ship } });
          const { client, peer } = await join();
          const ship = world.spawn(new Ship(), { owner: peer });
          await settle();
          client.one(Ship).throttle = 3;
          await settle();
          expect(ship.throttle).toBe(3);
        }, 60_000);

        test("over a socket", async () => {
          const messages = { echo: message(t.any(), t.any()) };
          const filters = [compression({ minBytes: 0 })];
          const rooms = new Rooms();
          rooms.define("table", {}, () => {
            const world = new World({ messages });
            world.handle("echo", async (value) => value);
            return world;
          });
          const server = await serve(rooms, { port: 0, filters });
          const client = await connect(server.url, { messages, filters, room: { type: "table" } });
          const value = { text: "a".repeat(200), bytes: Uint8Array.of(1), map: new Map([["at", new Date(5)]]) };
          expect(await client.request("echo", value)).toEqual(value);
          client.close();
          await server.close();
        }, 60_000);`,
    });
    const [, command] = /^node (.*jest\.js)$/m.exec(page);
    const printed = await node(folder, ...command.split(" "), "--json", "--cacheDirectory", join(folder, "cache"));
    expect(JSON.parse(printed)).toMatchObject({ success: true, numPassedTests: 2 });
  });
});
