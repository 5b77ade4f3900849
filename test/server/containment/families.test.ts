import { rpc, Synchronisable, sync, t, toClient, World } from "synchronisable";
import { expect, test } from "vitest";
import { range } from "../../support/box.js";
import { Chest, camp, classes, Item, namesOf, textOf } from "../../support/camp.js";
import { failure, framesTo, play } from "../../support/game.js";

test("a child is seen while its parent is, wherever it says that it is", async () => {
  const { chest, item, join, settle, world } = camp();
  const [near, far] = [chest(), chest({ x: 500 })];
  const bag = chest({ x: 9999 }, { parent: near });
  item("sword", bag);
  item("treasure", far);
  chest({ label: "inner" }, { parent: far });
  const { client, ...alice } = await join();
  const frames = framesTo(alice);
  expect([client.all(Chest).size, namesOf(client.all(Item))]).toEqual([2, ["sword"]]);
  expect(world.near(Chest, { x: 0, y: 0, radius: 50 })).toEqual([near]);
  world.setAudience(near, "owner");
  await settle();
  expect(client.all(Item).size).toBe(0);
  expect(textOf(frames)).not.toContain("treasure");
  far.x = 0;
  await settle();
  expect(textOf(frames)).toContain("treasure");
});

test("an item without a parent is its owner's alone, and an owner sees its own under a hidden parent", async () => {
  const { chest, item, join, settle, world } = camp();
  const [alice, bob] = [await join(), await join()];
  const far = chest({ x: 500 });
  const ring = item("ring", far, { owner: alice.peer });
  item("held", null, { owner: alice.peer });
  item("lost", null);
  await settle();
  expect([namesOf(alice.client.all(Item)).sort(), bob.client.all(Item).size]).toEqual([["held", "ring"], 0]);
  const seen = [];
  alice.client.watchParent(alice.see(ring), (parent, before) => seen.push([parent?.objectID, before?.objectID]), {
    immediate: true,
  });
  for (const x of [0, 500]) {
    far.x = x;
    await settle();
  }
  expect(seen).toEqual([
    [undefined, undefined],
    [far.objectID, undefined],
    [undefined, far.objectID],
  ]);
  expect(world.parentOf(ring)).toBe(far);
});

test.each([true, false])("callbacks come parents first and go children first, with a grid: %s", async (placed) => {
  const { chest, item, join, settle, world } = camp({ placed });
  const { client } = await join();
  const log = [];
  const watch = (copy) => {
    const where = () => `${copy.name ?? copy.label} in ${client.parentOf(copy)?.label}`;
    log.push(`+${where()}`);
    return () => log.push(`-${where()}`);
  };
  client.each(Object, watch);
  const gem = item("gem", null);
  const bag = chest({ label: "bag" });
  const box = chest({ label: "box" });
  world.setParent(gem, bag);
  world.setParent(bag, box);
  await settle();
  const late = [];
  client.each(Chest, ({ label }) => late.push(label));
  expect(late).toEqual(["box", "bag"]);
  world.despawn(box);
  await settle();
  expect(log).toEqual([
    "+box in undefined",
    "+bag in box",
    "+gem in bag",
    "-gem in bag",
    "-bag in box",
    "-box in undefined",
  ]);
  expect([world.has(gem), world.parentOf(gem), world.childrenOf(box)]).toEqual([false, null, []]);
});

test("a move keeps the instance, and every callback finds the item in one place", async () => {
  const { chest, item, join, tick, world } = camp();
  const [from, to] = [chest(), chest()];
  const [sword, shield] = [item("sword", from), item("shield", to)];
  const { client, see } = await join();
  const copy = see(sword);
  const places = [];
  const look = () => places.push([from, to].map((each) => namesOf(client.childrenOf(see(each), Item))));
  client.watch(see(from), "label", look);
  client.watchParent(copy, look);
  from.label = "empty";
  world.setParent(sword, to);
  await tick();
  expect(places).toEqual(Array(2).fill([[], ["sword", "shield"]]));
  expect(see(sword)).toBe(copy);
  expect([world.childrenOf(to), world.childrenOf(to, Chest)]).toEqual([[sword, shield], []]);
});

test("a cycle, a foreign or despawned parent, and nesting too deep are refused, and change nothing", () => {
  const { chest, world } = camp();
  const outer = chest();
  const inner = chest({}, { parent: outer });
  expect(() => world.setParent(outer, inner)).toThrow(failure("parent-cycle", "Chest"));
  expect(() => world.setParent(outer, outer)).toThrow(failure("parent-cycle", "itself"));
  expect(() => world.setParent(inner, new World({ classes }).spawn(new Chest()))).toThrow(failure("other-world"));
  expect(() => world.setParent(inner, undefined)).toThrow(failure("not-spawned", "or null"));
  const gone = chest();
  world.despawn(gone);
  expect(() => chest({}, { parent: gone })).toThrow(failure("not-spawned", "despawned"));
  const deepest = range(64).reduce((parent) => chest({}, { parent }), chest());
  expect(() => chest({}, { parent: deepest })).toThrow(failure("too-deep", "64"));
  expect(() => world.setParent(outer, world.parentOf(deepest))).toThrow(failure("too-deep"));
  expect([world.parentOf(outer), world.parentOf(inner), world.all(Chest).size]).toEqual([null, outer, 67]);
});

