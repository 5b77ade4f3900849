import { Synchronisable, sync } from "synchronisable";
import { expect, test } from "vitest";
import { Actor, duo, history, hooked } from "../../support/actors.js";

test.each([30, 10])("a sleeper is compared once a second until it wakes, at %i sends a second", async (sendRate) => {
  let reads = 0;
  class Rock extends Synchronisable {
    @sync() get mass() {
      reads++;
      return 1;
    }
  }
  const { world, tick } = await duo({ classes: { Rock }, sendRate });
  const readsPerSecond = async () => {
    await tick(3);
    reads = 0;
    await tick(90);
    return reads / 3;
  };
  const [rock] = world.all(Rock);
  world.setOwner(rock, null);
  world.sleep(rock);
  expect(await readsPerSecond()).toBe(1);
  world.wake(rock);
  expect(await readsPerSecond()).toBe(sendRate);
});

test("changes to sleepers arrive within a second", async () => {
  const { world, bob, tick, settle } = await duo();
  const sleepers = Array.from({ length: 70 }, () => world.spawn(new Actor()));
  for (const sleeper of sleepers) world.sleep(sleeper);
  await settle();
  for (const sleeper of sleepers) sleeper.bag.push(1);
  await tick(30);
  expect(sleepers.map((sleeper) => bob.see(sleeper).bag)).toEqual(Array(70).fill([1]));
});

/** Alice's actor, asleep, with changes that no client has heard of. */
async function stale(audience = "everyone") {
  const game = await duo();
  const { world, actor, bob, tick } = game;
  world.setAudience(actor, audience);
  world.sleep(Object.assign(actor, { hp: 1, secret: 1 }));
  await tick(2);
  // Its turn has just passed once a change gets through.
  for (actor.x = 1; game.mine.x !== 1; ) await tick();
  Object.assign(actor, { hp: 2, secret: 2 });
  await tick(2);
  expect(game.mine.hp).toBe(1);
  return { ...game, theirs: bob.see(actor) };
}

test("a sleeper is captured when it is despawned", async () => {
  const { world, actor, mine, tick } = await stale();
  world.despawn(actor);
  await tick();
  expect(mine).toMatchObject({ hp: 2, secret: 2 });
});

test("a sleeper is captured when it is handed over, so no stale secret goes out", async () => {
  const { world, actor, bob, theirs, settle } = await stale();
  const secrets = history(bob, theirs, "secret");
  world.setOwner(actor, bob.peer);
  await settle();
  expect(secrets).toEqual([2]);
});

test("a sleeper is captured for a joiner, and the others get that change too", async () => {
  const { join, theirs, tick } = await stale();
  const seen = [];
  await join(hooked({ create: ({ hp }) => seen.push(hp) }));
  await tick();
  expect([seen, theirs.hp]).toEqual([[2], 2]);
});

test("a sleeper is captured when its audience admits a new peer", async () => {
  const { actor, bob, tick } = await stale((peer, actor) => actor.owner === peer || !!peer.data.invited);
  bob.peer.data.invited = true;
  await tick();
  expect(bob.see(actor).hp).toBe(2);
});

test("a sleeper that takes a write is captured at the next send", async () => {
  const { mine, theirs, tick } = await stale();
  mine.score++;
  await tick(3);
  expect(theirs).toMatchObject({ score: 1, hp: 2 });
});
