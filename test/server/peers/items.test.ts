import { bidirectional, message, Synchronisable, sync, t, toClient } from "synchronisable";
import { expect, test } from "vitest";
import { ending } from "../../support/actors.js";
import { range } from "../../support/box.js";
import { failure, play } from "../../support/game.js";

let made = 0;
const strokes = t.array(t.array(t.struct({ x: t.int(), y: t.int() }, () => ({ x: 0, y: 0, serial: ++made }))));
const numbers = t.array(t.int());

class Drawing extends Synchronisable {
  @sync(toClient, strokes) strokes = [];
  @sync(bidirectional, t.array(numbers)) rows = [];
}

const shared = { classes: { Drawing }, messages: { draw: message(strokes), count: message(numbers) } };
/** A point is three items, and a stroke one more. */
const picture = (count, points) => range(count, () => range(points, () => ({ x: 0, y: 0 })));
const drawing = (count, points) => Object.assign(new Drawing(), { strokes: picture(count, points) });

async function studio(limits = {}) {
  const game = play({ ...shared, limits });
  game.world.allowSpawn(Drawing, { fields: ["strokes"] });
  const alice = await game.join();
  const attempt = async (promise) => {
    const outcome = promise.catch((error) => error);
    await game.settle();
    return outcome;
  };
  return { ...game, alice, attempt };
}

/** Has a client believe in larger limits than the server's. */
function ignoreLimits({ client }) {
  const { session } = client.connection;
  for (const limits of [session.limits, session.outbox.valueLimits]) limits.items = Infinity;
  client.ownerWrites.get(session).limits.reader.limits.items = Infinity;
}

test("a client reports a spawn, message or write with too many items, and stays connected", async () => {
  const { world, alice, attempt, settle, takeErrors } = await studio();
  const { client } = alice;
  expect(await attempt(client.spawn(drawing(24, 4096)))).toEqual(failure("too-many-items", "Drawing.strokes"));
  expect(() => client.send("draw", picture(2, 4096))).toThrow(failure("too-many-items", "limits.items"));
  const own = world.spawn(new Drawing(), { owner: alice.peer });
  await settle();
  alice.see(own).rows = range(5, () => Array(4096).fill(0));
  await settle();
  expect(takeErrors()).toEqual([expect.stringMatching(/^too-many-items: Drawing.rows has over 16384/)]);
  expect([client.status, own.rows]).toEqual(["connected", []]);
});

test.each([
  ["spawn", ({ client }) => client.spawn(drawing(24, 4096)).catch(() => {})],
  ["message", ({ client }) => client.send("draw", picture(24, 4096))],
  ["frame", ({ client }) => range(20, () => client.send("draw", picture(1, 4096)))],
  ["write", ({ client }) => client.one(Drawing).rows.push(...range(24, () => Array(4096).fill(0)))],
])("a %s with too many items closes its sender before any of them is made", async (_, offend) => {
  const { world, alice, settle } = await studio();
  const own = world.spawn(new Drawing(), { owner: alice.peer });
  await settle();
  const [end, before] = [ending(alice), made];
  ignoreLimits(alice);
  offend(alice);
  await settle();
  expect([end.code, own.rows, made - before]).toEqual(["too-many-items", [], 0]);
});

test("messages that are each within the limit go in frames of their own, and no faster than itemsPerSecond", async () => {
  const { world, alice, settle, takeErrors } = await studio({ items: 5000, itemsPerSecond: 8000 });
  const times = [];
  world.handle("count", () => times.push(world.time));
  for (let i = 0; i < 10; i++) alice.client.send("count", Array(4000).fill(0));
  await settle();
  expect(times.length).toBe(10);
  expect(times[9] - times[0]).toBeCloseTo(3.5, 0);
  expect(takeErrors()).toEqual([expect.stringMatching(/^held-back: Peer 1 is over limits.itemsPerSecond/)]);
});

test("large values from many clients are taken over several ticks, and small ones do not wait for them", async () => {
  const { world, join, settle } = await studio();
  const players = [];
  for (let i = 0; i < 6; i++) players.push(await join());
  const ticks = { large: [], small: [] };
  world.handle("draw", () => ticks.large.push(world.tickNumber));
  world.handle("count", () => ticks.small.push(world.tickNumber));
  for (const { client } of players.slice(1)) client.send("draw", picture(1, 4000));
  players[0].client.send("count", [1]);
  await settle();
  expect(new Set(ticks.large).size).toBe(5);
  expect(ticks.small).toEqual([ticks.large[0]]);
});

test("storedItems refuses a spawn past it, and a despawn makes room", async () => {
  const { world, alice, join, attempt } = await studio({ storedItems: 700 });
  const spawn = ({ client }) => attempt(client.spawn(drawing(1, 100)));
  const [first] = [await spawn(alice), await spawn(alice)];
  expect(await spawn(alice)).toEqual(failure("too-many-items", "limits.storedItems"));
  expect(await spawn(await join())).toBeInstanceOf(Drawing);
  await attempt(alice.client.despawn(first));
  expect(await spawn(alice)).toBeInstanceOf(Drawing);
  expect(world.all(Drawing).size).toBe(3);
});

test("storedItems undoes a write past it, and counts neither what the server has put there nor what it has taken", async () => {
  const { world, alice, settle, tick, takeErrors } = await studio({ storedItems: 150 });
  const [full, empty] = range(2, () => world.spawn(new Drawing(), { owner: alice.peer }));
  full.rows = [range(1000)];
  await settle();
  alice.see(full).rows.push(range(100));
  await settle();
  alice.see(empty).rows.push(range(100));
  await settle();
  expect(takeErrors()).toEqual([expect.stringMatching(/^too-many-items: A write to Drawing.rows .*storedItems/)]);
  expect([full.rows.length, empty.rows.length, alice.see(empty).rows.length]).toEqual([2, 0, 0]);
  full.rows = [];
  await tick(40);
  alice.see(empty).rows.push(range(100));
  await settle();
  expect(empty.rows.length).toBe(1);
});
