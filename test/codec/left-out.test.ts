import { message, Synchronisable, sync, t, toServer } from "synchronisable";
import { expect, test } from "vitest";
import { boxed } from "../support/box.js";
import { play } from "../support/game.js";

class Tool {
  wear = 0;
}
class Lantern extends Tool {
  fuel = 5;
}
class Rock {
  wear = 0;
}
class Pouch extends Map {}

const kind = t.struct({ kind: t.string() });
const tool = t.struct({ wear: t.int() }, () => new Tool());
const assign = (value) => (box) => Object.assign(box, { value });

test.each([
  ["a subclass in an untyped field", undefined, () => new Tool(), assign(new Lantern()), /Lantern.*Tool.*"fuel"/],
  ["another class in an untyped field", undefined, () => new Tool(), assign(new Rock()), /Rock.*Tool/],
  ["a subclass of what make gives", tool, () => new Tool(), assign(new Lantern()), /Lantern.*"fuel"/],
  ["a subclass in a list", t.array(tool), () => [], (box) => box.value.push(new Lantern()), /Lantern.*"fuel"/],
  ["a subclass of Map", undefined, () => [], (box) => box.value.push(new Pouch()), /Pouch.*Map/],
  [
    "a member that appears on an inferred struct",
    undefined,
    () => new Tool(),
    (box) => Object.assign(box.value, { rust: 1 }),
    /"rust"/,
  ],
  [
    "a member that appears on a plain object",
    kind,
    () => ({ kind: "" }),
    (box) => Object.assign(box.value, { rust: 1 }),
    /"rust"/,
  ],
  ["a member of an assigned object", kind, () => ({ kind: "" }), assign({ kind: "", durability: 3 }), /"durability"/],
  [
    "a member that appears in a list",
    t.array(kind),
    () => [{ kind: "" }],
    (box) => Object.assign(box.value[0], { rust: 1 }),
    /"rust"/,
  ],
])("%s is reported once, by name", async (_, type, initial, edit, text) => {
  const { box, tick, takeErrors } = await boxed(type, initial);
  edit(box);
  await tick(16);
  const errors = takeErrors();
  expect(errors).toEqual([expect.stringMatching(/^extra-member: Box.value/)]);
  expect(errors[0]).toMatch(text);
});

test("a struct with a make may leave members out, and an undefined member is nothing lost", async () => {
  const { copy, cost } = await boxed(t.struct({ made: tool, plain: kind }), () => ({
    made: new Tool(),
    plain: { kind: "" },
  }));
  await cost(({ made, plain }) => [
    Object.assign(made, { wear: 1, cache: 2 }),
    Object.assign(plain, { note: undefined }),
  ]);
  expect(copy.value.made).toEqual({ wear: 1 });
});

test("an owner's extra member is reported, and the members that the type has still arrive", async () => {
  class Ship extends Synchronisable {
    @sync(toServer) keys = { left: false };
  }
  const { world, join, settle, takeErrors } = play({ classes: { Ship } });
  const alice = await join();
  const ship = world.spawn(new Ship(), { owner: alice.peer });
  await settle();
  const keys = { left: true, jump: true };
  alice.see(ship).keys = keys;
  await settle();
  expect(takeErrors()).toEqual([expect.stringMatching(/^extra-member: Ship.keys .*"jump"/)]);
  expect([ship.keys, alice.see(ship).keys === keys]).toEqual([{ left: true }, true]);
});

test("a message's extra member is reported at the sender", async () => {
  const { world, join, settle, takeErrors } = play({ messages: { use: message(kind) } });
  world.handle("use", () => {});
  (await join()).client.send("use", { kind: "axe", twice: true });
  await settle();
  expect(takeErrors()).toEqual([expect.stringMatching(/^extra-member: .*"use".*"twice"/)]);
});
