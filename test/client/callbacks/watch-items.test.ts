import { bidirectional, decorate, rpc, Synchronisable, sync, t, toClient } from "synchronisable";
import { expect, test } from "vitest";
import { boxed, Lamp, range } from "../../support/box.js";
import { failure, play } from "../../support/game.js";
import { level } from "../../support/level.js";

const lamps = t.array(t.ref(() => Lamp));

/** `after(edit)` gives the events since the last call, as text. */
async function watched(type, initial) {
  const game = await boxed(type, initial);
  const events = [];
  const name = (value) => (value instanceof Lamp ? `lamp${value.lit}` : JSON.stringify(value));
  const log =
    (event) =>
    (...values) =>
      events.push([event, ...values.map(name)].join(" "));
  const stop = game.alice.client.watchItems(game.copy, "value", {
    add: log("add"),
    change: log("change"),
    remove: log("remove"),
  });
  const after = async (edit = (_value) => {}) => {
    await game.cost(edit);
    return events.splice(0);
  };
  return { ...game, after, stop, lamp: (lit) => game.world.spawn(Object.assign(new Lamp(), { lit })) };
}

test("items that only shift or swap places are not announced", async () => {
  const { after, lamp } = await watched(lamps, () => []);
  await after((list) => list.push(lamp(1), lamp(2), lamp(3)));
  expect(await after((list) => list.shift())).toEqual(["remove lamp1 0"]);
  expect(await after((list) => list.unshift(lamp(4)))).toEqual(["add lamp4 0"]);
  expect(await after((list) => list.unshift(lamp(5)))).toEqual(["add lamp5 0"]);
  expect(await after((list) => list.reverse())).toEqual([]);
});

test("reordering structs, a set or a map announces nothing", async () => {
  const numbers = range(30);
  for (const value of [numbers.map((x) => ({ x })), new Set(numbers), new Map(numbers.map((x) => [x, x]))]) {
    const { box, after } = await watched(undefined, () => null);
    expect(await after(() => Object.assign(box, { value }))).toHaveLength(30);
    const reversed = Array.isArray(value) ? value.toReversed() : new value.constructor([...value].reverse());
    expect(await after(() => Object.assign(box, { value: reversed }))).toEqual([]);
  }
});

test("a scalar in an array is changed where it stands, and removed from the index that it had", async () => {
  const { after } = await watched(t.array(t.int()), () => [5, 6, 7]);
  await after();
  expect(await after((list) => list[1]--)).toEqual(["change 5 1 6"]);
  expect(await after((list) => list.pop())).toEqual(["remove 7 2"]);
});

test("a reference is added and removed as its target shows and hides, and its gap is not announced", async () => {
  const { world, box, after, lamp } = await watched(lamps, () => [null]);
  expect(await after((list) => list.push(lamp(1)))).toEqual(["add lamp1 1"]);
  expect(await after(() => world.setAudience(box.value[1], () => false))).toEqual(["remove lamp1 1"]);
  expect(await after(() => world.setAudience(box.value[1], "everyone"))).toEqual(["add lamp1 1"]);
});

test("a map announces what is there, each change with its old value, and all removals when the object goes", async () => {
  const { world, box, after } = await watched(t.map(t.int(), t.struct({ x: t.int() })), () => new Map([[1, { x: 1 }]]));
  expect(await after()).toEqual(['add {"x":1} 1']);
  expect(await after((map) => map.set(2, { x: 5 }).get(1).x++)).toEqual(['change {"x":2} 1 {"x":1}', 'add {"x":5} 2']);
  expect(await after(() => world.despawn(box))).toEqual(['remove {"x":5} 2', 'remove {"x":2} 1']);
});

test("an untyped field announces its items as it changes kind, until unsubscribed", async () => {
  const { box, after, stop } = await watched(undefined, () => ({ a: 1 }));
  expect(await after((value) => value.a++)).toEqual(['add 1 "a"', 'change 2 "a" 1']);
  expect(await after(() => Object.assign(box, { value: new Set([7]) }))).toEqual(['remove 2 "a"', "add 7 7"]);
  stop();
  expect(await after((set) => set.clear())).toEqual([]);
});

test("a handler that throws stops no other item, and a scalar field is refused", async () => {
  const { alice, copy, takeErrors } = await boxed(t.array(t.int()), () => [1, 2]);
  alice.client.watchItems(copy, "value", { add: () => JSON.parse("") });
  expect(takeErrors()).toEqual(Array(2).fill(expect.stringContaining("The add handler of Box.value")));
  const scalar = await boxed(t.int(), () => 1);
  expect(() => scalar.alice.client.watchItems(scalar.copy, "value", {})).toThrow(failure("bad-option", "Box.value"));
});

test("closing the client removes referenced items too", async () => {
  const { alice, after, lamp } = await watched(lamps, () => []);
  await after((list) => list.push(lamp(1)));
  expect(await after(() => alice.client.close())).toEqual(["remove lamp1 0"]);
});

