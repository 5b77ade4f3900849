import { group, message, t } from "synchronisable";
import { expect, test } from "vitest";
import { range } from "../../support/box.js";
import { Chest, camp, textOf } from "../../support/camp.js";
import { failure, framesTo, sizeOf } from "../../support/game.js";

async function teams(options = {}) {
  const game = camp({ placed: false, messages: { say: message(t.string()) }, ...options });
  const [red, blue] = [await game.join(), await game.join()];
  red.peer.groups.add("red");
  blue.peer.groups.add("blue");
  return { ...game, red, blue };
}

test.each([true, false])("an object goes to its group from the next send, with a grid: %s", async (placed) => {
  const { chest, red, blue, tick, check } = await teams({ placed });
  const orders = chest({ label: "north" }, { audience: group("red") });
  await tick();
  expect([red.see(orders)?.label, blue.see(orders)]).toEqual(["north", undefined]);
  const [toRed, toBlue] = [framesTo(red), framesTo(blue)];
  red.peer.groups.clear();
  blue.peer.groups.add("red");
  orders.label = "south";
  await tick();
  check();
  expect([red.see(orders), blue.see(orders)?.label]).toEqual([undefined, "south"]);
  expect(textOf(toRed)).not.toContain("south");
  expect(textOf(toBlue)).not.toContain("north");
});

test.each([false, true])("an object that changes sides leaks to neither, asleep: %s", async (asleep) => {
  const { chest, red, blue, tick, world } = await teams();
  const unit = chest({ team: "red", plan: "north" });
  const spy = chest({ team: "red" }, { audience: group((each: Chest) => each.team) });
  if (asleep) for (const each of [unit, spy]) world.sleep(each);
  await tick(20);
  const [toRed, toBlue] = [framesTo(red), framesTo(blue)];
  Object.assign(unit, { team: "blue", plan: "south" });
  spy.team = "blue";
  await tick();
  expect([red, blue].map(({ see }) => [see(unit).plan, !!see(spy)])).toEqual([
    ["", false],
    ["south", true],
  ]);
  expect(textOf(toRed)).not.toContain("south");
  expect(textOf(toBlue)).not.toContain("north");
});

test("calls and broadcasts reach a group's members alone", async () => {
  const { chest, red, blue, tick, world } = await teams();
  const unit = chest({ team: "blue" });
  const heard = [];
  for (const [name, { client }] of Object.entries({ red, blue }))
    client.handle("say", (text) => heard.push(`${name} ${text}`));
  unit.knock();
  world.broadcast("say", "hello", { audience: group("red") });
  world.broadcast("say", "nobody", { audience: group("red"), except: [red.peer] });
  await tick();
  expect([red.see(unit).knocks, blue.see(unit).knocks, heard]).toEqual([0, 1, ["red hello"]]);
  expect(() => world.broadcast("say", "", { audience: group(() => "red") })).toThrow(failure("bad-option", "name"));
});

test("a group's function is asked once a send for each object, however many peers there are", async () => {
  const { chest, join, tick } = await teams();
  let asked = 0;
  const audience = group(() => (asked++ < 0 ? null : "red"));
  range(50, () => chest({}, { audience }));
  for (const _ of range(8)) (await join()).peer.groups.add("red");
  await tick();
  asked = 0;
  await tick(2);
  expect(asked).toBe(100);
});

test("a group's fields wait for a budget like any others", async () => {
  const { chest, red, tick, settle } = await teams();
  const units = range(200, () => chest({ team: "red" }));
  await settle();
  red.peer.bytesPerSecond = 3000;
  const frames = framesTo(red);
  for (const round of range(60)) {
    for (const unit of units) unit.plan = `plan ${round}`;
    await tick();
  }
  expect(sizeOf(frames)).toBeLessThan(2 * 3000 * 1.5);
  await settle();
});

test("bad names are refused, and a function that fails hides", async () => {
  const { chest, red, settle, takeErrors } = await teams();
  expect(() => red.peer.groups.add(group("red"))).toThrow(failure("bad-option", "names"));
  expect(() => group(undefined)).toThrow(failure("bad-option"));
  const unit = chest({}, { audience: group(() => ["red"]) });
  await settle();
  expect(red.see(unit)).toBeUndefined();
  expect(takeErrors()).toEqual([expect.stringMatching(/callback-failed: The audience of a Chest.*not a Array/)]);
});

test("seesAll passes every audience and view, and gives no right to write or call", async () => {
  const { chest, item, red, blue, settle, world } = await teams({ placed: true });
  const far = chest({ x: 900, code: 4, team: "red", plan: "north" }, { owner: red.peer });
  const shared = chest({ x: 900 }, { owner: "everyone" });
  const lost = item("lost", null, { audience: () => false });
  blue.peer.seesAll = true;
  const heard = [];
  red.client.handle("say", () => {});
  blue.client.handle("say", (text) => heard.push(text));
  world.broadcast("say", "to red", { audience: group("red") });
  far.knock();
  await settle();
  expect([blue.see(far), blue.see(lost).name, heard]).toMatchObject([
    { code: 4, plan: "north", knocks: 1 },
    "lost",
    ["to red"],
  ]);
  blue.see(shared).sign = "mine";
  const calls = Promise.allSettled([blue.see(far).peek(), blue.see(shared).open()]);
  await settle();
  expect([shared.sign, blue.see(shared).sign]).toEqual(["", ""]);
  expect((await calls).map(({ reason }) => reason?.code)).toEqual(["not-owner", "not-owner"]);
  blue.peer.seesAll = false;
  await settle();
  expect(blue.client.all(Chest).size).toBe(0);
});

test("a call is for the group that its object was in, and for those who were and still are in that", async () => {
  const { chest, red, blue, join, settle } = await teams();
  const [deserter, unit] = [await join(), chest({ team: "red" })];
  deserter.peer.groups.add("red");
  unit.knock();
  unit.team = "blue";
  blue.peer.groups.add("red");
  deserter.peer.groups.clear();
  await settle();
  expect([red, blue, deserter].map(({ see }) => see(unit).knocks)).toEqual([1, 0, 0]);
});

test("an audience function that returns a group hides, and is reported", async () => {
  const { chest, red, settle, takeErrors } = await teams();
  const unit = chest({}, { audience: () => group("blue") });
  await settle();
  expect([red.see(unit), takeErrors()]).toEqual([undefined, [expect.stringContaining("true or false")]]);
});
