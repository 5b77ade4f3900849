import { Synchronisable, sync, t, toClient } from "synchronisable";
import { expect, test } from "vitest";
import { align } from "../../src/codec/diff.js";
import { Composite } from "../../src/codec/snapshot.js";
import { boxed, Lamp, range } from "../support/box.js";
import { play } from "../support/game.js";

const point = t.struct({ x: t.number() });
const lamp = t.ref(() => Lamp);

test.each([
  ["strings", t.array(t.string()), (letter) => letter],
  ["numbers", t.array(t.fixed(0.5)), (letter) => letter.charCodeAt(0) / 2],
  ["structs", t.array(point), (letter) => ({ x: letter.charCodeAt(0) })],
  ["untyped lists", undefined, (letter) => [letter]],
])("an array of %s follows the calls made on it, in place", async (_, type, make) => {
  const { box, copy, cost } = await boxed(type, () => [..."abcd"].map(make));
  const held = copy.value;
  for (const edit of [
    (list) => [list.pop(), list.push(make("e")), list.unshift(make("f"))],
    (list) => [list.shift(), list.splice(1, 1, make("g")), list.unshift(make("h")), list.unshift(make("i"))],
    (list) => list.sort((a, b) => JSON.stringify(a).localeCompare(JSON.stringify(b))),
    (list) => list.reverse(),
    (list) => list.push(list[0], list[0], list[2]),
    (list) => list.splice(0, 1, make("j")),
    (list) => list.splice(2),
    (list) => list.fill(list[1]),
    (list) => list.splice(0),
  ]) {
    await cost(edit);
    expect(held).toEqual(box.value);
  }
});

test("maps and sets keep the server's order", async () => {
  const { copy, cost } = await boxed(undefined, () => [new Set("abc"), new Map(Object.entries({ a: 1, b: 2, c: 3 }))]);
  await cost(([set, map]) => [set.delete("a"), set.add("a"), map.delete("b"), map.set("b", 2)]);
  expect(copy.value.map((part) => [...part.keys()].join(""))).toEqual(["bca", "acb"]);
});

test("an edit through an alias of an inner record reaches a player and a joiner", async () => {
  const { box, copy, cost, join } = await boxed(t.array(t.struct({ inner: point })), () => [{ inner: { x: 1 } }]);
  const [alias, held] = [box.value[0].inner, copy.value[0].inner];
  await cost(() => alias.x++);
  expect([held, (await join()).see(box).value]).toEqual([{ x: 2 }, [{ inner: { x: 2 } }]]);
});

test("an object stays one instance while references to it come, go and move", async () => {
  const type = t.struct({ hand: lamp, left: t.array(lamp), right: t.set(lamp) });
  const { world, alice, copy, cost } = await boxed(type, () => ({ hand: null, left: [], right: new Set() }));
  const held = world.spawn(new Lamp());
  await cost((value) => Object.assign(value, { hand: held, left: [held] }));
  const seen = copy.value.hand;
  expect(copy.value.left[0]).toBe(seen);
  for (const edit of [
    () => {},
    (value) => Object.assign(value, { hand: null }),
    (value) => value.right.add(value.left.pop()),
  ]) {
    await cost((value) => [edit(value), held.lit++]);
    expect(seen.lit).toBe(held.lit);
  }
  expect([alice.see(held) === seen, copy.value.right.has(seen), seen.calls]).toEqual([true, true, ["create"]]);
});

const N = 10_000;
const entries = (make?) => range(N, (i) => [`k${i}`, make ? make(i) : i]);
const listEdits = (item) => [
  (list) => list.splice(5000, 1, item()),
  (list) => list.push(item()),
  (list) => list.shift(),
  (list) => list.unshift(item()),
  (list) => list.splice(7000, 1),
  (list) => [list.shift(), list.push(item())],
];
const keyedEdits = (item) => [
  (map) => map.set("k5000", item),
  (map) => map.set("new", item),
  (map) => map.delete("k0"),
];
const resize = (change) => (value) => Object.assign(value, { bytes: Uint8Array.from(change([...value.bytes])) });

