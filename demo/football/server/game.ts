import type { World } from "synchronisable";
import { TEAMS } from "../shared/pitch.js";
import { Ball, Car, classes, football, Match, TICK_RATE } from "../shared/rules.js";
import { Bot } from "./bot.js";
import { Referee } from "./referee.js";
import { fillSeats } from "./seats.js";

export const worldOptions = {
  classes,
  predict: football,
  tickRate: TICK_RATE,
  guests: true,
  // Long enough for a reload, and short enough that a closed tab's car is soon a bot's.
  limits: { resumeMs: 10_000 },
};

/** Without `bots`, the cars that nobody drives stay parked. */
export function runGame(world: World, { bots }: { bots: boolean }): void {
  const match = world.spawn(new Match());
  const ball = world.spawn(new Ball());
  const cars = [1, 2, 3].flatMap((number) =>
    TEAMS.map((team) => world.spawn(Object.assign(new Car(), { team, number }), { onOwnerLeave: "keep" })),
  );
  const referee = new Referee(world, match, ball, cars);
  referee.kickOff();
  world.on("tick", () => referee.judge());
  fillSeats(world, cars, bots ? (car) => new Bot(car, match, ball, cars) : undefined);
}
