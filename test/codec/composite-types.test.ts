import { bidirectional, decorate, Motion, message, Synchronisable, sync, t, toClient, World } from "synchronisable";
import { describe, expect, test } from "vitest";
import { boxed, range } from "../support/box.js";
import { failure, play } from "../support/game.js";

class Sword {
  damage = 1;
}
class Shield {
  armour = 1;
}
class Katana extends Sword {
  folds = 9;
}
const sword = t.struct({ damage: t.int() }, () => new Sword());
const shield = t.struct({ armour: t.int() }, () => new Shield());
const potion = t.struct({ kind: t.enum(["potion"]), heals: t.int() });
const key = t.struct({ kind: t.enum(["key"]), door: t.string() });
const item = t.union([sword, shield, potion, key]);
const bag = t.struct({ name: t.string(), bags: t.array(t.lazy(() => bag)) });
const sum = t.union([
  t.struct({ op: t.enum(["+"]), left: t.lazy(() => sum), right: t.lazy(() => sum) }),
  t.struct({ op: t.enum(["n"]), n: t.int() }),
]);

const NUMBERS = [
  Int8Array,
  Uint8Array,
  Uint8ClampedArray,
  Int16Array,
  Uint16Array,
  Int32Array,
  Uint32Array,
  Float32Array,
  Float64Array,
];
const one = { op: "n", n: 1 };

describe.each([
  ...NUMBERS.map((Kind) => [Kind.name, t.typedArray(Kind), () => Kind.of(1, 2), () => Kind.of(1, -2.5, 70_000)]),
  ...[BigInt64Array, BigUint64Array].map((Kind) => [
    Kind.name,
    t.typedArray(Kind),
    () => Kind.of(1n),
    () => Kind.of(2n ** 62n, 3n),
  ]),
  ["a union by class", item, () => new Sword(), () => new Shield()],
  ["a union by tag", item, () => ({ kind: "potion", heals: 3 }), () => ({ kind: "key", door: "red" })],
  ["a list of unions", t.array(item), () => [new Sword()], () => [{ kind: "potion", heals: 3 }, new Shield()]],
  [
    "a recursive struct",
    bag,
    () => ({ name: "", bags: [] }),
    () => ({ name: "a", bags: [{ name: "b", bags: [{ name: "c", bags: [] }] }] }),
  ],
  [
    "a recursive union",
    sum,
    () => ({ ...one }),
    () => ({ op: "+", left: one, right: { op: "+", left: one, right: one } }),
  ],
  ["a lazy list", t.lazy(() => t.array(t.int())), () => [1], () => [2, 3]],
  ["a record", t.record(t.int()), () => ({ a: 1 }), () => JSON.parse('{ "__proto__": 2, "b": 3 }')],
  ["an empty struct", t.nullable(t.struct({})), () => null, () => ({})],
  ["a list of empty structs", t.array(t.struct({})), () => [{}], () => [{}, {}, {}]],
])("%s", (_, type, first, second) => {
  class Box extends Synchronisable {
    value = first();
    nothing = {};
  }
  decorate(Box, { value: sync(bidirectional, type), nothing: sync(toClient, t.struct({})) });

  async function start() {
    const game = play({ classes: { Box }, messages: { echo: message(type, type) }, rewindMs: 500 });
    const [alice, bob] = [await game.join(), await game.join()];
    const box = game.world.spawn(new Box(), { owner: alice.peer });
    await game.settle();
    return { ...game, alice, bob, box, copy: bob.see(box) };
  }

  test("goes from its owner to a watcher, and then to a display and the server's history", async () => {
    const { world, alice, bob, box, copy, tick, settle } = await start();
    const motion = new Motion(bob.client, { delayMs: 300 });
    const heard = [];
    bob.client.watch(copy, "value", (...values) => heard.push(values));
    await tick(20);
    alice.see(box).value = second();
    await tick(4);
    expect([box.value, heard, motion.display(copy).value]).toStrictEqual([second(), [[second(), first()]], first()]);
    await tick(20);
    await settle();
    expect([motion.display(copy).value, world.seenBy(bob.peer).display(box).value]).toStrictEqual([second(), second()]);
  });

  test("goes in a request and its reply", async () => {
    const { world, alice, settle } = await start();
    world.handle("echo", (body) => body);
    const reply = alice.client.request("echo", second());
    await settle();
    expect(await reply).toStrictEqual(second());
  });

  test("is compared by the check", async () => {
    const { copy, check } = await start();
    copy.value = second();
    expect(check).toThrow(failure("diverged", "Box 1, value"));
  });
});

test.each(NUMBERS)("an untyped %o changes length and kind, and one edit costs what it does in bytes", async (Kind) => {
  const { box, copy, cost, settle } = await boxed(undefined, () => new Kind(65_536));
  const held = copy.value;
  expect(await cost((tiles) => tiles.fill(7, 5000, 5001))).toBeLessThan(30);
  expect(held[5000]).toBe(7);
  for (const value of [Kind.of(1, 2, 3, 4, 5, 6), { nested: BigInt64Array.of(1n) }]) {
    box.value = value;
    await settle();
    expect(copy.value).toStrictEqual(value);
  }
});

