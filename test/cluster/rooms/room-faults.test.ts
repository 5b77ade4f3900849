import { spawn } from "node:child_process";
import { once } from "node:events";
import { symlink } from "node:fs/promises";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";
import { Client, connect, dialWebSocket, message, t } from "synchronisable";
import { Rooms, redisStore } from "synchronisable/cluster";
import { serve } from "synchronisable/node";
import { beforeAll, expect, onTestFinished, test } from "vitest";
import { failure } from "../../support/game.js";
import { temporaryFolder } from "../../support/packed.js";
import { startRedis } from "../../support/redis.js";

const messages = { echo: message(t.string(), t.string()) };
const LEASE_MS = 1600;
const eventually = (read) => expect.poll(read, { interval: 20, timeout: 20_000 });
const path = (relative) => fileURLToPath(new URL(`../../${relative}`, import.meta.url));
let outfile: string;

beforeAll(async () => {
  const folder = await temporaryFolder();
  outfile = join(folder, "room-process.mjs");
  await symlink(path("../node_modules"), join(folder, "node_modules"), "junction");
  const entryPoints = [path("fixtures/room-process.ts")];
  const external = ["redis", "ws"];
  await build({ entryPoints, outfile, external, bundle: true, platform: "node", format: "esm", target: "es2022" });
});

async function startProcess(redis, limits = {}) {
  const child = spawn(process.execPath, [outfile, redis.url, String(LEASE_MS), JSON.stringify(limits)], {
    stdio: ["pipe", "pipe", "inherit"],
  });
  onTestFinished(() => void child.kill("SIGKILL"));
  const [line] = await once(createInterface(child.stdout), "line");
  const [url, id] = line.split(" ");
  return { child, url, id };
}

/** A process without rooms of its own, which clients dial first. */
async function startFront(redis, limits = {}) {
  const store = redisStore(redis.url);
  const rooms = new Rooms({ store, limits, leaseMs: LEASE_MS, authenticate: String, identify: String });
  const errors = [];
  rooms.on("error", ({ code }) => errors.push(code));
  onTestFinished(() => store.close());
  const server = await serve(rooms, { host: "127.0.0.1", port: 0 });
  onTestFinished(() => server.close());
  async function enter(auth, room: object = { type: "table" }) {
    const client = await connect(server.url, { auth, room, messages });
    onTestFinished(() => client.close());
    return client;
  }
  return { url: server.url, rooms, store, errors, enter, ids: () => rooms.list().map(({ id }) => id) };
}

test("a killed process's rooms leave the directory, and its clients are told and can rematch", async (context) => {
  const redis = await startRedis(context);
  const [doomed, other, front] = await Promise.all([startProcess(redis), startProcess(redis), startFront(redis)]);
  await eventually(front.ids).toHaveLength(2);
  const [ann, bob] = [await front.enter("ann", { id: doomed.id }), await front.enter("bob", { id: doomed.id })];
  const statuses = [];
  ann.on("status", (status, reason) => statuses.push(`${status}: ${reason?.code}`));
  doomed.child.kill("SIGKILL");
  await once(doomed.child, "exit");
  // Matchmaking does not wait for the lease.
  expect((await front.enter("bob")).roomID).toBe(other.id);
  await eventually(front.ids).toEqual([other.id]);
  await eventually(() => statuses).toEqual(["reconnecting: link-lost", "closed: room-gone"]);
  await eventually(() => bob.status).toBe("closed");
  expect((await front.enter("ann")).roomID).toBe(other.id);
});

