import { memoryStorage, persist } from "synchronisable/storage";
import { simulate } from "synchronisable/testing";
import { expect, test } from "vitest";
import { runGame, worldOptions } from "../../demo/homestead/server/game.js";
import { Valley } from "../../demo/homestead/server/valley.js";
import { Building } from "../../demo/homestead/shared/building.js";
import { classes } from "../../demo/homestead/shared/classes.js";
import { Container } from "../../demo/homestead/shared/container.js";
import { Farmer } from "../../demo/homestead/shared/farmer.js";
import { Land } from "../../demo/homestead/shared/land.js";

const [CLEAR, TREE, SOIL] = [167, 108, 190];

/** Ada has built a chest, which came with a bag. She has 2 wood left, and Bob has 6. */
async function start() {
  const game = simulate({ ...worldOptions(() => game.world), delay: 60, jitter: 40 });
  runGame(game.world);
  await persist(game.world, { storage: memoryStorage() });
  const enter = async (name: string, secret = name.repeat(16)) => {
    const { client, network } = await game.join({ classes, auth: { name, secret } });
    return { client, network, land: client.one(Land), pack: client.owned(Farmer)[0].pack };
  };
  /** The text of the refusal, or "done". */
  const outcome = async (call: unknown) => {
    const result = Promise.resolve(call).then(
      () => "done",
      (error) => error.message,
    );
    await game.settle();
    return result;
  };
  const [ada, bob] = [await enter("Ada"), await enter("Bob")];
  await outcome(ada.land.build(CLEAR, "chest", ada.pack));
  return { game, enter, outcome, ada, bob, mine: ada.client.one(Building), theirs: bob.client.one(Building) };
}

const total = (containers, item: string): number =>
  [...containers]
    .flatMap(({ slots }) => slots)
    .reduce((sum, stack) => sum + (stack?.item === item ? stack.count : 0), 0);

test("of two who grab one stack, both see it at once and one keeps it", async () => {
  const { game, outcome, ada, bob, mine, theirs } = await start();
  await outcome(ada.pack.move(0, "wood", mine.store, 1));
  bob.network.delay = 200;
  mine.store.move(1, "wood", ada.pack, 5);
  const late = theirs.store.move(1, "wood", bob.pack, 5);
  expect([ada.pack.slots[5]?.count, bob.pack.slots[5]?.count]).toEqual([2, 2]);
  expect(await outcome(late)).toBe("Somebody was quicker");
  expect([ada.pack.slots[5]?.count, bob.pack.slots[5], total(game.world.all(Container), "wood")]).toEqual([2, null, 8]);
});

test("racing moves neither make nor lose anything, and a bag's parent is where it lies", async () => {
  const { game, ada, bob } = await start();
  let seed = 1;
  const pick = (list) => {
    seed = (seed * 48_271) % 2_147_483_647;
    return list[seed % list.length];
  };
  for (const { land, pack } of [ada, bob]) land.gather(111, pack);
  const results = { done: 0, refused: 0 };
  for (let round = 0; round < 400; round++) {
    for (const { client } of [ada, bob]) {
      const containers = [...client.all(Container)];
      const stacks = containers.flatMap((from) =>
        from.slots.flatMap((stack, index) => (stack ? [{ from, index, stack }] : [])),
      );
      if (stacks.length === 0) continue;
      const [{ from, index, stack }, to] = [pick(stacks), pick(containers)];
      from.move(index, stack.item, to, pick([0, 1, 2, 3])).then(
        () => results.done++,
        () => results.refused++,
      );
    }
    await game.tick(2);
  }
  await game.settle();
  const all = [...game.world.all(Container)];
  expect(["wood", "stone", "bag"].map((item) => total(all, item))).toEqual([8, 3, 1]);
  expect(game.world.parentOf(all.find((each) => each.isBag))).toBe(all.find((each) => total([each], "bag")));
  expect(Math.min(results.done, results.refused)).toBeGreaterThan(20);
});

test("a lock stops moves that are already on their way, and hides the chest's bag too", async () => {
  const { outcome, ada, bob, mine, theirs } = await start();
  await outcome(ada.pack.move(0, "wood", mine.store.slots[0].bag, 0));
  const { store } = theirs;
  bob.network.delay = 200;
  mine.lock(true);
  const thefts = [
    store.slots[0].bag.move(0, "wood", bob.pack, 1),
    store.move(0, "bag", bob.pack, 2),
    bob.pack.move(0, "wood", store, 0),
  ];
  for (const theft of thefts) expect(await outcome(theft)).not.toBe("done");
  expect([theirs.store, [...bob.client.all(Container)]]).toEqual([null, [bob.pack]]);
  expect(bob.pack.slots.filter(Boolean)).toEqual([{ item: "wood", count: 6, bag: null }]);
  expect(await outcome(mine.store.move(0, "bag", ada.pack, 0))).toBe("done");
});

test("a lock holds even against a player who sees inside", async () => {
  const { game, outcome, bob, mine, theirs } = await start();
  game.world.setAudience([...game.world.all(Building)][0].store, "everyone");
  await outcome(mine.lock(true));
  expect(await outcome(theirs.store.move(0, "bag", bob.pack, 1))).toBe("That is locked");
  expect(await outcome(bob.pack.move(0, "wood", theirs.store.slots[0].bag, 0))).toBe("That is locked");
});

test("only its owner locks or demolishes a building, also after a logout", async () => {
  const { game, enter, outcome, ada, mine, theirs } = await start();
  await outcome(ada.pack.move(0, "wood", mine.store.slots[0].bag, 0));
  expect(await outcome(mine.demolish())).toBe("Empty the chest first");
  await outcome(mine.store.move(0, "bag", ada.pack, 0));
  ada.client.close();
  await game.settle();
  await outcome(theirs.lock(true));
  await outcome(theirs.demolish());
  expect([...game.world.all(Building)].map(({ locked }) => locked)).toEqual([false]);

  const back = await enter("Ada");
  expect(await outcome(back.client.one(Building).demolish())).toBe("done");
  expect([game.world.all(Building).size, back.land.cover[CLEAR]]).toEqual([0, "none"]);
  expect(back.pack.slots[0].bag.slots[0].count).toBe(2);
});

test("a name needs its secret, in any case of letters", async () => {
  const { enter } = await start();
  await expect(enter("aDA", "x".repeat(48))).rejects.toThrow("That name is taken");
  await expect(enter("<b>")).rejects.toThrow("letters and digits");
});

test("gathering, growing and building follow the rules", async () => {
  const { game, outcome, ada, bob, mine } = await start();
  const { land, pack } = ada;
  expect(await outcome(land.paint(CLEAR, "water"))).toBe("Something is in the way");
  expect(await outcome(bob.land.build(CLEAR, "chest", bob.pack))).toBe("Build on clear, dry land");
  expect(await outcome(land.gather(TREE, mine.store))).toBe("Use your own backpack");
  await outcome(land.gather(TREE, pack));
  await outcome(land.gather(0, pack));
  expect(await outcome(land.build(CLEAR + 1, "cottage", pack))).toBe("You need 4 more stone in your backpack");
  expect(total([pack], "wood")).toBe(8);

  await outcome(land.sow(SOIL));
  const [valley] = game.world.all(Valley);
  for (const _stage of ["stalks", "wheat"]) valley.grow(60);
  await outcome(land.gather(SOIL, pack));
  expect(total([pack], "wheat")).toBe(3);
});
