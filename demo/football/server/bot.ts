import { attackOf, clamp, distance, HALF_LENGTH, HALF_WIDTH, type Point, turnTo } from "../shared/pitch.js";
import { type Ball, type Car, FULL_TANK, type Input, type Match, TICK_RATE } from "../shared/rules.js";

/** Of each team, the car nearest to the ball attacks, the next follows up, and the last guards the goal. */
export class Bot {
  private slowTicks = 0;
  private escapeTicks = 0;
  private escape: Point = { x: 0, y: 0 };

  constructor(
    private readonly car: Car,
    private readonly match: Match,
    private readonly ball: Ball,
    private readonly cars: Car[],
  ) {}

  read(): Input {
    const { car, ball } = this;
    if (this.match.phase !== "play") return { x: 0, y: 0, boost: false };
    if (this.escapeTicks > 0) {
      this.escapeTicks--;
      return { ...this.escape, boost: false };
    }
    const gap = distance(car.position, ball.position);
    const rank = this.cars.filter(
      ({ team, position }) => team === car.team && distance(position, ball.position) < gap,
    ).length;
    const target = rank === 0 ? this.attack() : this.cover(rank);
    const way = direction(car.position, target);
    const throttle = rank === 0 ? 1 : Math.min(1, Math.max(0, distance(car.position, target) - 1.5) / 3);
    this.checkStuck(way, throttle);
    const hasFuel = car.fuel > (car.boosting ? 10 : FULL_TANK * 0.8);
    const boost = rank === 0 && hasFuel && Math.abs(turnTo(car.heading, way)) < 0.25;
    return { x: way.x * throttle, y: way.y * throttle, boost };
  }

  private attack(): Point {
    const { position, velocity } = this.ball;
    const lead = Math.min(0.4, distance(this.car.position, position) / 25);
    const ball = { x: position.x + velocity.x * lead, y: position.y + velocity.y * lead };
    const shot = direction(ball, { x: attackOf(this.car.team) * (HALF_LENGTH + 2), y: 0 });
    const approach = direction(this.car.position, ball);
    const linedUp = approach.x * shot.x + approach.y * shot.y;
    const back = linedUp > 0.75 ? 0.9 : 3;
    // From the wrong side it goes round the ball, or it would shoot at its own goal.
    const aside = linedUp < 0 ? 2.5 * (Math.sign(approach.x * shot.y - approach.y * shot.x) || 1) : 0;
    return {
      x: clamp(ball.x - shot.x * back - shot.y * aside, HALF_LENGTH - 0.5),
      y: clamp(ball.y - shot.y * back + shot.x * aside, HALF_WIDTH - 0.8),
    };
  }

  private cover(rank: number): Point {
    const { x, y } = this.ball.position;
    const side = attackOf(this.car.team);
    if (rank === 1) return { x: clamp(x - side * 9, HALF_LENGTH - 5), y: y * -0.3 };
    return { x: -side * (HALF_LENGTH - 4), y: clamp(y, 3) };
  }

  /** Backs out of a shoving match. The random part keeps two bots from meeting the same way for ever. */
  private checkStuck(way: Point, throttle: number): void {
    const slow = throttle > 0.5 && Math.hypot(this.car.velocity.x, this.car.velocity.y) < 2;
    this.slowTicks = slow ? this.slowTicks + 1 : 0;
    if (this.slowTicks < TICK_RATE) return;
    const angle = Math.atan2(-way.y, -way.x) + (Math.random() - 0.5) * 3;
    this.escape = { x: Math.cos(angle), y: Math.sin(angle) };
    this.escapeTicks = Math.round(TICK_RATE * (0.4 + Math.random() * 0.5));
    this.slowTicks = 0;
  }
}

function direction(from: Point, to: Point): Point {
  const length = distance(from, to) || 1;
  return { x: (to.x - from.x) / length, y: (to.y - from.y) / length };
}
