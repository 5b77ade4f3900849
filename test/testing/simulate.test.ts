import { bidirectional, Synchronisable, sync, t, toClient } from "synchronisable";
import { VirtualClock } from "synchronisable/testing";
import { describe, expect, test } from "vitest";
import { failure, play } from "../support/game.js";

class Crate extends Synchronisable {
  @sync(toClient) count = 0;
  @sync(toClient, t.bytes()) load = new Uint8Array();
  @sync(toClient) parts = new Map([["lid", { nails: [1, 2] }]]);
  @sync(toClient, t.fixed(1)) x = 0;
  @sync(toClient, { audience: "owner" }) secret = 0;
  @sync(bidirectional, t.int()) label = 0;
}

async function start(options = {}) {
  const game = play({ classes: { Crate }, tickRate: 100, sendRate: 100, ...options });
  const player = await game.join();
  const crate = game.world.spawn(new Crate(), { owner: player.peer });
  await game.settle();
  return { ...game, ...player, crate, copy: player.see(crate) };
}

/** Changes `count` at each of 20 ticks. Returns how long each change took to arrive. */
async function latencies(options) {
  const { clock, client, crate, copy, tick, settle } = await start(options);
  const [sent, taken] = [[], []];
  client.watch(copy, "count", (count) => taken.push([count, clock.now() - sent[count]]));
  while (crate.count < 20) {
    sent[++crate.count] = clock.now();
    await tick();
  }
  await settle();
  expect(taken.map(([count]) => count)).toEqual(Object.keys(sent).map(Number));
  return taken.map(([, ms]) => Math.round(ms * 1000) / 1000);
}

describe("the virtual clock", () => {
  test("runs each timer at its time, ties in order, and cancelled ones never", () => {
    const clock = new VirtualClock(100);
    const log = [];
    const note = (name) => () => log.push(`${name} ${clock.now()}`);
    clock.after(20, note("first"));
    clock.after(20, note("second"));
    clock.after(31, note("beyond"));
    clock.after(5, () => clock.after(5, note("nested")));
    clock.after(1, note("cancelled"))();
    expect(clock.timers).toBe(4);
    clock.advance(30);
    expect([log, clock.now(), clock.timers]).toEqual([["nested 110", "first 120", "second 120"], 130, 1]);
  });

  test("runs skipped timers late, without going back", () => {
    const clock = new VirtualClock();
    const times = [];
    clock.after(10, () => times.push(clock.now()));
    clock.skip(50);
    expect(times).toEqual([]);
    clock.advance(0);
    expect(times).toEqual([50]);
  });
});

describe("the network", () => {
  test("delays every packet by `delay`", async () => {
    expect(await latencies({ delay: 35 })).toEqual(Array(20).fill(35));
  });

  test("adds jitter within its bound and in order, decided by the seed alone", async () => {
    const [first, again, other] = await Promise.all(
      [1, 1, 2].map((seed) => latencies({ delay: 20, jitter: 30, seed })),
    );
    expect(again).toEqual(first);
    expect(other).not.toEqual(first);
    expect(first.filter((ms) => ms < 20 || ms > 50)).toEqual([]);
  });

  test("carries no more than `bandwidth`", async () => {
    const { crate, copy, tick } = await start({ bandwidth: 10_000 });
    crate.load = Uint8Array.from({ length: 5000 }, (_, i) => 1 + (i % 251));
    await tick(49);
    expect(copy.load.length).toBe(0);
    await tick(3);
    expect(copy.load.length).toBe(5000);
  });

  test("has conditions of its own for each player, which can change", async () => {
    const { join, crate, copy, tick } = await start({ delay: 5 });
    const far = await join({ delay: 200 });
    crate.count = 1;
    await tick(2);
    expect([copy.count, far.see(crate).count]).toEqual([1, 0]);
    await tick(20);
    far.network.delay = 0;
    crate.count = 2;
    await tick(20);
    expect(far.see(crate).count).toBe(2);
  });

  test.each([
    ["down", [0, 2]],
    ["up", [1, 0]],
    [undefined, [0, 0]],
  ])("holds back a stalled way (%s) and then loses nothing", async (way, during) => {
    const { network, crate, copy, tick, settle } = await start();
    network.stall(way);
    crate.count = 1;
    copy.label = 2;
    await tick(20);
    expect([copy.count, crate.label]).toEqual(during);
    network.unstall();
    await settle();
    expect([copy.count, crate.label]).toEqual([1, 2]);
  });

  test.each([{ delay: -1 }, { jitter: Number.NaN }, { bandwidth: 0 }, { delay: "80" }])("refuses %o", async (bad) => {
    await expect(start(bad)).rejects.toThrow(failure("bad-option", Object.keys(bad)[0]));
  });
});

describe("the convergence check", () => {
  test("names the first object and field that differ, with both values", async () => {
    const { world, settle, check } = await start();
    const [second, third] = [world.spawn(new Crate()), world.spawn(new Crate())];
    await settle();
    Object.assign(second, { count: 7, x: 8 });
    third.count = 9;
    expect(check).toThrow(failure("diverged", "Peer 1: Crate 2, count: server has 7, client has 0"));
  });

  test.each([
    ['parts.get("lid").nails[1]: server has 2, client has 5', ({ copy }) => copy.parts.get("lid").nails.fill(5, 1)],
    ["parts: server has a map of 1, client has a map of 0", ({ copy }) => copy.parts.clear()],
    ["Crate 2 is missing on the client", ({ world }) => world.spawn(new Crate())],
    ["Crate 1 should be gone from the client", ({ world, crate }) => world.despawn(crate)],
    ["ownerID: server has null, client has 1", ({ world, crate }) => world.setOwner(crate, null)],
  ])("reports %s", async (text, spoil) => {
    const game = await start();
    spoil(game);
    expect(game.check).toThrow(failure("diverged", text));
  });

  test("allows for rounding and audiences, and notices a secret in the wrong hands", async () => {
    const { join, crate, settle, check } = await start();
    const other = await join();
    Object.assign(crate, { x: 1.4, secret: 3 });
    await settle();
    other.see(crate).secret = 3;
    expect(check).toThrow(failure("diverged", "Peer 2: Crate 1, secret: server has 0, client has 3"));
  });

  test("leaves out a stalled player", async () => {
    const { network, crate, settle, check } = await start();
    network.stall();
    crate.count++;
    await settle();
    network.unstall();
    expect(check).toThrow(failure("diverged", "count"));
  });
});

test("settle pauses a game that never rests, and lets it go on afterwards", async () => {
  const { world, crate, copy, settle, tick } = await start({ delay: 50 });
  world.on("tick", () => crate.count++);
  await settle();
  expect([crate.count, copy.count]).toEqual([300, 300]);
  await tick();
  expect(crate.count).toBe(301);
});

test.each([
  ["an object", { audience: () => false }, "should be gone"],
  ["a field", {}, "code: server has 0, client has 41"],
])("the check notices %s that a fault in the server shows to the wrong peer", async (_, options, text) => {
  class Safe extends Synchronisable {
    @sync(toClient, { audience: () => false }) code = 0;
  }
  const { world, join, settle } = play({ classes: { Safe } });
  await join();
  world.engine.visibility.rules.admits = () => true;
  world.spawn(Object.assign(new Safe(), { code: 41 }), options);
  await expect(settle()).rejects.toThrow(text);
});
