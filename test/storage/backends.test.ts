import { copyFileSync, readFileSync } from "node:fs";
import { toServer, World } from "synchronisable";
import { persist } from "synchronisable/storage";
import { VirtualClock } from "synchronisable/testing";
import { describe, expect, test } from "vitest";
import { exportSave, importSave, restoreCopy } from "../../src/storage/tools.js";
import { range } from "../support/box.js";
import { failure } from "../support/game.js";
import { query } from "../support/postgres-server.js";
import { savedGame } from "../support/saved-game.js";
import { newFile, openStorage, STORAGES, useStorages } from "../support/storage.js";
import { fillVaults, Vault, valuesOf, vaultOptions } from "../support/vault.js";

const { storageFor, targetFor } = useStorages();
const fixture = (name) => new URL(`../fixtures/saves/${name}`, import.meta.url);

function expectVaults(world) {
  const [first, second, third, fourth, ...rest] = world.all(Vault);
  const [peer] = world.peers;
  const wanted = valuesOf(second);
  for (const name of Object.keys(wanted)) expect(first[name], name).toStrictEqual(wanted[name]);
  expect([Object.keys(first.scores), [...first.potions.keys()]]).toEqual([Object.keys(wanted.scores), [9, 1]]);
  expect([first.glowing, first.double, second.next, second.friends.size, second.friends.has(first), rest]).toEqual([
    false,
    5,
    null,
    1,
    true,
    [],
  ]);
  expect([first, second, third, fourth].map(({ objectID, ownerID }) => [objectID, ownerID])).toEqual([
    [1, 1],
    [2, null],
    [3, "everyone"],
    [4, null],
  ]);
  expect([
    world.identityOf(second),
    world.parentOf(second) === third,
    world.parentOf(fourth) === third,
    third.objectMode,
  ]).toEqual(["bob", true, true, toServer]);
  expect(peer).toMatchObject({
    id: 1,
    identity: "ada",
    auth: { name: "ada", since: new Date(5) },
    connected: false,
    bytesPerSecond: 50_000,
  });
  expect([peer.data.home === first, peer.view.follow === first, [...peer.groups]]).toEqual([true, true, [7, "red"]]);
  expect([second, third, fourth].map((each) => world.explain(peer, each).visible)).toEqual([false, true, false]);
}

async function load(storage, options = {}) {
  const world = new World({ ...vaultOptions, clock: new VirtualClock() });
  return { world, save: await persist(world, { storage, ...options }) };
}

describe.for(STORAGES)("%s", (kind) => {
  test("every type and feature is loaded exactly as it was, and is stored as the fixture has it", async (context) => {
    const storage = await storageFor(context, kind);
    const game = await savedGame(storage, vaultOptions);
    fillVaults(game.world, (await game.join({ auth: "ada" })).peer);
    await game.settle();
    const { tickNumber } = game.world;
    expectVaults(await game.deploy());
    expect(game.world.tickNumber).toBe(tickNumber);
    await game.settle();
    const { objects } = await exportSave(storage, "main");
    expect(objects).toEqual(JSON.parse(readFileSync(fixture("format-1.json"), "utf8")).objects);
  });

  test("a save of format 1 loads", async (context) => {
    const storage = await storageFor(context, kind);
    await importSave(storage, "main", JSON.parse(readFileSync(fixture("format-1.json"), "utf8")));
    expectVaults((await load(storage)).world);
  });

  test("keys are only names, and saves do not mix", async (context) => {
    const storage = await storageFor(context, kind);
    const keys = ["a", "A", "'); DROP TABLE synchronisable_objects; --", '$1 ? % _ "\\ 😀'];
    for (const [i, key] of keys.entries()) {
      const { world, save } = await load(storage, { key });
      const [gone] = range(i + 2, () => world.spawn(new Vault()));
      await save.flush();
      world.despawn(gone);
      await save.close();
    }
    for (const [i, key] of keys.entries()) expect((await load(storage, { key })).world.all(Vault).size).toBe(i + 1);
    await expect(load(storage, { key: "a\0" })).rejects.toEqual(failure("bad-option", "key"));
  });

  test("a holder that has been taken over can store nothing, and IDs from its last moments are not used again", async (context) => {
    const storage = await storageFor(context, kind);
    const game = await savedGame(storage, vaultOptions, undefined, { leaseMs: 100_000 });
    game.world.spawn(new Vault());
    await game.save.flush();
    const old = await storage.list({ key: "main" });
    const lost = game.world.spawn(new Vault()).objectID;
    const world = await game.crash();
    expect([world.all(Vault).size, world.spawn(new Vault()).objectID > lost]).toEqual([1, true]);
    expect(await storage.write("main", old[0].epoch, { serial: 99, leaseMs: 1, clear: true })).toBe(false);
    expect((await game.deploy()).all(Vault).size).toBe(2);
  });

  test("a commit that arrives after a later one is refused", async (context) => {
    const storage = await storageFor(context, kind);
    const { entry } = await storage.take("main", { leaseMs: 1000, address: "", create: true });
    const outcomes = [];
    for (const serial of [2, 1])
      outcomes.push(await storage.write("main", entry.epoch, { serial, leaseMs: 1000, peers: [[serial, "{}"]] }));
    expect([outcomes, (await storage.read("main", false)).peers]).toEqual([[true, false], [[2, "{}"]]]);
  });

  test("a migration keeps a copy, and going back to it keeps the counters", async (context) => {
    const storage = await storageFor(context, kind);
    const before = await load(storage);
    before.world.spawn(new Vault()).whole = 1;
    await before.save.close();
    const after = await load(storage, { migrations: { 1: (data) => data.all("Vault")[0].fields.whole++ } });
    const { objectID } = after.world.spawn(new Vault());
    expect(after.world.get(1).whole).toBe(2);
    await after.save.close();
    await expect(load(storage)).rejects.toEqual(failure("needs-migration", "migration 1"));
    await restoreCopy(storage, "main");
    const { world } = await load(storage);
    expect(Array.from(world.all(Vault), ({ whole }) => whole)).toEqual([1]);
    expect(world.spawn(new Vault()).objectID).toBeGreaterThan(objectID);
  });
});

test("a SQLite file of format 1 loads", async () => {
  const file = await newFile();
  copyFileSync(fixture("format-1.db"), file);
  expectVaults((await load(openStorage(file))).world);
});

test("SQL can query the rows, whatever players have written", async (context) => {
  const url = await targetFor(context, "postgres");
  await importSave(openStorage(url), "main", JSON.parse(readFileSync(fixture("format-1.json"), "utf8")));
  const sql =
    "SELECT data::jsonb -> 'fields' ->> 'combination' FROM synchronisable_objects WHERE class = 'Vault' ORDER BY id LIMIT 1";
  expect(await query(url, sql)).toEqual([["4711"]]);
});
