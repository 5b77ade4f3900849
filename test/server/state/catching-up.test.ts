import { group, Synchronisable, sync, t, toClient } from "synchronisable";
import { describe, expect, test, vi } from "vitest";
import { range } from "../../support/box.js";
import { framesTo, play, sizeOf } from "../../support/game.js";
import { goOffline, statuses } from "../../support/lobby.js";

const scores = t.map(t.int(), t.int());
const filled = () => new Map(range(5000, (i) => [i, i]));

class Open extends Synchronisable {
  @sync(toClient, scores) scores = new Map();
}
class Owned extends Synchronisable {
  @sync(toClient, scores, { audience: "owner" }) scores = new Map();
}
class Guarded extends Synchronisable {
  @sync(toClient, scores, { audience: (peer) => !peer.data.blind }) scores = new Map();
}

describe.each([Open, Owned, Guarded])("a large map of class %o that is edited at every tick", (Class) => {
  async function ledger(limits = {}) {
    const game = play({ classes: { Open, Owned, Guarded }, limits: { unackedMs: 200, ...limits } });
    const { world } = game;
    const alice = await game.join();
    const object = world.spawn(Object.assign(new Class(), { scores: filled() }), { owner: "everyone" });
    const stop = world.on("tick", () => object.scores.set(world.tickNumber, -world.tickNumber));
    await game.tick(10);
    const finish = async (frames) => {
      stop();
      await game.settle();
      return sizeOf(frames);
    };
    return { ...game, alice, object, finish };
  }

  test("reaches a peer that has lagged as a difference", async () => {
    const { alice, tick, finish } = await ledger();
    const frames = framesTo(alice);
    alice.network.stall();
    await tick(72);
    alice.network.unstall();
    await tick(10);
    expect(alice.peer.stats.skippedFrames).toBeGreaterThan(50);
    expect(await finish(frames)).toBeLessThan(1200);
  });

  test("reaches a peer under a budget as differences", async () => {
    const { alice, tick, finish } = await ledger();
    alice.peer.bytesPerSecond = 150;
    const frames = framesTo(alice);
    await tick(150);
    expect(frames.length).toBeGreaterThan(10);
    expect(await finish(frames)).toBeLessThan(3000);
  });

  test("is not sent whole with a teleport", async () => {
    const { world, alice, object, tick, finish } = await ledger();
    const frames = framesTo(alice);
    world.teleport(object);
    await tick(3);
    expect(await finish(frames)).toBeLessThan(100);
  });

  test("goes whole once historyBytes is used up, and nothing is kept when nobody is behind", async () => {
    const { world, alice, tick, finish } = await ledger({ historyBytes: 50_000 });
    const frames = framesTo(alice);
    alice.network.stall();
    await tick(30);
    alice.network.unstall();
    expect(await finish(frames)).toBeGreaterThan(10_000);
    expect(world.engine.capturer.log.history.isEmpty).toBe(true);
  });
});

test("the bytes that catch a peer up do not depend on the values that it missed", async () => {
  const bytesAfter = async (secret) => {
    const { world, join, tick, settle } = play({ classes: { Guarded } });
    const object = world.spawn(Object.assign(new Guarded(), { scores: filled() }));
    const alice = await join();
    goOffline(alice);
    await tick(3);
    for (const [blind, value] of [
      [true, secret],
      [true, 1],
      [false, 2],
    ]) {
      alice.peer.data.blind = blind;
      object.scores.set(7, value);
      await tick();
    }
    const frames = framesTo(alice);
    alice.network.offline = false;
    await settle();
    expect(sizeOf(frames)).toBeLessThan(40);
    return frames;
  };
  expect(await bytesAfter(123_456)).toEqual(await bytesAfter(5));
});

class Tree extends Synchronisable {
  @sync(toClient, t.string()) name = "";
  @sync(toClient, t.int(), { audience: "owner" }) gold = 0;
}

function forest(count, options = {}) {
  const game = play({ classes: { Tree }, ...options });
  const trees = range(count, (i) => game.world.spawn(Object.assign(new Tree(), { name: `An old oak, number ${i}` })));
  const { records } = game.world.engine.capturer.tables[0];
  return { ...game, trees, arrivals: vi.spyOn(records, "writeArrival").mock.calls };
}

test("a crowd's first states are written once for each send, a few peers at a time", async () => {
  const { dial, tick, settle, arrivals } = forest(640, { limits: { catchUpObjects: 100 } });
  const players = range(30, () => dial());
  const inside = [];
  for (let i = 0; i < 12; i++) {
    await tick();
    inside.push(players.filter(({ client }) => client.status === "connected").length);
  }
  expect([...new Set(inside)].filter(Boolean)).toEqual([6, 12, 18, 24, 30]);
  expect(arrivals.length).toBe(5 * 640);
  await settle();
});

test("peers that join while objects are spawned at every tick come to share one encoding", async () => {
  const { world, join, tick, arrivals } = forest(0);
  world.on("tick", () => world.spawn(new Tree()));
  for (let i = 0; i < 5; i++) await join();
  await tick(3);
  arrivals.length = 0;
  await tick(10);
  expect(arrivals.length).toBe(10);
});

test("a resting object's arrival is right for each later join, also after it has changed", async () => {
  const { world, join, settle, trees } = forest(3);
  for (const change of [
    () => {},
    () => {},
    () => Object.assign(trees[0], { name: "Ash" }),
    () => world.setOwner(trees[1], "everyone"),
    () => world.despawn(trees[2]),
    () => world.spawn(new Tree()),
  ]) {
    await settle(change());
    await join();
  }
  await settle();
});

