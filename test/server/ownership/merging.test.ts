import { bidirectional, decorate, Synchronisable, sync, t } from "synchronisable";
import { expect, test } from "vitest";
import { range } from "../../support/box.js";
import { framesTo, play, sizeOf } from "../../support/game.js";

/** Alice's writes reach the server before Bob's. */
async function shared(type, initial, { owner = "everyone", limits = {}, ...options } = {}) {
  class Board extends Synchronisable {
    value = initial();
  }
  decorate(Board, { value: sync(bidirectional, type, options) });
  const game = play({ classes: { Board }, limits });
  const [alice, bob] = [await game.join({ delay: 50 }), await game.join({ delay: 100 })];
  const board = game.world.spawn(new Board(), { owner: owner === "alice" ? alice.peer : owner });
  await game.settle();
  const losers = [];
  for (const [name, { client }] of Object.entries({ alice, bob })) client.on("error", () => losers.push(name));
  const cross = async (first, second) => {
    first(alice.see(board).value, alice.see(board));
    second(bob.see(board).value, bob.see(board));
    await game.settle();
    for (const error of game.takeErrors()) expect(error).toMatch(/^write-lost: .*Board.value/);
    return [board.value, losers.splice(0)];
  };
  return { ...game, alice, bob, board, cross };
}

const ints = t.array(t.int());
const point = t.struct({ x: t.int(), y: t.int() });
const caseOf = (kind) => t.struct({ kind: t.enum([kind]), level: t.int() });
const map = (entries) => new Map(Object.entries(entries));
const scores = [t.map(t.string(), t.int()), () => map({ a: 1, b: 2 })];
const put = (members) => (value) => Object.assign(value, members);
const replace = (value) => (_, copy) => Object.assign(copy, { value });

test.each([
  ["new keys of a map", ...scores, (m) => m.set("c", 3), (m) => m.set("d", 4), map({ a: 1, b: 2, c: 3, d: 4 })],
  ["a deletion and an edit", ...scores, (m) => m.delete("a"), (m) => m.set("b", 5), map({ b: 5 })],
  ["equal edits", ...scores, (m) => m.set("a", 5), (m) => m.set("a", 5), map({ a: 5, b: 2 })],
  ["a record's keys", t.record(t.int()), () => ({ a: 1 }), put({ b: 2 }), put({ a: 3 }), { a: 3, b: 2 }],
  ["a set's items", t.set(t.int()), () => new Set([1]), (s) => s.add(2), (s) => s.add(3).delete(1), new Set([2, 3])],
  [
    "a set's structs",
    t.set(point),
    () => new Set(),
    (s) => s.add({ x: 1, y: 1 }),
    (s) => s.add({ x: 2, y: 2 }),
    new Set([
      { x: 1, y: 1 },
      { x: 2, y: 2 },
    ]),
  ],
  [
    "a set's cases of a union, with equal members",
    t.set(t.union([caseOf("sword"), caseOf("potion")])),
    () => new Set(),
    (s) => s.add({ kind: "sword", level: 1 }),
    (s) => s.add({ kind: "potion", level: 1 }),
    new Set([
      { kind: "sword", level: 1 },
      { kind: "potion", level: 1 },
    ]),
  ],
  ["appends", ints, () => [1], (l) => l.push(2), (l) => l.push(2, 3), [1, 2, 2, 3]],
  ["an append and a removal", ints, () => [1, 2], (l) => l.push(3), (l) => l.shift(), [2, 3]],
  [
    "a log's shifts and pushes",
    ints,
    () => [1, 2, 3],
    (l) => l.push(l.shift() + 10),
    (l) => l.push(l.shift() + 20),
    [2, 3, 11, 21],
  ],
  ["cells of an array", ints, () => [0, 0, 0], put({ 0: 1 }), put({ 2: 2 }), [1, 0, 2]],
  [
    "cells of a typed array",
    t.typedArray(Uint16Array),
    () => new Uint16Array(3),
    put({ 0: 300 }),
    put({ 1: 2 }),
    Uint16Array.of(300, 2, 0),
  ],
  ["members of a struct", point, () => ({ x: 0, y: 0 }), put({ x: 1 }), put({ y: 2 }), { x: 1, y: 2 }],
  [
    "lists in an untyped value",
    t.any(),
    () => ({ list: [] }),
    (v) => v.list.push("a"),
    (v) => v.list.push("b"),
    { list: ["a", "b"] },
  ],
])("%s, written by two at once, both stand", async (_, type, initial, first, second, expected) => {
  expect(await (await shared(type, initial)).cross(first, second)).toEqual([expected, []]);
});