test("a peer's leaving destroys nobody else's property, nor what it has put away", async () => {
  const { chest, item, join, settle, world } = camp();
  const [alice, bob] = [await join({ auth: "alice" }), await join()];
  const owner = alice.peer;
  const [avatar, store] = [chest({}, { owner }), chest()];
  item("carried", avatar, { owner });
  item("unowned", avatar);
  item("borrowed", avatar, { owner: bob.peer });
  item("heirloom", avatar, { owner: { identity: "alice" } });
  item("stored", store, { owner });
  item("rider", store, { owner, onOwnerLeave: "despawn" });
  alice.client.close();
  await settle();
  expect(Array.from(world.all(Item), (each) => [each.name, each.ownerID, world.parentOf(each)])).toEqual([
    ["borrowed", bob.peer.id, null],
    ["heirloom", null, null],
    ["stored", null, store],
  ]);
});

test("a client's despawn takes its own contents, and detaches another's", async () => {
  const { item, join, settle, world } = camp();
  world.allowSpawn(Chest);
  const [alice, bob] = [await join(), await join()];
  const made = new Chest();
  void alice.client.spawn(made);
  await settle();
  item("mine", world.get(made.objectID), { owner: alice.peer });
  item("his", world.get(made.objectID), { owner: bob.peer });
  void alice.client.despawn(made);
  await settle();
  expect(namesOf(world.all(Item))).toEqual(["his"]);
});

test.each([true, false])(
  "under a budget a family arrives whole, and a move does not wait, with a grid: %s",
  async (placed) => {
    const { chest, item, dial, tick, settle, world } = camp({ placed, limits: { bytesPerSecond: 1500 } });
    const chests = range(20, () => chest());
    for (const parent of chests)
      range(10, (i) => item(`item ${i}`, parent, { audience: i % 2 ? "everyone" : () => true }));
    const { client, see } = dial();
    const counts = new Set();
    const stop = client.on("update", () => counts.add(client.all(Item).size / client.all(Chest).size));
    await tick(20);
    counts.delete(NaN);
    expect([...counts]).toEqual([10]);
    stop();
    const [had, waiting] = [chests.find(see), chests.find((each) => !see(each))];
    const [moved] = world.childrenOf(had);
    const copy = see(moved);
    world.setParent(moved, waiting);
    await tick();
    expect(client.childrenOf(see(waiting))).toHaveLength(11);
    expect(client.parentOf(copy)).toBe(see(waiting));
    await settle();
  },
);

test("resting contents cost a send no audience call, unless their own is a function and their chest is in view", async () => {
  const { chest, item, join, tick } = camp();
  let asked = 0;
  const audience = () => ++asked > 0;
  for (const x of [0, 500, 600]) range(100, () => item("", chest({ x }), { audience }));
  await join();
  asked = 0;
  await tick();
  expect(asked).toBe(100);
});

test("a view that follows a rider stays on the cart", async () => {
  const { chest, join, settle, world } = camp();
  const { peer, see } = await join();
  const [cart, tree] = [chest({ x: 1000 }), chest({ x: 1050 })];
  const rider = chest({ x: 1001 }, { owner: peer });
  peer.view = { follow: rider, radius: 100 };
  world.setParent(rider, cart);
  rider.x = 1;
  await settle();
  expect([see(cart), see(tree)]).not.toContain(undefined);
});

test("what is taken out of a private bag because its holder has left stays private", async () => {
  const { chest, join, settle, world } = camp();
  const [ada, bob] = [await join({ auth: "ada" }), await join()];
  const bag = chest({}, { owner: ada.peer, audience: "owner", parent: chest({}, { owner: ada.peer }) });
  const diary = chest({}, { owner: { identity: "ada" }, parent: bag });
  ada.client.close();
  await settle();
  expect([world.has(diary), bob.see(diary), !!(await join({ auth: "ada" })).see(diary)]).toEqual([
    true,
    undefined,
    true,
  ]);
});

test("what was hidden from its own owner is not shown to them by being taken out", async () => {
  const { chest, join, settle, world } = camp();
  const [ada, bob] = [await join({ auth: "ada" }), await join({ auth: "bob" })];
  const bag = chest({}, { owner: ada.peer, audience: "owner" });
  const curse = chest({}, { owner: bob.peer, parent: bag, audience: (peer) => peer !== bob.peer });
  const eve = await join();
  ada.client.close();
  await settle();
  expect([world.has(curse), bob.see(curse), eve.see(curse)]).toEqual([true, undefined, undefined]);
});

test("a call on a child arrives with its parent, though both are despawned before any peer has had them", async () => {
  const heard = [];
  class Bomb extends Synchronisable {
    @sync(toClient, t.array(t.int())) marks = [1];
    @rpc(toClient, []) explode() {
      heard.push(client.parentOf(this).marks);
    }
  }
  const { world, join, settle } = play({ classes: { Bomb } });
  const { client } = await join();
  const crate = world.spawn(Object.assign(new Bomb(), { marks: [7] }));
  world.spawn(new Bomb(), { parent: crate }).explode();
  world.despawn(crate);
  await settle();
  expect(heard).toEqual([[7]]);
});