test("objects that have been hidden and shown again cost no more for each peer than before", async () => {
  const { world, join, tick, settle, trees, arrivals } = forest(50);
  const players = [await join(), await join(), await join()];
  const copy = players[0].see(trees[0]);
  for (const tree of trees) world.setAudience(tree, (peer) => peer.id === 1);
  await settle();
  arrivals.length = 0;
  for (const tree of trees) world.setAudience(tree, "everyone");
  await settle();
  const asked = vi.spyOn(world.engine.visibility, "sees");
  await tick(5);
  expect([arrivals.length, asked.mock.calls.length]).toEqual([50, 0]);
  expect(players[0].see(trees[0])).toBe(copy);
});

test.each(["everyone", "owner"])(
  "despawning objects for %s with a private field asks only about their owners",
  async (audience) => {
    const { world, join, settle } = forest(0);
    const players = [];
    for (let i = 0; i < 10; i++) players.push(await join());
    const trees = range(100, (i) => world.spawn(new Tree(), { owner: players[i % 10].peer, audience }));
    await settle();
    const copy = players[3].see(trees[3]);
    const spies = ["sees", "sawLast", "seesField"].map((name) => vi.spyOn(world.engine.visibility, name));
    for (const tree of trees) world.despawn(Object.assign(tree, { gold: 5 }));
    await settle();
    expect(spies.reduce((sum, spy) => sum + spy.mock.calls.length, 0)).toBeLessThan(600);
    expect(copy.gold).toBe(5);
  },
);

test("the work of a join under a budget grows in proportion to the world", async () => {
  const rankings = async (count) => {
    const { world, join } = forest(count, { limits: { bytesPerSecond: 60_000 } });
    const { priorities } = world.engine;
    const asked = priorities.canWait;
    const ranked = priorities.rank;
    let work = 0;
    priorities.canWait = (...values) => ++work && asked.apply(priorities, values);
    priorities.rank = (...values) => ++work && ranked.apply(priorities, values);
    expect((await join()).client.all(Tree).size).toBe(count);
    return work;
  };
  expect((await rankings(20_000)) / (await rankings(5000))).toBeLessThan(5);
});

test("a first state of 100 KB arrives at 3 KB a second, and progress shows it", async () => {
  const { join, world } = forest(4000);
  const progress = [];
  const alice = await join({ bandwidth: 3000, onProgress: (part) => progress.push(part) });
  expect([alice.client.progress, progress.at(-1), alice.peer.session.resumes]).toEqual([1, 1, 0]);
  expect(progress.length).toBeGreaterThan(6);
  expect(progress).toEqual(progress.toSorted((a, b) => a - b));
  expect(world.time).toBeLessThan(45);
});

test("a first state goes on where it stopped, on a link that keeps being cut", async () => {
  const { join, dial, tick } = forest(4000);
  const whole = (await join()).peer.stats.bytesSent;
  const { client, network } = dial({ bandwidth: 10_000 });
  for (let cuts = 0; cuts < 8 && client.status === "connecting"; cuts++) {
    await tick(120);
    network.cut();
  }
  expect(client.all(Tree).size).toBe(4000);
  expect(client.stats.bytesReceived).toBeLessThan(1.05 * whole);
});

test("under a budget, progress counts the objects", async () => {
  const { join } = forest(300, { limits: { bytesPerSecond: 3000 } });
  const progress = [];
  await join({ onProgress: (part) => progress.push(part) });
  expect(progress[progress.length >> 1]).toBeCloseTo(0.5, 1);
});

test("past backlogBytes, the newest of the absent peers start afresh, and the others still resume", async () => {
  const { join, tick, settle } = forest(1000, { limits: { backlogBytes: 60_000 } });
  const players = [];
  for (let i = 0; i < 4; i++) players.push(await join());
  const seen = players.map(statuses);
  for (const player of players) {
    goOffline(player);
    await tick(3);
  }
  for (const { network } of players) network.offline = false;
  await settle();
  expect(seen.map((log) => log.at(-1))).toEqual([
    "connected",
    "connected",
    "connected queue-full",
    "connected queue-full",
  ]);
  expect(players.map(({ client }) => client.peerID)).toEqual([1, 2, 3, 4]);
});

test("backlogBytes counts the objects that a peer has through a group", async () => {
  const { world, join, tick, settle, trees } = forest(1000, { limits: { backlogBytes: 20_000 } });
  for (const tree of trees) world.setAudience(tree, group("rangers"));
  const alice = await join();
  alice.peer.groups.add("rangers");
  await settle();
  const seen = statuses(alice);
  await tick(3, goOffline(alice));
  alice.network.offline = false;
  await settle();
  expect(seen.at(-1)).toBe("connected queue-full");
});

test("a link that is too narrow for the game settles a few seconds behind it, with no stall", async () => {
  const { world, join, tick, trees } = forest(100);
  const alice = await join({ bandwidth: 5000 });
  world.on("tick", () => {
    for (const tree of trees) tree.name = String(world.tickNumber);
  });
  await tick(900);
  let worst = 0;
  for (let i = 0; i < 900; i++) {
    await tick();
    worst = Math.max(worst, world.tickNumber - Number(alice.see(trees[0]).name));
    expect(alice.client.stalled).toBe(false);
  }
  expect(worst / 30).toBeLessThan(2.5);
});
