import { SyncError, World } from "synchronisable";
import { memoryStore, readLog, readStatus, startLogin, startService } from "synchronisable/cluster";
import { memoryStorage, persist } from "synchronisable/storage";
import { VirtualClock } from "synchronisable/testing";
import { expect, test } from "vitest";
import { savedGame } from "../../support/saved-game.js";
import { member } from "../../support/services.js";

function virtual() {
  const clock = new VirtualClock();
  const store = memoryStore({ clock });
  const pass = async (ms, step = 50) => {
    for (let passed = 0; passed < ms; passed += step) {
      clock.advance(step);
      await new Promise(setImmediate);
    }
  };
  return { clock, store, pass, start: (options = {}) => member({ name: "a", clock, store, ...options }) };
}

test("updates never overlap, outlive an exception, and leave no timer behind", async () => {
  const { clock, pass, start } = virtual();
  const steps = [];
  const service = await start({
    update(dt) {
      if (steps.push(dt) === 1) throw new Error("once");
      if (steps.length === 2) return new Promise((resolve) => clock.after(250, resolve));
    },
  });
  await pass(600);
  await service.stop();
  expect(steps).toEqual([0.1, 0.1, 0.3, 0.1]);
  expect(service.errors.map(({ message }) => message)).toEqual(["update threw: once"]);
  expect(clock.timers).toBe(0);
});

test("a start that fails leaves nothing behind, and releases only what init made", async () => {
  const { clock, store, start } = virtual();
  const released = [];
  const listeners = process.listenerCount("SIGTERM");
  const failing = (label, options) => start({ manageProcess: true, release: () => released.push(label), ...options });
  await expect(failing("init", { init: () => Promise.reject(new Error("no map")) })).rejects.toThrow("no map");
  const first = await start({ serve: new World({ clock }) });
  for (const options of [{ serve: new World({ clock }), port: first.port }, { metrics: { port: first.port } }]) {
    await expect(failing("port", options)).rejects.toMatchObject({ code: "listen-failed" });
  }
  await first.stop();
  expect(released).toEqual(["port", "port"]);
  expect([clock.timers, await readStatus(store), process.listenerCount("SIGTERM")]).toEqual([0, [], listeners]);
});

test.for([
  {},
  { name: "*" },
  { name: 'a"\n' },
  { name: "a", pubilc: true },
  { name: "a", public: "false" },
  { name: "a", port: 1 },
  { name: "a", serve: {} },
  { name: "a", logLevel: "loud" },
  { name: "a", updateMs: 0 },
  { name: "a", metrics: {} },
])("startService refuses %j", async (options) => {
  await expect(startService(options)).rejects.toMatchObject({ code: "bad-option" });
});

test("a login service needs a check of credentials", async () => {
  await expect(startLogin({ frontEnd: "game" })).rejects.toMatchObject({ code: "bad-option" });
});

test("a clock that runs fast is held to the keeper's, and never runs backwards", async () => {
  const { clock, pass, start } = virtual();
  const fast = await start({ clock: { now: () => clock.now() * 1.01, after: (ms, run) => clock.after(ms, run) } });
  const keeper = await start({ name: "time", keepsTime: true });
  const began = keeper.now();
  for (let last = 0; clock.now() < 60_000; await pass(500, 500)) {
    expect(fast.now()).toBeGreaterThan(last);
    last = fast.now();
  }
  expect(keeper.now() - began).toBeCloseTo(60_000);
  expect(Math.abs(fast.now() - keeper.now())).toBeLessThan(50);
});

test("while the store is away the log keeps a bounded number of lines, and then says how many it dropped", async () => {
  const { store, pass, start } = virtual();
  let away = false;
  const append = (...values) =>
    away ? Promise.reject(new SyncError("store-unavailable", "")) : store.append(...values);
  const { log } = await start({ store: { ...store, append } });
  await pass(200);
  const { cursor } = await readLog(store);
  away = true;
  for (let i = 0; i < 3000; i++) {
    log.info("line %d", i);
    if (i % 500 === 0) await pass(2000, 500);
  }
  away = false;
  await pass(2000, 500);
  const { lines } = await readLog(store, { after: cursor, count: 5000 });
  const kept = Array.from({ length: 1000 }, (_, i) => `line ${i}`);
  expect(lines.map(({ msg }) => msg)).toEqual([...kept, "2000 log lines were dropped"]);
});

test("no value and no logger makes a log call throw", async () => {
  const { store, pass, start } = virtual();
  const given = [];
  const { log } = await start({ logger: { warn: (...values) => given.push(values) && null.broken } });
  const shared = { n: 1n };
  const loop = { twice: [shared, shared] };
  loop.self = loop;
  log.warn({ loop }, "cycle");
  log.warn({ huge: Array(100_000).fill({}) }, "x".repeat(100_000));
  log.warn({ bad: { toJSON: () => null.broken } }, "toJSON");
  log.warn(new RangeError("alone"));
  log.write("not JSON\nnull");
  await pass(200);
  expect((await readLog(store)).lines.slice(1)).toMatchObject([
    { msg: "cycle", loop: { twice: [{ n: "1" }, { n: "1" }], self: "[Circular]" } },
    { msg: "x".repeat(1024), truncated: true },
    { msg: "toJSON", truncated: true },
    { msg: "alone", err: { type: "RangeError" } },
    { msg: "not JSON" },
    { msg: "null" },
  ]);
  expect(given[0]).toEqual([{ loop }, "cycle"]);
});

test("status gives the mean of recent ticks, without taking the game's own statistics", async () => {
  const { clock, store, start } = virtual();
  const world = new World({ clock });
  const service = await start({ serve: world });
  world.stop();
  for (const ms of [8, 2]) {
    const stop = world.on("tick", () => clock.skip(ms));
    world.tick();
    stop();
    clock.advance(1500);
    expect(await readStatus(store)).toMatchObject([{ id: service.id, tickMs: ms }]);
  }
  expect(world.takeStats().ticks).toBe(2);
});

test("the peers of a world that is loaded in init are counted, and agents find them", async () => {
  const [storage, login] = [memoryStorage(), { authenticate: (name) => name, identify: (name) => name }];
  const game = await savedGame(storage, login);
  await game.join({ auth: "ada" });
  await game.save.close();
  const { clock, store, start } = virtual();
  const world = new World({ clock, ...login });
  const service = await start({ serve: world, init: () => persist(world, { storage }) });
  service.agents.handle("who", (_, { peer }) => peer.identity);
  expect(await readStatus(store)).toMatchObject([{ peers: 1 }]);
  expect(await service.agents.request({ player: "ada" }, "who")).toBe("ada");
});