test("a view into a larger buffer sends, and is given, its own part alone", async () => {
  const { copy, cost } = await boxed(undefined, () => Uint16Array.of(1, 2, 3, 4).subarray(1, 3));
  await cost((view) => view.fill(9));
  expect([...new Uint16Array(copy.value.buffer)]).toEqual([1, 9, 9, 4]);
});

test.each([
  ["wrong-type", () => new Int32Array(1)],
  ["wrong-type", () => Float32Array.of(NaN)],
  ["too-long", () => new Float32Array(4097)],
])("an untyped typed array that clients write is held to its kind and the limits: %s", async (code, bad) => {
  class Pad extends Synchronisable {
    @sync(bidirectional) axes = new Float32Array(2);
  }
  const { world, join, settle, takeErrors } = play({ classes: { Pad } });
  const alice = await join();
  const pad = world.spawn(new Pad(), { owner: alice.peer });
  await settle();
  alice.see(pad).axes = bad();
  await settle();
  expect(takeErrors()).toEqual([expect.stringMatching(`^${code}: Pad.axes`)]);
});

test.each([
  [
    "a typed array",
    t.typedArray(Int16Array),
    () => Int16Array.of(1, 2),
    () => Int16Array.of(-1),
    ["remove 2 1", "change -1 0 1"],
  ],
  ["a record", t.record(t.int()), () => ({ a: 1, b: 2 }), () => ({ a: 3 }), ['remove 2 "b"', 'change 3 "a" 1']],
  ["a lazy list", t.lazy(() => t.array(t.int())), () => [1], () => [1, 2], ["add 2 1"]],
  [
    "a list of unions",
    t.array(item),
    () => [new Sword()],
    () => [new Shield()],
    ['remove {"damage":1} 0', 'add {"armour":1} 0'],
  ],
  ["a list of empty structs", t.array(t.struct({})), () => [], () => [{}], ["add {} 0"]],
])("watchItems follows %s", async (_, type, first, second, expected) => {
  const { alice, box, copy, settle } = await boxed(type, first);
  const events = [];
  const log = (name) => [
    name,
    (...values) => events.push([name, ...values.map((each) => JSON.stringify(each))].join(" ")),
  ];
  alice.client.watchItems(copy, "value", Object.fromEntries(["add", "change", "remove"].map(log)));
  events.length = 0;
  box.value = second();
  await settle();
  expect(events).toEqual(expected);
});

test("a union's value is edited in place within its case, and one edit deep in a tree is small", async () => {
  const leaves = () => range(30, () => ({ name: "leaf", bags: [] }));
  const type = t.struct({ item, bag });
  const { copy, cost } = await boxed(type, () => ({
    item: new Sword(),
    bag: { name: "", bags: range(30, () => ({ name: "", bags: leaves() })) },
  }));
  const held = copy.value.item;
  expect(
    await cost((value) => [value.item.damage++, Object.assign(value.bag.bags[20].bags[9], { name: "x" })]),
  ).toBeLessThan(40);
  expect([held.damage, copy.value.bag.bags[20].bags[9].name]).toEqual([2, "x"]);
});

test("a union takes the nearest class, and reports what is no case", async () => {
  const katana = t.struct({ damage: t.int(), folds: t.int() }, () => new Katana());
  const { copy, cost, takeErrors } = await boxed(t.array(t.union([sword, katana, potion])), () => []);
  await cost((list) => list.push(new Katana(), new Sword()));
  await cost((list) => list.push({ kind: "scroll" }));
  expect(copy.value).toStrictEqual([new Katana(), new Sword()]);
  expect(takeErrors()).toEqual([expect.stringMatching(/^wrong-type: Box.value .*no case.*"kind"/)]);
});

test("a value that contains itself is reported, whatever its type allows", async () => {
  const { cost, takeErrors } = await boxed(bag, () => ({ name: "", bags: [] }));
  await cost((value) => value.bags.push(value));
  expect(takeErrors()).toEqual([expect.stringMatching(/^cyclic-value: Box.value/)]);
});

const endless = t.struct({ next: t.lazy(() => endless) });
const rebuilt = () => t.array(t.lazy(() => rebuilt()));

test.each([
  ["cannot be told apart", () => t.union([t.struct({ a: t.int() }), t.struct({ b: t.int() })])],
  ["must be a t.struct", () => t.union([t.int()])],
  ["without end", () => endless],
  ["kept in a variable", rebuilt],
  ["needs a type", () => t.lazy(() => undefined)],
  ["built-in class", () => t.typedArray(Array)],
])("a type that makes no sense is refused: %s", (text, type) => {
  class Box extends Synchronisable {}
  expect(() => {
    decorate(Box, { value: sync(toClient, type()) });
    new World({ classes: { Box } });
  }).toThrow(failure("bad-option", text));
});

test("types that differ only behind a t.lazy, or in their kind of array, do not shake hands", async () => {
  for (const types of [
    [t.int(), t.string()].map((type) => t.lazy(() => type)),
    [Int8Array, Uint8Array].map((Kind) => t.typedArray(Kind)),
  ]) {
    const { join } = play({ messages: { it: message(types[0]) } });
    await expect(join({ messages: { it: message(types[1]) } })).rejects.toEqual(failure("schema-mismatch"));
  }
});
