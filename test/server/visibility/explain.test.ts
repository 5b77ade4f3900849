import { grid, group } from "synchronisable";
import { expect, test } from "vitest";
import { range } from "../../support/box.js";
import { Chest, camp, classes, Item } from "../../support/camp.js";
import { failure, play } from "../../support/game.js";

test("explain names what decides", async () => {
  const { chest, item, join, world } = camp();
  const { peer } = await join();
  const far = chest({ x: 412 });
  const words = (object) => Object.values(world.explain(peer, object)).join(" | ");
  expect(world.explain(peer, far)).toEqual({
    visible: false,
    reason: "view",
    text: "412 away, and the view's radius is 100",
  });
  expect(words(item("", far))).toMatch(/^false \| parent \| it is inside Chest 1, which is hidden: 412 away/);
  expect(words(item("", null))).toMatch(/^false \| contained .* no owner/);
  expect(words(chest({}, { audience: group("red") }))).toMatch(/^false \| audience .*"red".*\[\]/);
  expect(words(chest({}, { audience: "owner", owner: { identity: "ada" } }))).toMatch(/^false \| audience .*"ada"/);
  expect(words(chest({ x: 900 }, { owner: peer }))).toMatch(/^true \| owner/);
  expect(words(new Chest())).toMatch(/^false \| not-spawned/);
  peer.view = { x: 0, y: 0, halfWidth: 500, halfHeight: 10 };
  expect(words(chest({ y: 30 }))).toBe("false | view | 30 away along y, and the view's halfHeight is 10");
  expect(words(far)).toMatch(/^true \| view/);
});

test("an object with an extent is in view, and near, when any of it is", async () => {
  const { chest, join, settle, world, takeErrors } = camp();
  const { see } = await join();
  const lakes = [0.5, 20, 5000].flatMap((size) => [0, 0.25].map((beyond) => chest({ y: 100 + size + beyond, size })));
  await settle();
  expect(lakes.map((lake) => !!see(lake))).toEqual(range(6, (i) => i % 2 === 0));
  expect(world.near(Chest, { x: 0, y: 0, radius: 100 })).toHaveLength(3);
  lakes[4].size = 0;
  lakes[1].size = 900;
  lakes[0].size = -1;
  await settle();
  expect([0, 1, 4].map((i) => !!see(lakes[i]))).toEqual([true, true, false]);
  expect(takeErrors()).toEqual([expect.stringMatching(/bad-position: The size of a Chest is -1/)]);
});

test("a peer that is given no view is reported once, unless that is meant", async () => {
  const { join, tick, takeErrors } = play({ classes, interest: grid({ x: "x", y: "y", cell: 9, contained: [Item] }) });
  const [forgotten, blind, admin] = [await join(), await join(), await join()];
  blind.peer.view = null;
  admin.peer.seesAll = true;
  await tick(45);
  expect(takeErrors()).toEqual([]);
  await tick(300);
  expect(takeErrors()).toEqual([expect.stringContaining(`no-view: Peer ${forgotten.peer.id} `)]);
});

test("an extent that no class has is refused", () => {
  const interest = grid({ x: "x", y: "y", cell: 9, contained: [Item], extent: "raduis" });
  expect(() => play({ classes, interest })).toThrow(failure("bad-option", "raduis"));
});
