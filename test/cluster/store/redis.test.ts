import { writeFile } from "node:fs/promises";
import { createRequire } from "node:module";
import { join } from "node:path";
import { inspect } from "node:util";
import { connect, requestTicket, World } from "synchronisable";
import { admitTickets, Rooms, readLog, readStatus, redisStore, startLogin } from "synchronisable/cluster";
import { afterAll, beforeAll, describe, expect, onTestFinished, test, vi } from "vitest";
import { read } from "../../support/examples.js";
import { failure } from "../../support/game.js";
import { temporaryFolder } from "../../support/packed.js";
import { hasIPv6 } from "../../support/port.js";
import { startRedis } from "../../support/redis.js";
import { proxyTo } from "../../support/redis-proxy.js";
import { closing, member, runFile } from "../../support/services.js";
import { certificate } from "../../support/sockets.js";

const LONG = 60_000;
const require = createRequire(import.meta.url);
const eventually = (read) => expect.poll(read, { interval: 20, timeout: 15_000 });
const as = (user, { url }) => url.replace("//", `//${user}@`);

function open(url, options?) {
  const store = redisStore(url, options);
  onTestFinished(() => store.close());
  return store;
}

test("the peer range of redis runs from the oldest version that is tested to the end of the newest's major", () => {
  const [oldest, newest] = ["redis-oldest", "redis"].map((name) => require(`${name}/package.json`).version);
  expect(JSON.parse(read("package.json")).peerDependencies.redis).toBe(`^${oldest}`);
  expect(newest.split(".")[0]).toBe(oldest.split(".")[0]);
});

