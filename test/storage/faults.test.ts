import { readFileSync, writeFileSync } from "node:fs";
import Database from "libsql";
import { connect, World } from "synchronisable";
import { persist, postgresStorage } from "synchronisable/storage";
import { beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { failure } from "../support/game.js";
import { INSTALL_MS, packedProject, run, temporaryFolder } from "../support/packed.js";
import { freePort } from "../support/port.js";
import { query } from "../support/postgres-server.js";
import { bundleProgram, start } from "../support/program.js";
import { startRedis } from "../support/redis.js";
import { proxyTo } from "../support/redis-proxy.js";
import { newFile, openStorage, useStorages } from "../support/storage.js";
import { deployAndKill } from "./crash/deploy.js";
import { market } from "./crash/market.js";
import { killRepeatedly } from "./crash/trial.js";

const { targetFor, postgresFor } = useStorages();
let program: string;
beforeAll(async () => {
  program = bundleProgram("test/storage/crash/server.ts", await temporaryFolder());
});

function launch(TARGET, LEASE_MS = 400, prefix = []) {
  const server = start([...prefix, process.execPath, program], { TARGET, LEASE_MS });
  onTestFinished(() => server.kill());
  return server;
}

async function join(server) {
  const client = await connect((await server.printed("url")).url, market);
  onTestFinished(() => client.close());
  return client;
}

const codeOf = (promise) =>
  promise.then(
    () => "answered",
    ({ code }) => code,
  );

/** Trades until one is answered, and returns its count. */
async function tradeWhenBack(client) {
  for (;;) {
    const count = await client.request("trade", 0).catch(() => 0);
    if (count > 0) return count;
  }
}

describe.for(["sqlite", "postgres"])("%s", (kind) => {
  test("kill -9 makes and loses no coin, loses no answered trade, and reuses no ID", async (context) => {
    expect(await killRepeatedly(program, await targetFor(context, kind), 4)).toBeGreaterThan(4);
  });

  test("a second process is refused, and takes over from one that is paused, which then stores nothing", async (context) => {
    const target = await targetFor(context, kind);
    const first = launch(target, 1000);
    const client = await join(first);
    await client.request("trade", 0);
    expect(await launch(target, 1000).printed("failed")).toMatchObject({ failed: "save-in-use" });
    // Paused in the middle of a commit, it would hold the whole of a SQLite file.
    await client.request("trade", 0);
    first.child.kill("SIGSTOP");
    const late = codeOf(client.request("trade", 1));
    const second = launch(target, 1000);
    expect(await (await join(second)).request("trade", 0)).toBe(3);
    const left = new Promise((resolve) => client.on("status", (status) => resolve(status)));
    first.child.kill("SIGCONT");
    await first.printed("save-taken");
    expect(await left).toBe("reconnecting");
    client.close();
    expect(await late).not.toBe("answered");
    await second.kill();
    expect((await launch(target).printed("url")).trades.slice(0, 2)).toEqual([3, 0]);
  });
});

test("on Redis and PostgreSQL, neither a rolling deploy nor kill -9 loses a room or an answered trade", async (context) => {
  const site = bundleProgram("test/storage/crash/site.ts", await temporaryFolder());
  const env = {
    REDIS: (await startRedis(context)).url,
    POSTGRES: await targetFor(context, "postgres"),
    LEASE_MS: 3000,
  };
  await expect(deployAndKill(site, env, 16)).resolves.toBeDefined();
});

test("a full disk loses nothing that was answered", async () => {
  const file = await newFile();
  // No file of this process can grow past the limit, which to SQLite is a disk that is full.
  const server = launch(file, 400, ["sh", "-c", 'trap "" XFSZ; ulimit -f 2000; exec "$0" "$@"']);
  const client = await join(server);
  let hoards = 0;
  while ((await codeOf(client.request("hoard", 100_000))) === "answered") hoards++;
  await server.printed("storage-unavailable");
  expect([hoards > 2, await codeOf(client.request("trade", 0))]).toEqual([true, "storage-unavailable"]);
  await server.kill();
  expect(await launch(file).printed("url")).toMatchObject({ parcels: hoards, coins: 2000 });
});

test("a locked file holds up answers and not the game, and saving goes on afterwards", async () => {
  const file = await newFile();
  const server = launch(file, 60_000);
  const client = await join(server);
  const other = new Database(file, { timeout: 5000 });
  other.exec("BEGIN IMMEDIATE");
  let frames = 0;
  client.on("update", () => frames++);
  expect([await codeOf(client.request("trade", 0)), frames > 1]).toEqual(["outcome-unknown", true]);
  other.exec("ROLLBACK");
  other.close();
  expect(await tradeWhenBack(client)).toBe(2);
});

test("saving goes on after PostgreSQL has restarted, and after its connections have gone silent", async (context) => {
  const postgres = await postgresFor(context);
  const url = new URL(await postgres.database());
  const proxy = await proxyTo({ url: String(url) });
  url.port = String(proxy.port);
  const server = launch(String(url), 2000);
  const client = await join(server);
  await client.request("trade", 0);
  await postgres.halt();
  expect(["outcome-unknown", "storage-unavailable"]).toContain(await codeOf(client.request("trade", 1)));
  await postgres.start();
  expect(await tradeWhenBack(client)).toBe(2);
  proxy.silence("both");
  expect(["outcome-unknown", "storage-unavailable"]).toContain(await codeOf(client.request("trade", 1)));
  expect(await tradeWhenBack(client)).toBe(3);
  await server.kill();
  expect(await launch(String(url)).printed("url")).toMatchObject({ coins: 2000, trades: expect.arrayContaining([3]) });
});

const fixture = () => readFileSync(new URL("../fixtures/saves/format-1.db", import.meta.url));
const withSQL = (file, sql) => {
  const database = new Database(file);
  database.exec(sql);
  database.close();
};

test.for([
  ["text", (file) => writeFileSync(file, "Dear diary, ".repeat(100)), "no SQLite database"],
  ["another program's", (file) => withSQL(file, "CREATE TABLE notes (text)"), "another program's"],
  ["cut short", (file) => writeFileSync(file, fixture().subarray(0, 20_000)), "damaged"],
  ["overwritten", (file) => writeFileSync(file, fixture().fill(7, 12_288, 32_768)), "damaged"],
])("a file that is %s is refused by name, and left as it is", async ([, make, text]) => {
  const file = await newFile();
  make(file);
  const before = readFileSync(file);
  const storage = openStorage(file);
  await expect(persist(new World(), { storage })).rejects.toEqual(failure("bad-save", new RegExp(`${file}.*${text}`)));
  await storage.close();
  expect(readFileSync(file).equals(before)).toBe(true);
});

test("a newer layout and a damaged row are refused", async (context) => {
  const url = await targetFor(context, "postgres");
  await (await persist(new World(), { storage: openStorage(url) })).close();
  await query(url, "INSERT INTO synchronisable_objects VALUES ('main', 1, 'Chest', '[]')");
  await expect(persist(new World(), { storage: openStorage(url) })).rejects.toEqual(failure("bad-save", "object 1"));
  await query(url, "UPDATE synchronisable_meta SET layout = 2");
  await expect(persist(new World(), { storage: openStorage(url) })).rejects.toEqual(failure("bad-save", "layout 2"));
});

test("a database that cannot be reached is named, and its password is not", async () => {
  const port = await freePort();
  const storage = postgresStorage(`postgres://game:hunter2@127.0.0.1:${port}/game`);
  const error = await persist(new World(), { storage }).catch((caught) => caught);
  expect(error).toEqual(failure("storage-unavailable", `127.0.0.1:${port}/game`));
  expect(error.message).not.toContain("hunter2");
});

test("without its driver a storage says what to install, and keeps no process alive", {
  timeout: INSTALL_MS,
}, async () => {
  const main = `import { World } from "synchronisable";
    import { persist, postgresStorage, sqliteStorage } from "synchronisable/storage";
    for (const storage of [sqliteStorage("game.db"), postgresStorage("postgres://127.0.0.1:${await freePort()}/game")])
      await persist(new World(), { storage }).catch(({ message }) => console.log(message));`;
  const printed = await run(await packedProject({ "main.js": main }), process.execPath, "main.js");
  expect(printed).toMatch(/npm install libsql\n.*npm install pg\n$/);
});