test.each([
  ["a number", t.int(), () => 0, replace(1), replace(2), 2],
  ["one key", ...scores, (m) => m.set("a", 7).set("c", 3), (m) => m.set("a", 8), map({ a: 8, b: 2, c: 3 })],
  ["an edited key that is deleted", ...scores, (m) => m.set("a", 7), (m) => m.delete("a"), map({ b: 2 })],
  ["a list's order", ints, () => [1, 2, 3], (l) => l.reverse(), (l) => l.shift(), [2, 3]],
  ["one cell", t.typedArray(Uint16Array), () => new Uint16Array(1), put({ 0: 256 }), put({ 0: 1 }), Uint16Array.of(1)],
  ["a value that is taken away", t.nullable(point), () => ({ x: 0, y: 0 }), put({ x: 1 }), replace(null), null],
])(
  "in a clash over %s the later write stands, and the earlier writer is told",
  async (_, type, initial, first, second, expected) => {
    expect(await (await shared(type, initial)).cross(first, second)).toEqual([expected, ["alice"]]);
  },
);

const notes = [
  t.array(t.struct({ text: t.string(), done: t.boolean() })),
  () => [..."abc"].map((text) => ({ text, done: false })),
];
const texts = ([list, losers]) => [list.map(({ text, done }) => text + (done ? "!" : "")).join(" "), losers];

test.each([
  ["two removals", (l) => l.shift(), (l) => l.pop(), "b", []],
  ["a removal and an edit of another", (l) => l.shift(), (l) => put({ done: true })(l[2]), "b c!", []],
  ["a sort and an edit", (l) => l.reverse(), (l) => put({ done: true })(l[0]), "c b a!", []],
  ["an edit and a sort", (l) => put({ done: true })(l[0]), (l) => l.reverse(), "c b a!", []],
  ["an edit and a removal of one item", (l) => put({ done: true })(l[0]), (l) => l.shift(), "b c", ["alice"]],
  [
    "an edit of an item that another has replaced",
    (l) => l.splice(2, 1, { text: "d", done: false }),
    (l) => put({ done: true })(l[2]),
    "a b c!",
    ["alice"],
  ],
])("in a list of objects, %s land on the right items", async (_, first, second, ...expected) => {
  expect(texts(await (await shared(...notes)).cross(first, second))).toEqual(expected);
});

test.each([0, 2])(
  "two who each append an item and go on editing it, %i ticks apart, keep to their own",
  async (gap) => {
    const { alice, bob, board, tick, settle } = await shared(t.array(ints), () => []);
    const strokes = [[], []];
    for (let i = 0; i < 20 + gap; i++) {
      [alice, bob].forEach((player, n) => {
        const step = i - n * gap;
        if (step === 0) player.see(board).value.push(strokes[n]);
        if (step >= 0 && step < 20) strokes[n].push(100 * n + step);
      });
      await tick();
    }
    await settle();
    expect(board.value).toEqual([range(20), range(20, (i) => 100 + i)]);
  },
);

test("a write that has been seen is overwritten without a word", async () => {
  const { cross } = await shared(t.int(), () => 0);
  await cross(replace(1), () => {});
  expect(await cross(() => {}, replace(2))).toEqual([2, []]);
});

