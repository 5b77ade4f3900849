import { grid, message, rpc, Synchronisable, sync, t, toClient, toServer } from "synchronisable";
import { expect, test } from "vitest";
import { range } from "../../support/box.js";
import { failure, play } from "../../support/game.js";

const chestRef = t.ref(() => Chest);

class Chest extends Synchronisable {
  @sync(toClient, t.int()) x = 0;
  @sync(toClient, t.int()) swords = 0;

  @rpc(toServer, [chestRef], { callers: "everyone" })
  give(to) {
    this.swords--;
    to.swords++;
  }

  @rpc(toServer, [chestRef], { callers: "everyone" })
  async giveLater(to) {
    await null;
    this.give(to);
  }
}

const messages = { look: message(chestRef), build: message(undefined, chestRef) };
const interest = grid({ x: "x", y: "x", cell: 10 });
const around = (x) => ({ x, y: x, radius: 5 });

async function start(options = {}) {
  const game = play({ classes: { Chest }, messages, ...options });
  const alice = await game.join();
  if (options.interest) alice.peer.view = { x: 0, y: 0, radius: 1e6 };
  const chests = range(2, () => game.world.spawn(new Chest(), { owner: alice.peer }));
  for (const chest of chests) game.world.sleep(chest);
  await game.settle();
  return { ...game, alice, chests };
}

test.each(["give", "giveLater"])(
  "a sword that %s moves between two sleepers is in one of them in every frame",
  async (call) => {
    const { alice, chests, tick, settle } = await start();
    chests[0].swords = 1;
    await settle();
    const [from, to] = chests.map(alice.see);
    const frames = new Set();
    alice.client.on("update", () => frames.add(from.swords + to.swords));
    const atReply = from[call](to).then(() => to.swords);
    await tick(40);
    expect([[...frames], await atReply]).toEqual([[1], 1]);
  },
);

test.each([
  ["get", (world, chest) => world.get(chest.objectID)],
  ["near", (world) => world.near(Chest, around(0))],
  ["ownedBy", (world, chest) => world.ownedBy(chest.owner)],
  ["changed", (world, chest) => world.changed(chest)],
  ["a message that the server sends", (_, chest) => chest.owner.send("look", chest)],
])("a sleeper is captured at the send after %s, and then sleeps on", async (_, handOut) => {
  const { world, alice, chests, tick } = await start({ interest });
  const [chest] = chests;
  alice.client.handle("look", () => {});
  const lateness = async (prepare) => {
    let late = 0;
    for (let i = 0; i < 5; i++) {
      prepare();
      chest.swords++;
      await tick();
      if (alice.see(chest).swords !== chest.swords) late++;
    }
    return late;
  };
  expect(await lateness(() => handOut(world, chest))).toBe(0);
  expect(await lateness(() => {})).toBeGreaterThan(3);
});

test("a reply's object does not wait for a busy budget", async () => {
  const { world, alice, tick } = await start();
  const movers = range(300, () => world.spawn(new Chest(), { priority: 1000 }));
  alice.peer.bytesPerSecond = 200;
  world.on("tick", () => movers.map((mover) => mover.x++));
  world.handle("build", () => world.spawn(Object.assign(new Chest(), { swords: 7 })));
  await tick(5);
  const wall = alice.client.request("build");
  await tick(3);
  expect(await wall).toMatchObject({ swords: 7 });
});

test.each([0, 2000])("near finds what the game was handed and has moved far, among %i others", async (others) => {
  const { world, chests, tick } = await start({ interest });
  const [first, second] = chests;
  range(others, (i) => world.spawn(Object.assign(new Chest(), { x: -100 - i })));
  const found = [];
  const moveAndLook = (chest, x) =>
    found.push(world.near(Chest, around(Object.assign(chest, { x }).x)).includes(chest));
  world.on("tick", () => {
    moveAndLook(world.near(Chest, around(0))[0], 1000);
    moveAndLook(world.get(second.objectID), 2000);
    for (const chest of world.all(Chest)) {
      world.near(Chest, around(9e5));
      if (chest === first) moveAndLook(chest, 3000);
    }
    for (const chest of world.all(Chest)) if (chest === second) chest.x = 4000;
    found.push(world.near(Chest, around(4000)).length === 1);
  });
  await tick();
  expect(found).toEqual([true, true, true, true]);
});

test("has tells a live instance from any other, on both sides", async () => {
  const { world, alice, chests, settle } = await start();
  const [chest, copy] = [chests[0], alice.see(chests[0])];
  const answers = () => [chest, copy, new Chest(), null].map((each) => `${+world.has(each)}${+alice.client.has(each)}`);
  expect(answers()).toEqual(["10", "01", "00", "00"]);
  await settle(world.despawn(chest));
  expect(answers()).toEqual(["00", "00", "00", "00"]);
  expect(() => world.changed(chest)).toThrow(failure("not-spawned"));
});
