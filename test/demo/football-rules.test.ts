import { Motion } from "synchronisable";
import { simulate } from "synchronisable/testing";
import { expect, onTestFinished, test, vi } from "vitest";
import { runGame, worldOptions } from "../../demo/football/server/game.js";
import { distance, GOAL_DEPTH, HALF_LENGTH, HALF_WIDTH } from "../../demo/football/shared/pitch.js";
import { Ball, Car, football, MATCH_TICKS, Match } from "../../demo/football/shared/rules.js";

function start(bots: boolean, sendRate = 30) {
  const simulation = simulate({ ...worldOptions, sendRate, delay: 45, jitter: 30 });
  const { world } = simulation;
  runGame(world, { bots });
  return { ...simulation, world, ball: [...world.all(Ball)][0], match: [...world.all(Match)][0] };
}

test.each([30, 15, 10])("pushing the ball needs no correction at %i sends a second", async (sendRate) => {
  const { join, tick, ball } = start(false, sendRate);
  const { client } = await join();
  const motion = new Motion(client);
  motion.predict(football);
  // The input keeps changing, so that one run at the wrong tick would show.
  let reads = 0;
  motion.control(client.owned(Car)[0], () => ({ x: 0.5, y: 0.1 * Math.sin(reads++ / 3), boost: reads % 20 === 0 }));
  await tick(45);
  const before = { ...motion.stats };
  expect(ball.position).toEqual({ x: 0, y: 0 });

  await tick(130);

  expect(ball.position.x).toBeGreaterThan(5);
  expect(motion.stats.frames - before.frames).toBeGreaterThan(4 * sendRate);
  expect(motion.stats.corrections - before.corrections).toBe(0);
});

test("bots alone score, keep the ball moving and on the pitch, and start a new match", async () => {
  let seed = 1;
  const random = vi.spyOn(Math, "random").mockImplementation(() => {
    seed = (seed * 16807) % 2147483647;
    return seed / 2147483647;
  });
  onTestFinished(() => random.mockRestore());
  const { tick, ball, match } = start(true);
  match.ticksLeft = MATCH_TICKS / 3;

  let rest = { ...ball.position, ticksLeft: match.ticksLeft };
  while (match.phase !== "over") {
    await tick(5);
    if (distance(rest, ball.position) > 2) rest = { ...ball.position, ticksLeft: match.ticksLeft };
    expect(rest.ticksLeft - match.ticksLeft, "ticks with the ball in one place").toBeLessThan(300);
    expect(Math.abs(ball.position.x)).toBeLessThan(HALF_LENGTH + GOAL_DEPTH);
    expect(Math.abs(ball.position.y)).toBeLessThan(HALF_WIDTH);
  }
  expect(match.score.blue + match.score.orange).toBeGreaterThan(0);

  await tick(160);
  expect(match).toMatchObject({ phase: "kickoff", score: { blue: 0, orange: 0 }, ticksLeft: MATCH_TICKS });
});

test("players replace bots on alternate teams, and a free car goes to a spectator before a bot", async () => {
  const { world, join, tick, match } = start(true);
  const clients = [];
  for (let count = 0; count < 7; count++) clients.push((await join()).client);
  const teams = clients.map((client) => client.owned(Car)[0]?.team);
  expect(teams).toEqual(["blue", "orange", "blue", "orange", "blue", "orange", undefined]);

  const cars = [...world.all(Car)];
  const places = cars.map((car) => ({ ...car.position }));
  clients[0].close();
  await tick(10);
  expect(clients[6].owned(Car)[0].objectID).toBe(cars[0].objectID);
  clients[1].close();
  await tick(match.wait + 15);
  const moved = cars.map((car, index) => distance(car.position, places[index]) > 1);
  expect(moved).toEqual([false, true, false, false, false, false]);
});