test.each([
  ["max", t.array(t.int(), { max: 2 }), {}],
  ["limits.length", ints, { limits: { length: 2 } }],
  ["validate", ints, { validate: (next, previous) => (next.length > 2 ? previous : next) }],
])("a merge that %s refuses is a lost write, and no disconnection", async (_, type, options) => {
  const { cross, bob } = await shared(type, () => [1], options);
  expect(
    await cross(
      (l) => l.push(2),
      (l) => l.push(3),
    ),
  ).toEqual([[1, 2], ["bob"]]);
  expect(bob.client.status).toBe("connected");
});

test("the server's own change still drops the writes that cross it", async () => {
  const { cross, board } = await shared(ints, () => [1]);
  expect(
    await cross(
      (l) => l.push(2),
      () => board.value.push(9),
    ),
  ).toEqual([[1, 9], []]);
});

test("two who draw without a pause see each other's strokes meanwhile, and each stroke once", async () => {
  const { alice, bob, board, tick, settle } = await shared(ints, () => []);
  const [hers, his] = [alice.see(board).value, bob.see(board).value];
  for (let i = 1; i <= 60; i++) {
    hers.push(i);
    his.push(-i);
    await tick();
    expect(hers.filter((stroke) => stroke > 0)).toEqual(range(i, (n) => n + 1));
  }
  expect(hers.filter((stroke) => stroke < 0).length).toBeGreaterThan(50);
  await settle();
  expect(board.value.filter((stroke) => stroke < 0)).toEqual(range(60, (n) => -n - 1));
});

test("edits made during an outage merge with what others did meanwhile", async () => {
  const { alice, bob, board, tick, settle } = await shared(...scores);
  bob.network.offline = true;
  bob.network.cut();
  for (let i = 0; i < 200; i++) {
    alice.see(board).value.set(`alice${i}`, i);
    bob.see(board).value.set(`bob${i}`, i);
    await tick();
  }
  bob.network.offline = false;
  await settle();
  expect(board.value.size).toBe(402);
});

test.each(["alice", "everyone"])(
  "one edit to a list of 4,000 that %s owns takes tens of bytes, up and down",
  async (owner) => {
    const { alice, bob, board, settle } = await shared(ints, () => range(4000), { owner });
    const [up, down] = [framesTo(alice, "up"), framesTo(bob)];
    for (const edit of [(l) => l.splice(2000, 1, -1), (l) => l.push(5), (l) => l.shift()]) {
      up.length = down.length = 0;
      edit(alice.see(board).value);
      await settle();
      expect([sizeOf(up), sizeOf(down)].map((bytes) => bytes > 0 && bytes < 50)).toEqual([true, true]);
    }
  },
);

test("small edits cannot grow a value past what one packet could carry", async () => {
  const { alice, board, settle, takeErrors } = await shared(t.array(t.string()), () => [], {
    owner: "alice",
    limits: { messageBytes: 1000 },
  });
  for (let i = 0; i < 12; i++) {
    alice.see(board).value.push("x".repeat(100));
    await settle();
  }
  expect([board.value.length, takeErrors()]).toEqual([9, [expect.stringMatching(/^message-too-large: Board.value/)]]);
});

test("a client that skips that check is closed", async () => {
  const { alice, board, settle } = await shared(t.array(t.string()), () => [], {
    owner: "alice",
    limits: { messageBytes: 1000 },
  });
  alice.client.ownerWrites.get(alice.client.connection.session).limits.check = () => {};
  const reasons = [];
  alice.client.on("status", (_, reason) => reasons.push(reason.code));
  const copy = alice.see(board);
  for (let i = 0; i < 12; i++) await settle(copy.value.push("x".repeat(100)));
  expect([board.value.length, reasons]).toEqual([9, ["message-too-large"]]);
});
