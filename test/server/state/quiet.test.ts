import { Synchronisable, sync, t, toClient, toServer } from "synchronisable";
import { expect, test } from "vitest";
import { range } from "../../support/box.js";
import { play } from "../../support/game.js";

class Chest extends Synchronisable {
  @sync(toClient) open = false;
  @sync(toServer) wish = 0;
  @sync(toClient, t.array(t.struct({ count: t.int() }))) stacks = range(20, () => ({ count: 1 }));
  @sync(toClient, { audience: "owner" }) code = 7;
}

async function atRest() {
  const game = play({ classes: { Chest } });
  const chest = game.world.spawn(new Chest());
  const alice = await game.join();
  await game.tick(300);
  return { ...game, chest, alice };
}

test.each([
  ["a field", ({ chest }) => Object.assign(chest, { open: true })],
  ["an item", ({ chest }) => chest.stacks[19].count++],
  ["a spawn", ({ world }) => world.spawn(new Chest())],
  ["a despawn", ({ world, chest }) => world.despawn(chest)],
  ["an owner", ({ world, chest, alice }) => world.setOwner(chest, alice.peer)],
  ["an audience", ({ world, chest }) => world.setAudience(chest, "owner")],
])("in a world that has long been at rest, %s goes out in the next tick", async (_, change) => {
  const game = await atRest();
  let updates = 0;
  game.alice.client.on("update", () => updates++);
  change(game);
  await game.tick();
  expect(updates).toBe(1);
  game.check();
});

test("a member that is added to an item at rest is reported within 16 sends", async () => {
  const { chest, tick, takeErrors } = await atRest();
  chest.stacks[3].cursed = true;
  await tick(16);
  expect(takeErrors()).toEqual([expect.stringMatching(/^extra-member.*cursed/)]);
});

test("an idle link carries about one packet a second, and a busy one no acknowledgements of its own", async () => {
  const { world, chest, alice, tick } = await atRest();
  const kinds = [];
  alice.network.tap((_, bytes) => kinds.push(bytes[0]));
  await tick(30 * 60);
  expect(kinds.length).toBeLessThan(60);
  world.setOwner(chest, alice.peer);
  world.on("tick", () => chest.stacks[0].count++);
  for (let i = 0; i < 100; i++) {
    if (i === 10) kinds.length = 0;
    alice.see(chest).wish++;
    await tick();
  }
  expect(kinds.filter((kind) => kind === 4).length).toBeGreaterThan(170);
  expect(kinds).not.toContain(5);
});
