import { bidirectional, grid, message, rpc, Synchronisable, sync, t, toClient } from "synchronisable";
import { expect, test } from "vitest";
import { failure, framesTo, play, sizeOf } from "../../support/game.js";

class Ship extends Synchronisable {
  @sync(toClient, t.int()) x = 0;
  @sync(toClient, t.int()) y = 0;
  @sync(toClient) noise = 0.5;
  @sync(toClient, t.string()) text = "";
  @sync(
    toClient,
    t.ref(() => Ship),
  )
  target = null;
  heard = [];
  @rpc(toClient) hail() {
    this.heard.push(this.noise);
  }
}
class Spy extends Ship {
  @sync(toClient, { audience: (peer) => !peer.data.banned }) secret = 0;
  @sync(toClient, t.string(), { audience: () => true }) dossier = "";
}
class Lever extends Ship {
  @sync(bidirectional, t.int()) setting = 0;
}
const classes = { Ship, Spy, Lever };
const messages = { hello: message(t.int()) };

/** `count` ships that each change by several bytes in every tick, until `stop`. */
function busy(count, bytesPerSecond, options = {}, Class = Ship) {
  const game = play({ classes, messages, limits: { bytesPerSecond }, ...options });
  const { world } = game;
  const ships = Array.from({ length: count }, () => world.spawn(new Class()));
  const field = Class === Spy ? "secret" : "noise";
  const stop = world.on("tick", () => {
    for (const ship of ships) ship[field] = Math.sin(world.tickNumber + ship.objectID / 1000);
  });
  /** How often each ship is updated on a client in the next ticks, and the bytes a second that this takes. */
  async function measure(player, ticks) {
    const frames = framesTo(player);
    const updates = ships.map(() => 0);
    for (const [i, ship] of ships.entries()) player.client.watch(player.see(ship), field, () => updates[i]++);
    await game.tick(ticks);
    return { updates: [...updates], rate: (sizeOf(frames) * 30) / ticks };
  }
  return { ...game, ships, stop, measure };
}

test.each([
  ["open fields", {}, Ship],
  ["fields with an audience", {}, Spy],
  ["a low send rate", { sendRate: 5 }, Ship],
  ["a slow link", { delay: 150 }, Ship],
])("a budget is used, kept and shared fairly, and all catches up exactly: %s", async (_, options, Class) => {
  const { join, measure, stop, settle, tick, ships } = busy(100, 3000, options, Class);
  const alice = await join();
  await tick(60);
  const { updates, rate } = await measure(alice, 300);
  expect(rate).toBeGreaterThan(2700);
  expect(rate).toBeLessThan(3100);
  expect(Math.min(...updates)).toBeGreaterThanOrEqual(Math.max(...updates) / 2);
  stop();
  await settle();
  expect(ships.map((ship) => alice.see(ship).noise)).toEqual(ships.map(({ noise }) => noise));
});

test("objects are sent in proportion to their priority", async () => {
  const { world, ships, join, measure } = busy(100, 2000);
  ships.push(world.spawn(new Ship(), { priority: 4 }));
  world.setPriority(ships[0], 0.25);
  const { updates } = await measure(await join(), 600);
  expect(updates[100] / updates[50]).toBeCloseTo(4, 0);
  expect(updates[0] / updates[50]).toBeCloseTo(0.25, 1);
  for (const priority of [0, -1, NaN, "2"])
    expect(() => world.setPriority(ships[0], priority)).toThrow(failure("bad-option"));
});

test("the middle of a view is sent about five times as often as its edge", async () => {
  const { world, ships, join, measure } = busy(101, 2000, { interest: grid({ x: "x", y: "y", cell: 64 }) });
  for (const [x, ship] of ships.entries()) ship.x = x;
  world.on("join", (peer) => Object.assign(peer, { view: { x: 0, y: 0, radius: 100 } }));
  const { updates } = await measure(await join(), 600);
  expect(updates[0] / updates[100]).toBeGreaterThan(4);
  expect(updates[0] / updates[100]).toBeLessThan(6);
});

test("own objects go in every frame, and others still move when those alone exceed the budget", async () => {
  const { world, ships, join, measure } = busy(30, 1000);
  const alice = await join();
  for (const ship of ships.slice(0, 20)) world.setOwner(ship, alice.peer);
  const { updates } = await measure(alice, 150);
  expect(updates.slice(0, 20)).toEqual(Array(20).fill(150));
  expect(Math.min(...updates.slice(20))).toBeGreaterThan(2);
  expect(Math.max(...updates.slice(20))).toBeLessThan(10);
});

