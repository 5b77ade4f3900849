import { memoryStore, redisStore } from "synchronisable/cluster";
import { describe, expect, onTestFinished, test } from "vitest";
import { failure } from "../../support/game.js";
import { collect } from "../../support/garbage.js";
import { STORES, startRedis, useStores } from "../../support/redis.js";

const LONG = 60_000;
const eventually = (read) => expect.poll(read, { interval: 10, timeout: 10_000 });

describe.each(STORES)("the %s store", (kind) => {
  const cluster = useStores(kind);
  const two = (context) => cluster(context).then((open) => [open(), open()]);

  test("a value is shared until it expires", async (context) => {
    const [a, b] = await two(context);
    await a.set("kept", "", LONG);
    await a.set("brief", "x", 20.5);
    await eventually(() => b.get("brief")).toBeUndefined();
    expect(await b.get("kept")).toBe("");
  });

  test("of many that take a value, one has it", async (context) => {
    const [a, b] = await two(context);
    await a.set("ticket", "é\r\n😀", LONG);
    const taken = await Promise.all([a, b, a, b].map((store) => store.take("ticket")));
    expect(taken.filter((value) => value !== undefined)).toEqual(["é\r\n😀"]);
  });

  test("a table lists the rows that have been neither removed nor left to expire", async (context) => {
    const [a, b] = await two(context);
    expect(await b.list("t")).toEqual(new Map());
    await a.register("t", "__proto__", "old", LONG);
    await a.register("t", "__proto__", "1 : 2", LONG);
    await a.register("t", "removed", "x", LONG);
    await a.register("t:a", "b", "another table's", LONG);
    await a.register("t", "a:b", "brief", 20);
    await b.unregister("t", "removed");
    await eventually(() => b.list("t")).toEqual(new Map([["__proto__", "1 : 2"]]));
    expect([...(await b.list("t:a")).values()]).toEqual(["another table's"]);
  });

  test("subscribers hear a channel in order, each until it stops", async (context) => {
    const [a, b] = await two(context);
    const heard = [];
    const listener = (text) => heard.push(text);
    expect(await a.publish("c", "unheard")).toBe(0);
    const stops = await Promise.all([b.subscribe("c", listener), b.subscribe("c", listener)]);
    await Promise.all([a.publish("c", "1"), a.publish("c*", "elsewhere"), a.publish("c", "2")]);
    await eventually(() => heard).toEqual(["1", "1", "2", "2"]);
    stops[0]();
    stops[0]();
    expect(await a.publish("c", "3")).toBe(1);
    await eventually(() => heard.slice(4)).toEqual(["3"]);
    stops[1]();
    await eventually(() => a.publish("c", "4")).toBe(0);
    expect(heard).toHaveLength(5);
  });

  test("a stream is read from its end or after a line, and is capped", async (context) => {
    const [a, b] = await two(context);
    const texts = async (after, count) => (await b.read("s", after, count)).map(({ text }) => text);
    expect(await texts(undefined, 5)).toEqual([]);
    await a.append("s", ["a", "b", "c", "d"], 10);
    expect(await texts(undefined, 2)).toEqual(["c", "d"]);
    expect(await texts(undefined, 0)).toEqual([]);
    const [first] = await b.read("s", undefined, 10);
    expect(await texts(first.id, 2)).toEqual(["b", "c"]);
    await a.append("s", Array(500).fill("x"), 10);
    expect((await texts(undefined, 1000)).length).toBeLessThanOrEqual(110);
  });
});

describe("when Redis fails", () => {
  async function setUp(context, options?) {
    const redis = await startRedis(context);
    const store = redisStore(redis.url, options);
    onTestFinished(() => store.close());
    return { redis, store };
  }

  test("commands fail and do not run late, and only live subscriptions come back", async (context) => {
    const { redis, store } = await setUp(context);
    const heard = [];
    await store.subscribe("kept", (text) => heard.push(text));
    const stop = await store.subscribe("dropped", (text) => heard.push(text));
    const { generation } = store;
    await redis.stop();
    await expect(store.set("k", "late", LONG)).rejects.toEqual(failure("store-unavailable", "127.0.0.1"));
    await expect(store.subscribe("failed", (text) => heard.push(text))).rejects.toEqual(failure("store-unavailable"));
    stop();
    await redis.restart();
    await eventually(() => store.publish("kept", "back")).toBe(1);
    await eventually(() => store.publish("dropped", "no")).toBe(0);
    expect(await store.publish("failed", "no")).toBe(0);
    expect(await store.get("k")).toBeUndefined();
    await eventually(() => heard).toEqual(["back"]);
    expect(store.generation).not.toBe(generation);
  });

  test("a server that does not answer times out", async (context) => {
    const { redis, store } = await setUp(context, { timeoutMs: 200 });
    await eventually(() => store.set("k", "v", LONG)).toBeUndefined();
    redis.freeze(true);
    await expect(store.get("k")).rejects.toEqual(failure("store-unavailable", "no answer in 200 ms"));
    redis.freeze(false);
    await eventually(() => store.get("k")).toBe("v");
  });

  test("a store that started without it connects later, and its errors hold no password", async (context) => {
    const { redis, store } = await setUp(context);
    await redis.stop();
    const secret = redisStore(redis.url.replace("//", "//user:hunter2@"));
    const error = await secret.get("k").catch((error) => error);
    await secret.close();
    expect(error).toEqual(failure("store-unavailable", "ECONNREFUSED"));
    expect(error.message).not.toContain("hunter2");
    await expect(store.get("k")).rejects.toEqual(failure("store-unavailable"));
    await redis.restart();
    await eventually(() => store.publish("c", "")).toBe(0);
    await store.close();
    await expect(store.get("k")).rejects.toEqual(failure("store-unavailable", "closed"));
  });
});

test("the memory store keeps nothing of a table whose rows are gone", async () => {
  const store = memoryStore();
  collect();
  const before = process.memoryUsage().heapUsed;
  // Rooms has a table for each player who makes a room.
  for (let player = 0; player < 50_000; player++) {
    await store.register(`claims:${player}`, "room", "", LONG);
    await store.unregister(`claims:${player}`, "room");
  }
  collect();
  expect(process.memoryUsage().heapUsed - before).toBeLessThan(3_000_000);
  await store.close();
});