test.each([
  ["numbers", t.array(t.int()), () => range(N), listEdits(() => -1)],
  ["few distinct numbers", t.array(t.int()), () => range(N, (i) => ((i * i) % 1009) % 3), listEdits(() => 1)],
  ["structs", t.array(point), () => range(N, (x) => ({ x })), [...listEdits(() => ({ x: -1 })), (list) => list[9].x++]],
  [
    "set items",
    t.set(t.int()),
    () => new Set(range(N)),
    [(set) => set.add(-1), (set) => set.delete(0), (set) => set.delete(5000)],
  ],
  ["map entries", t.map(t.string(), t.int()), () => new Map(entries()), keyedEdits(-1)],
  ["structs in a map", t.map(t.string(), point), () => new Map(entries((x) => ({ x }))), keyedEdits({ x: -1 })],
  [
    "keys",
    undefined,
    () => Object.fromEntries(entries()),
    [(o) => o.k5000++, (o) => Object.assign(o, { a: 1 }), (o) => delete o.k0],
  ],
  [
    "bytes",
    t.struct({ bytes: t.bytes() }),
    () => ({ bytes: Uint8Array.from(range(N)) }),
    [({ bytes }) => [bytes[1]++, bytes[9000]++], resize((list) => [...list, 1]), resize((list) => list.slice(1))],
  ],
])("one change among 10,000 %s costs tens of bytes", async (_, type, initial, edits) => {
  const { box, copy, cost } = await boxed(type, initial);
  for (const edit of edits) expect(await cost(edit), String(edit)).toBeLessThan(50);
  expect(copy.value).toEqual(box.value);
});

test.each([
  ["reversed", (i, n) => n - i],
  ["shuffled", (i, n) => (i * 7919) % n],
  ["replaced", (i) => -i],
  ["thinned", (i) => i * 20],
  ["filled with one value", () => 5],
])("aligning a list that was %s reads each item a bounded number of times", (_, after) => {
  const readsPerItem = (n) => {
    const type = t.array(t.int());
    let reads = 0;
    const get = (items, key) => {
      reads++;
      return items[key];
    };
    const counted = (items) => new Composite(type, new Proxy(items, { get }));
    align(counted(range(n)), counted(range(n, (i) => after(i, n))));
    return reads / n;
  };
  expect(readsPerItem(8000)).toBeLessThan(1.5 * readsPerItem(500));
});

test("a send reads each member of a reversed list of structs twice at most", async () => {
  let reads = 0;
  const counting = (x) => Object.defineProperty({}, "x", { get: () => x + 0 * reads++, set() {} });
  const { box, tick } = await boxed(t.array(point), () => []);
  box.value = range(1000, counting);
  await tick();
  box.value.reverse();
  reads = 0;
  await tick();
  expect(reads).toBeLessThanOrEqual(2000);
});

test("bytes that a link holds on to are not overwritten by later frames or other peers'", async () => {
  class Diary extends Synchronisable {
    @sync(toClient, t.array(t.string()), { audience: "owner" }) lines = [];
  }
  const { world, join, tick, settle } = play({ classes: { Diary } });
  const players = [await join(), await join()];
  const diaries = players.map(({ peer }) => world.spawn(new Diary(), { owner: peer }));
  const kept = [];
  for (const { network } of players) network.tap((_, bytes) => kept.push([bytes, bytes.join()]));
  for (let i = 0; i < 4; i++) {
    for (const diary of diaries) diary.lines.push(`${diary.objectID} ${i}`);
    await tick();
  }
  await settle();
  expect(kept.length).toBeGreaterThan(7);
  for (const [bytes, then] of kept) expect(bytes.join()).toBe(then);
  expect(diaries.map((diary) => players[0].see(diary).lines)).toEqual([diaries[0].lines, []]);
});