test("an object larger than the budget arrives, and is paid for afterwards", async () => {
  const { ships, join, measure, tick } = busy(10, 1000);
  const alice = await join();
  ships[0].text = "x".repeat(5000);
  await tick(10);
  expect(alice.see(ships[0]).text).toHaveLength(5000);
  expect((await measure(alice, 120)).rate).toBeLessThan(200);
  await tick(60);
  expect((await measure(alice, 30)).rate).toBeGreaterThan(800);
});

test("removals, hiding, owners, overrides, calls and messages do not wait", async () => {
  const { world, ships, join, tick } = busy(20, Infinity);
  const spy = Object.assign(world.spawn(new Spy()), { secret: 7 });
  const lever = world.spawn(new Lever(), { owner: "everyone" });
  const alice = await join();
  alice.peer.bytesPerSecond = 1;
  await tick(5);
  const [doomed, hidden, given, called, idle] = ships.slice(10);
  const lastOfDoomed = alice.see(doomed);
  const greetings = [];
  alice.client.handle("hello", (number) => greetings.push(number));
  world.despawn(doomed);
  const { noise } = doomed;
  world.setAudience(hidden, "owner");
  world.setOwner(given, alice.peer);
  alice.peer.data.banned = true;
  lever.setting = 3;
  world.override(lever);
  called.hail();
  const [newcomer, ignored] = [world.spawn(new Ship()), world.spawn(new Ship())];
  newcomer.hail();
  alice.peer.send("hello", 1);
  await tick();
  expect([doomed, hidden, ignored].map(alice.see)).toEqual([undefined, undefined, undefined]);
  expect(lastOfDoomed.noise).toBe(noise);
  expect(alice.see(given)).toMatchObject({ isOwner: true, noise: given.noise });
  expect([alice.see(spy).secret, alice.see(lever).setting, greetings]).toEqual([0, 3, [1]]);
  expect([alice.see(called).heard, alice.see(newcomer).heard]).toEqual([[called.noise], [0.5]]);
  expect(alice.see(idle).noise).not.toBe(idle.noise);
});

test("a first state streams in under the budget, and ready and early messages wait for all of it", async () => {
  const { world, ships, dial, tick, stop } = busy(300, 3000);
  stop();
  for (const ship of ships) ship.target = ships[299];
  world.setPriority(ships[299], 0.001);
  world.on("join", (peer) => peer.send("hello", 1));
  const alice = dial();
  const frames = framesTo(alice);
  const [log, greetings] = [[], []];
  alice.client.ready.then(() => log.push(alice.client.all(Ship).size));
  alice.client.on("status", () => alice.client.handle("hello", (number) => greetings.push(number)));
  await tick(10);
  alice.peer.send("hello", 2);
  expect(alice.client.status).toBe("connecting");
  expect(alice.client.one(Ship).target).toBe(null);
  await tick(90);
  expect([log, greetings]).toEqual([[300], [1, 2]]);
  expect(alice.client.one(Ship).target).toBe(alice.see(ships[299]));
  expect(Math.max(...frames.map(({ length }) => length))).toBeLessThan(200);
});

test("fields with an audience count towards the size of an arrival", async () => {
  const { ships, join, world, stop } = busy(50, 3000, {}, Spy);
  stop();
  for (const ship of ships) ship.dossier = "x".repeat(200);
  const { peer } = await join();
  expect(peer.stats.bytesSent / world.time).toBeLessThan(3300);
});

test("ready does not wait for objects that are spawned faster than the budget can take them", async () => {
  const { world, ships, join } = busy(50, 1000);
  world.on("tick", () => {
    for (let i = 0; i < 5; i++) world.spawn(new Ship());
  });
  const alice = await join();
  expect(ships.filter((ship) => !alice.see(ship))).toEqual([]);
  expect(alice.client.all(Ship).size).toBeLessThan(world.all(Ship).size);
});

test("a first state may stream for longer than a login may take", async () => {
  const { world, join } = busy(300, 200);
  const alice = await join();
  expect([alice.client.all(Ship).size, alice.peer.id]).toEqual([300, 1]);
  expect(world.time).toBeGreaterThan(15);
});

test("a budget is switched on and off for one peer, and leaves the others alone", async () => {
  const { join, measure, tick, check } = busy(50, Infinity);
  const [alice, bob] = [await join(), await join()];
  for (let round = 0; round < 2; round++) {
    alice.peer.bytesPerSecond = 1000;
    expect((await measure(alice, 60)).rate).toBeLessThan(1100);
    expect((await measure(bob, 10)).updates).toEqual(Array(50).fill(10));
    alice.peer.bytesPerSecond = Infinity;
    await tick();
    check();
  }
  for (const bytesPerSecond of [0, NaN, "1"])
    expect(() => Object.assign(alice.peer, { bytesPerSecond })).toThrow(failure("bad-option"));
});