/** Ann and Bob are in the room of a process that is then frozen. Bob's device stays offline, so he is told nothing. */
async function stall(context, frontLimits) {
  const redis = await startRedis(context);
  const [game, front] = await Promise.all([startProcess(redis, { silenceMs: 1000 }), startFront(redis, frontLimits)]);
  await eventually(front.ids).toEqual([game.id]);
  const state = { frozen: false, asked: 0 };
  async function enter(auth) {
    const dial = (redirect) => {
      if (state.frozen && auth === "bob") throw new Error("offline");
      if (!redirect && front.ids().length === 0) state.asked++;
      return dialWebSocket(redirect ?? front.url, { handshakeTimeout: state.frozen ? 300 : 10_000 });
    };
    const client = new Client({ auth, room: { id: game.id }, messages, dial });
    onTestFinished(() => client.close());
    await client.ready;
    const statuses = [];
    client.on("status", (status, reason) => statuses.push([status, reason?.code].join(" ").trim()));
    return Object.assign(client, { statuses });
  }
  const [ann, bob] = [await enter("ann"), await enter("bob")];
  game.child.kill("SIGSTOP");
  state.frozen = true;
  return { game, front, ann, bob, state };
}

test("the clients of a process that stalls for longer than its lease resume when it is back", async (context) => {
  const { game, ann, state } = await stall(context, {});
  await eventually(() => state.asked >= 2 || ann.status === "closed").toBe(true);
  game.child.kill("SIGCONT");
  await eventually(() => ann.statuses).toEqual(["reconnecting silence", "connected"]);
  expect(await ann.request("echo", "back")).toBe("back");
});

test("a process that stays silent ends its clients with room-gone, and frees just their seats if it returns", async (context) => {
  const { game, front, ann, bob, state } = await stall(context, { resumeMs: 500 });
  await eventually(() => ann.statuses).toEqual(["reconnecting silence", "closed room-gone"]);
  game.child.kill("SIGCONT");
  const players = () => front.rooms.list().map(({ players }) => players);
  await expect.poll(players, { interval: 20, timeout: 2 * LEASE_MS }).toEqual([1]);
  state.frozen = false;
  await eventually(() => bob.statuses).toEqual(["reconnecting silence", "connected"]);
});

test("games go on and joins fail while Redis is away, and everyone registers with an empty one", async (context) => {
  const redis = await startRedis(context);
  const [game, front] = await Promise.all([startProcess(redis), startFront(redis)]);
  await eventually(front.ids).toEqual([game.id]);
  const ann = await front.enter("ann", { type: "table", create: true, unlisted: true });
  await redis.stop();
  const refusal = failure("store-unavailable", /^The server cannot match players just now$/);
  await expect(front.enter("bob")).rejects.toEqual(refusal);
  await expect(front.enter("bob", { id: game.id })).rejects.toEqual(refusal);
  await eventually(() => front.errors).toContain("store-unavailable");
  expect(await ann.request("echo", "during")).toBe("during");
  expect(front.ids()).toEqual([game.id]);

  await redis.restart();
  // It can know only what has been written since.
  const fresh = await startFront(redis);
  await eventually(fresh.ids).toEqual([game.id]);
  await eventually(async () => (await fresh.enter("bob")).roomID).toBe(game.id);
  await eventually(() => fresh.store.get("seat:table:ann")).toBe(ann.roomID);
  expect(await ann.request("echo", "after")).toBe("after");
  expect((await fresh.enter("ann")).roomID).toBe(ann.roomID);
});

test("after FLUSHALL no room is taken for gone, and seats are back within a lease", async (context) => {
  const redis = await startRedis(context);
  const [game, front] = await Promise.all([startProcess(redis), startFront(redis)]);
  await eventually(front.ids).toEqual([game.id]);
  const ann = await front.enter("ann", { type: "table", create: true, unlisted: true });
  const lists = [];
  front.rooms.watch({}, (list) => lists.push(list.length));
  for (let flush = 0; flush < 2; flush++) {
    await redis.command("FLUSHALL");
    await expect.poll(() => front.store.get("seat:table:ann"), { interval: 20, timeout: LEASE_MS }).toBe(ann.roomID);
  }
  expect((await front.enter("ann")).roomID).toBe(ann.roomID);
  expect(lists).toEqual([1]);
});

test("without Redis a server does not start, and one that is closed lets its process end", async (context) => {
  const redis = await startRedis(context);
  const { child } = await startProcess(redis);
  await redis.stop();
  await expect(startFront(redis)).rejects.toEqual(failure("store-unavailable", "ECONNREFUSED"));
  child.stdin.end();
  await eventually(() => child.exitCode).toBe(0);
});
