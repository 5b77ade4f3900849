import { spawn } from "node:child_process";
import { once } from "node:events";
import { createRequire } from "node:module";
import { createInterface } from "node:readline";
import { pathToFileURL } from "node:url";
import { gzipSync } from "node:zlib";
import { build } from "esbuild";
import { describe, expect, onTestFinished, test } from "vitest";
import { examplesOf } from "../support/examples.js";
import { copyOfCheckout, INSTALL_MS, install, packed, packedProject, run, writeFiles } from "../support/packed.js";

const { resolve } = createRequire(import.meta.url);
const readme: Record<string, string> = Object.fromEntries(
  examplesOf("README.md").flatMap(({ file, code }) => (file ? [[file, code]] : [])),
);

/** Runs a file as `npx tsx` would, until the test ends. Returns the function that waits for its next line. */
function start(cwd: string, file: string): () => Promise<string> {
  const child = spawn(process.execPath, ["--import", pathToFileURL(resolve("tsx")).href, file], { cwd });
  const closed = once(child, "close");
  onTestFinished(async () => {
    child.kill();
    await closed;
  });
  let errors = "";
  child.stderr.on("data", (text) => {
    errors += text;
  });
  const lines = createInterface(child.stdout)[Symbol.asyncIterator]();
  return async () => {
    const { done, value } = await lines.next();
    if (!done) return value;
    await closed;
    throw new Error(`${file} ended: ${errors}`);
  };
}

/** The README's example, changed only in its port. */
async function expectMovingShip(folder: string): Promise<void> {
  await writeFiles(folder, { ...readme, "server.ts": readme["server.ts"].replace("8080", "0") });
  const url = /ws:\S+/.exec(await start(folder, "server.ts")())?.[0] ?? "";
  expect(url).toMatch(/^ws:\/\/localhost:\d+$/);
  await writeFiles(folder, { "client.ts": readme["client.ts"].replace("ws://localhost:8080", url) });
  const nextLine = start(folder, "client.ts");
  const nextX = async (): Promise<number> => Number(/^ship 1 is at (\S+)$/.exec(await nextLine())?.[1]);
  const first = await nextX();
  expect(first).toBeGreaterThan(0);
  expect(await nextX()).toBeGreaterThan(first);
}

async function bundleClient(more = ""): Promise<{ sources: string[]; gzipped: number }> {
  const { metafile, outputFiles } = await build({
    absWorkingDir: await packedProject({ ...readme, "client.ts": readme["client.ts"] + more }),
    entryPoints: ["client.ts"],
    bundle: true,
    minify: true,
    format: "esm",
    platform: "browser",
    target: "es2022",
    metafile: true,
    write: false,
  });
  const inputs = Object.entries(Object.values(metafile.outputs)[0].inputs);
  return {
    sources: inputs.filter(([, { bytesInOutput }]) => bytesInOutput > 0).map(([path]) => path),
    gzipped: gzipSync(outputFiles[0].contents, { level: 9 }).length,
  };
}

describe("installed outside the checkout", { timeout: INSTALL_MS }, () => {
  test("from a tarball, the README's example moves a ship", async () => {
    await expectMovingShip(await packedProject());
  });

  test("from a git URL, the README's example moves a ship", async () => {
    const repository = await copyOfCheckout();
    const settings = ["user.name=test", "user.email=test@example.com", "commit.gpgsign=false"];
    await run(repository, "git", "init");
    await run(repository, "git", "add", ".");
    await run(repository, "git", ...settings.flatMap((setting) => ["-c", setting]), "commit", "-m", "Snapshot");
    await expectMovingShip(await install(`git+${pathToFileURL(repository)}`));
  });

  test("the package brings its command", async () => {
    const { folder } = await packed();
    expect(await run(folder, "node_modules/.bin/synchronisable", "--help")).toContain("Usage: synchronisable");
  });

  test("the README's example type-checks against the published declarations", async () => {
    const compilerOptions = { target: "ES2022", module: "NodeNext", strict: true, noEmit: true, skipLibCheck: true };
    const folder = await packedProject({ ...readme, "tsconfig.json": JSON.stringify({ compilerOptions }) });
    await expect(run(folder, process.execPath, resolve("typescript/lib/tsc.js"))).resolves.toBe("");
  });

  test("a browser bundle of a client holds no server code and no ws", async () => {
    const { sources } = await bundleClient();
    expect(sources).toContainEqual(expect.stringContaining("synchronisable/dist/client/client.js"));
    expect(sources.filter((path) => /\/dist\/(server|node|testing)\/|node_modules\/ws\//.test(path))).toEqual([]);
  });

  test("a browser bundle of a game without Motion, messages or calls holds none of their modules", async () => {
    const { sources } = await bundleClient();
    const modules = /motion|prediction|reckoning|message|pending-requests|stubs|datagrams|react|inspect/;
    expect(sources.filter((path) => modules.test(path.replace(/.*\/dist/, "")))).toEqual([]);
  });

  test.each([
    ["Motion", /client\/prediction|predicted-set|input-rules/, "motion.js"],
    ["Motion, predicted", /prediction\/set-|predicted-set|optimistic/, "lone-prediction.js"],
    ["message", /client\/prediction/, "session-messages.js"],
  ])("a game that imports %s carries no more of prediction than it can use", async (names, absent, present) => {
    const { sources } = await bundleClient(`import { ${names} } from "synchronisable"; console.log(${names});`);
    expect([sources.some((path) => path.endsWith(present)), sources.filter((path) => absent.test(path))]).toEqual([
      true,
      [],
    ]);
  });

  test("a minified browser bundle of a client stays within its budget", async () => {
    expect((await bundleClient()).gzipped).toBeLessThan(61_500);
  });
});
