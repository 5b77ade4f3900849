import type { World } from "synchronisable";
import { attackOf, BALL_RADIUS, HALF_LENGTH, type Point } from "../shared/pitch.js";
import { type Ball, type Car, GOAL_TICKS, KICKOFF_TICKS, MATCH_TICKS, type Match, TICK_RATE } from "../shared/rules.js";

/** Blue's places, by the car's number. */
const SPOTS: Point[] = [
  { x: -8, y: 0 },
  { x: -12, y: 6 },
  { x: -18, y: -1 },
];

/** Goals and the final whistle are not predicted, so no page celebrates one that is then taken back. */
export class Referee {
  constructor(
    private readonly world: World,
    private readonly match: Match,
    private readonly ball: Ball,
    private readonly cars: Car[],
  ) {}

  judge(): void {
    const { match, ball } = this;
    if (match.phase === "play") {
      if (Math.abs(ball.position.x) > HALF_LENGTH + BALL_RADIUS) {
        match.scorer = ball.position.x > 0 ? "blue" : "orange";
        match.score[match.scorer]++;
        this.begin("goal", GOAL_TICKS);
      } else if (match.ticksLeft === 0) {
        this.begin("over", 5 * TICK_RATE);
      }
    } else if (match.wait === 0) {
      if (match.phase === "over") Object.assign(match, { score: { blue: 0, orange: 0 }, ticksLeft: MATCH_TICKS });
      this.kickOff();
    }
  }

  kickOff(): void {
    this.begin("kickoff", KICKOFF_TICKS);
    this.place(this.ball, { x: 0, y: 0 });
    for (const car of this.cars) {
      const side = attackOf(car.team);
      const { x, y } = SPOTS[car.number - 1];
      car.heading = side > 0 ? 0 : Math.PI;
      this.place(car, { x: x * side, y: y * side });
    }
  }

  private begin(phase: Match["phase"], wait: number): void {
    Object.assign(this.match, { phase, wait });
  }

  private place(body: Ball | Car, position: Point): void {
    Object.assign(body, { position, velocity: { x: 0, y: 0 } });
    this.world.teleport(body);
  }
}