test("what is removed is the instance that was added, even if an equal one has taken its place", async () => {
  class Board extends Synchronisable {
    marks = new Map([[{ x: 1 }, 1]]);
  }
  decorate(Board, { marks: sync(bidirectional, t.map(t.struct({ x: t.int() }), t.int())) });
  const { world, join, settle } = play({ classes: { Board } });
  const alice = await join();
  const board = world.spawn(new Board(), { owner: alice.peer });
  await settle();
  const copy = alice.see(board);
  const keys = new Set();
  alice.client.watchItems(copy, "marks", { add: (_, key) => keys.add(key), remove: (_, key) => keys.delete(key) });
  copy.marks = new Map([[{ x: 1 }, 1]]);
  await settle();
  world.setOwner(board, null);
  await settle();
  expect([...keys].map((key) => copy.marks.has(key))).toEqual([true]);
});

test("an entry whose key appears as the collection goes is announced with its item", async () => {
  const type = t.map(
    t.ref(() => Lamp),
    t.array(t.int()),
  );
  const { world, box, after } = await watched(type, () => new Map());
  const lamp = world.spawn(Object.assign(new Lamp(), { lit: 1 }), { audience: "owner" });
  await after((map) => map.set(lamp, [7]));
  world.setAudience(lamp, "everyone");
  world.setOwner(box, "everyone");
  world.despawn(box);
  expect(await after()).toEqual(["add [7] lamp1", "remove [7] lamp1"]);
});

test.each([
  [
    "structs that swap",
    t.array(t.struct({ id: t.int() })),
    (id) => ({ id }),
    (l) => l.reverse(),
    ["3: 2 to 0", "1: 0 to 2"],
  ],
  ["strings that swap", t.array(t.string()), String, (l) => l.reverse(), ["3: 2 to 0", "1: 0 to 2"]],
  ["items behind one that goes", t.array(t.int()), Number, (l) => l.splice(1, 1), ["remove", "3: 2 to 1"]],
])("move announces %s", async (_, type, make, edit, expected) => {
  const { alice, copy, cost } = await boxed(type, () => [1, 2, 3].map(make));
  const events = [];
  alice.client.watchItems(copy, "value", {
    change: () => events.push("change"),
    remove: () => events.push("remove"),
    move: (item, to, from) => events.push(`${item.id ?? item}: ${from} to ${to}`),
  });
  await cost(edit);
  expect(events).toEqual(expected);
});

test("watching what has gone, or a field without @sync, is an error", async () => {
  const { world, alice, box, copy, settle } = await boxed(t.array(t.int()), () => []);
  expect(() => alice.client.watch(copy, "speed", () => {})).toThrow(failure("unknown-field", "Box.speed"));
  await settle(world.despawn(box));
  expect(() => alice.client.watch(copy, "value", () => {})).toThrow(failure("not-spawned"));
  expect(() => alice.client.watchItems(copy, "value", {})).toThrow(failure("not-spawned"));
});

test("an entry whose key comes and goes in the frame that takes the collection is added before it is removed", async () => {
  class Flare extends Lamp {
    @rpc(toClient) flash() {}
  }
  class Sky extends Synchronisable {
    @sync(
      toClient,
      t.map(
        t.ref(() => Flare),
        t.array(t.int()),
      ),
    )
    flares = new Map();
  }
  const { world, join, settle } = play({ classes: { Flare, Sky } });
  const [sky, flare] = [world.spawn(new Sky()), world.spawn(new Flare(), { audience: "owner" })];
  sky.flares.set(flare, [7]);
  const alice = await join();
  const events = [];
  const log = (name) => (item) => events.push(`${name} ${item}`);
  alice.client.watchItems(alice.see(sky), "flares", { add: log("add"), remove: log("remove") });
  world.setAudience(flare, "everyone");
  flare.flash();
  for (const each of [flare, sky]) world.despawn(each);
  await settle();
  expect(events).toEqual(["add 7", "remove 7"]);
});

test("an item whose class refuses a value does not close the client when it changes again", async () => {
  class Tank extends Synchronisable {
    @sync(toClient, t.array(level)) levels = [];
  }
  const { world, join, tick, takeErrors } = play({ classes: { Tank } });
  const tank = world.spawn(Object.assign(new Tank(), { levels: [{ value: 1 }] }));
  const { client, see } = await join();
  const copy = see(tank);
  client.watchItems(copy, "levels", { change() {} });
  for (const value of [-1, 2]) {
    tank.levels[0].value = value;
    await tick(5);
  }
  expect([client.status, copy.levels[0].value]).toEqual(["connected", 2]);
  expect(takeErrors()).toEqual(Array(2).fill(expect.stringMatching(/^callback-failed: .*Tank.levels.*negative/)));
});