describe.each(["redis", "redis-oldest"])("with the package %s", (name) => {
  beforeAll(() => void vi.doMock("redis", () => require(name)));
  afterAll(() => void vi.doUnmock("redis"));

  async function listening(url) {
    const store = open(url, { timeoutMs: 500 });
    const heard = [];
    await eventually(() => store.subscribe("news", (text) => heard.push(text))).toBeTypeOf("function");
    const works = async () => {
      const text = crypto.randomUUID();
      await eventually(async () => {
        await store.set("k", text, LONG);
        await store.publish("news", text);
        return heard;
      }).toContain(text);
    };
    return { store, works };
  }

  test("the store comes back after a restart", async (context) => {
    const redis = await startRedis(context);
    const { works } = await listening(redis.url);
    await redis.restart();
    await works();
  });

  test.for(["commands", "subscriber"])("a silent connection of the %s is replaced", async (which, context) => {
    const proxy = await proxyTo(await startRedis(context));
    const { works } = await listening(proxy.url);
    proxy.silence(which);
    await works();
    await eventually(() => proxy.count().open).toBe(2);
  });

  test("a connection that is silent from the start is replaced", async (context) => {
    const proxy = await proxyTo(await startRedis(context));
    proxy.swallowing = true;
    const store = open(proxy.url, { timeoutMs: 200 });
    await expect(store.get("k")).rejects.toEqual(failure("store-unavailable", "no answer"));
    await eventually(() => proxy.count().all).toBe(2);
    proxy.swallowing = false;
    await eventually(() => store.publish("c", "")).toBe(0);
  });

  test.for(["set", "register"])("when %s meets a demoted primary, both connections move on", async (write, context) => {
    const [old, promoted] = [await startRedis(context), await startRedis(context)];
    const proxy = await proxyTo(old);
    const { store, works } = await listening(proxy.url);
    await old.command("REPLICAOF", "127.0.0.1", new URL(promoted.url).port);
    proxy.target = promoted;
    const writing = write === "set" ? store.set("k", "v", LONG) : store.register("t", "k", "v", LONG);
    await expect(writing).rejects.toEqual(failure("store-unavailable", "READONLY"));
    await eventually(() => open(promoted.url).publish("news", "")).toBe(1);
    await works();
  });

  test.runIf(hasIPv6)("an IPv6 address is dialled", async (context) => {
    const proxy = await proxyTo(await startRedis(context), { host: "::1" });
    expect(await open(proxy.url).publish("c", "")).toBe(0);
  });

  test("a wrong or missing password is named, and is not shown", async (context) => {
    const redis = await startRedis(context, "--requirepass", "s3cret/");
    const error = await open(as(":hunter2", redis))
      .get("k")
      .catch((error) => error);
    expect(error).toEqual(failure("store-unavailable", /refused: WRONGPASS/));
    expect(inspect(error, { depth: 9 })).not.toContain("hunter2");
    await expect(open(redis.url).get("k")).rejects.toEqual(failure("store-unavailable", /refused: NOAUTH/));
    expect(await open(`${as(":s3cret%2F", redis)}/3`).publish("c", "")).toBe(0);
  });

  test("a missing permission is named, for keys and for channels", async (context) => {
    const redis = await startRedis(context);
    await redis.command(..."ACL SETUSER game on >pw +@all resetchannels ~synchronisable:value:*".split(" "));
    const store = open(as("game:pw", redis));
    const refused = failure("store-unavailable", /refused: NOPERM/);
    await expect(store.subscribe("c", () => {})).rejects.toEqual(refused);
    await expect(store.list("t")).rejects.toEqual(refused);
    await store.set("k", "v", LONG);
  });

  test("a full Redis is named, and is used again once it has room", async (context) => {
    const redis = await startRedis(context);
    const store = open(redis.url);
    await redis.command("CONFIG", "SET", "maxmemory", "1");
    const refused = failure("store-unavailable", /refused: .*OOM/);
    await expect(store.set("k", "v", LONG)).rejects.toEqual(refused);
    await expect(store.register("t", "k", "v", LONG)).rejects.toEqual(refused);
    await redis.command("CONFIG", "SET", "maxmemory", "0");
    await store.set("k", "v", LONG);
  });

  test("a whole cluster runs with exactly the ACL of the docs", async (context) => {
    const redis = await startRedis(context);
    const acl = /^ACL SETUSER [^`]+/m.exec(read("docs/deployment.md"))[0];
    await redis.command(...acl.trim().split(/\s+/));
    const [a, b] = [open(`${as("game:password", redis)}/1`), open(`${as("game:password", redis)}/1`)];
    const rooms = new Rooms({ store: a, authenticate: admitTickets({ frontEnd: "game", store: a }), identify: String });
    rooms.define("table", {}, () => new World());
    const game = await member({ name: "game", serve: rooms });
    const login = await member({ store: b, frontEnd: "game", authenticate: String }, startLogin);
    const { url, ticket } = await requestTicket(login.url, "ada");
    closing(await connect(url, { auth: ticket, room: { type: "table" } }));
    game.agents.handle("ping", () => "pong");
    expect(await login.agents.request({ player: "ada" }, "ping")).toBe("pong");
    expect(await readStatus(b)).toHaveLength(2);
    await game.stop();
    const { lines, cursor } = await readLog(b);
    expect(lines).not.toEqual([]);
    await readLog(b, { after: cursor });
    // Each command of the ACL is needed, and Redis has denied none.
    const granted = acl.match(/(?<=\+)\w+/g);
    const used = async () => {
      const stats = await redis.command("INFO", "commandstats");
      return granted.filter((command) => stats.includes(`cmdstat_${command}:`));
    };
    await eventually(used).toEqual(granted);
    expect([await redis.command("ACL", "LOG"), game.errors, login.errors]).toEqual([[], [], []]);
  });
});

test("rediss:// sends the server's name, and verifies its certificate", async (context) => {
  const redis = await startRedis(context);
  const tls = certificate();
  const names = new Set();
  const SNICallback = (name, done) => names.add(name) && done(null);
  const { port } = await proxyTo(redis, { tls: { ...tls, SNICallback } });
  const authority = join(await temporaryFolder(), "ca.pem");
  await writeFile(authority, tls.cert);
  const status = (host, env) =>
    runFile("src/cluster/ops/command.ts", ["status", "--redis", `rediss://${host}:${port}`], env).ended;
  expect(await status("127.0.0.1", { NODE_EXTRA_CA_CERTS: authority })).toMatchObject({ code: 0, errors: "" });
  expect([...names]).toEqual([]);
  expect(await status("localhost", { NODE_EXTRA_CA_CERTS: authority })).toMatchObject({ code: 0, errors: "" });
  expect([...names]).toEqual(["localhost"]);
  expect(await status("localhost", {})).toMatchObject({ code: 1, errors: expect.stringContaining("self-signed") });
});

test("a Redis that repeats an unknown command's arguments puts no secret in the error", async (context) => {
  const redis = await startRedis(context, "--rename-command", "HELLO", "");
  const error = await open(as(":hunter2", redis))
    .get("k")
    .catch((error) => error);
  expect(error).toEqual(failure("store-unavailable", "unknown command 'HELLO'"));
  expect(inspect(error, { depth: 9 })).not.toContain("hunter2");
});

test.for(["redis://:100%@127.0.0.1:1", "redis://127.0.0.1:1/first", "redis://"])("%s is refused at once", (url) => {
  expect(() => redisStore(url)).toThrow(failure("bad-option"));
});

test("an outage is reported again when its cause changes", async (context) => {
  const redis = await startRedis(context);
  const service = await member({ name: "a", store: open(redis.url), leaseMs: 400 });
  const reported = () => service.errors.map(({ message }) => message).join("\n");
  await redis.stop();
  await eventually(reported).toContain("cannot be reached");
  await redis.restart("--requirepass", "new");
  await eventually(reported).toContain("NOAUTH");
});

test("a process that has stalled keeps its connections", async (context) => {
  const redis = await startRedis(context);
  const proxy = await proxyTo(redis);
  const store = open(proxy.url);
  await store.get("k");
  const pings = async () => Number(/cmdstat_ping:calls=(\d+)/.exec(await redis.command("INFO", "commandstats"))?.[1]);
  const pending = store.get("k").catch(() => {});
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 3500);
  await pending;
  await eventually(pings).toBeGreaterThanOrEqual(4);
  expect(proxy.count().all).toBe(2);
});
