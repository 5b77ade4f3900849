import { Motion } from "synchronisable";
import { expect, test } from "vitest";
import { runGame, worldOptions } from "../../demo/snowballs/server/game.js";
import { newPlayer } from "../../demo/snowballs/server/player.js";
import { classes, Leaderboard, Player } from "../../demo/snowballs/shared/objects.js";
import { MAX_WARMTH } from "../../demo/snowballs/shared/rules.js";
import { play } from "../support/game.js";

/** One person on the pond, with 200 ms of round trip, and somebody else at the given place. */
async function start(place) {
  const { world, join, tick } = play({ ...worldOptions, delay: 100 });
  runGame(world, 0);
  const person = await join({ classes });
  const motion = new Motion(person.client);
  Object.assign(world.ownedBy(person.peer, Player)[0], { x: -60, y: 0 });
  const other = world.spawn(newPlayer(world, "Other", place));
  // Until the newcomers' shields are down.
  await tick(120);
  return { ...person, world, tick, motion, other, me: person.client.owned(Player)[0] };
}

test("a far player is on the leaderboard, but is not sent until they come near", async () => {
  const { client, see, tick, other } = await start({ x: 2000, y: 0 });
  expect(see(other)).toBeUndefined();
  expect(client.one(Leaderboard).leaders.map(({ name }) => name)).toEqual(["Player 1", "Other"]);

  other.x = 300;
  await tick(10);
  expect(see(other).name).toBe("Other");
});

test.each([
  [true, MAX_WARMTH - 1],
  [false, MAX_WARMTH],
])("a throw at a runner as displayed hits only with lag compensation (%s)", async (compensated, warmth) => {
  const { world, see, tick, motion, me, other } = await start({ x: 0, y: -150 });
  me.compensated = compensated;
  world.on("tick", (dt) => {
    other.y += 190 * dt;
  });
  // The snowball takes about three ticks to get there, so the thrower leads by that much.
  motion.control(me, () => ({ walkX: 0, walkY: 0, aim: 0, throwing: Math.abs(motion.display(see(other)).y + 16) < 4 }));
  await tick(60);
  expect(other.warmth).toBe(warmth);
});

test("a player whose page has gone quiet cannot be hit until it is back", async () => {
  const { world, tick, motion, me, other } = await start({ x: 60, y: 0 });
  world.control(other, () => ({ walkX: 0, walkY: 0, aim: Math.PI, throwing: true }));
  await tick(30);
  expect([me.away, me.warmth]).toEqual([true, MAX_WARMTH]);

  motion.control(me, () => ({ walkX: 0, walkY: 0, aim: 0, throwing: false }));
  await tick(30);
  expect(me.away).toBe(false);
  expect(me.warmth).toBeLessThan(MAX_WARMTH);
});
