// What the server and every page both run. Goals are the server's alone: see server/referee.ts.
import { predicted, predictedSet, type Step, Synchronisable, sync, t, toClient } from "synchronisable";
import { collide } from "./physics.js";
import { clamp, type Point, TEAMS, type Team, turnTo } from "./pitch.js";

export const TICK_RATE = 30;
export const KICKOFF_TICKS = 3 * TICK_RATE;
export const GOAL_TICKS = 2 * TICK_RATE;
export const MATCH_TICKS = 180 * TICK_RATE;
export const FULL_TANK = 120;
const BURN = 3;
const THRUST = 24;
const BOOST_THRUST = 46;
const TURN_RATE = 5.5;
const DRAG = 2;
const GRIP = 7;

const vector = t.struct({ x: t.float32(), y: t.float32() });
const axis = t.fixed(0.02, { min: -1, max: 1 });

/** Where the driver wants to go, on the pitch's axes, so that a stick, keys and a bot all say it the same way. */
export interface Input extends Point {
  boost: boolean;
}

export class Ball extends Synchronisable {
  @sync(toClient, vector, { smooth: "interpolate" }) position: Point = { x: 0, y: 0 };
  @sync(toClient, vector) velocity: Point = { x: 0, y: 0 };
}

export class Car extends Synchronisable {
  @sync(toClient, t.enum(TEAMS)) team: Team = "blue";
  @sync(toClient, t.int()) number = 1;
  @sync(toClient, vector, { smooth: "interpolate" }) position: Point = { x: 0, y: 0 };
  @sync(toClient, vector) velocity: Point = { x: 0, y: 0 };
  @sync(toClient, t.angle(14), { smooth: "interpolate" }) heading = 0;
  @sync(toClient, t.int()) fuel = FULL_TANK;
  @sync(toClient, t.boolean()) boosting = false;

  @predicted(t.struct({ x: axis, y: axis, boost: t.boolean() }))
  drive(input: Input, { dt }: Step): void {
    this.boosting = input.boost && this.fuel >= BURN;
    if (this.boosting) this.fuel -= BURN;
    // No refill while the button is held, or an empty tank would splutter.
    else if (!input.boost) this.fuel = Math.min(FULL_TANK, this.fuel + 1);

    const throttle = Math.min(1, Math.hypot(input.x, input.y));
    const turn = throttle > 0 ? turnTo(this.heading, input) : 0;
    this.heading += clamp(turn, TURN_RATE * dt);
    // Easing off in a sharp turn keeps it tight.
    const thrust = this.boosting ? BOOST_THRUST : THRUST * throttle * Math.max(0.2, Math.cos(turn));

    const [cos, sin] = [Math.cos(this.heading), Math.sin(this.heading)];
    const { x, y } = this.velocity;
    const forward = (x * cos + y * sin) * (1 - DRAG * dt) + thrust * dt;
    const sideways = (y * cos - x * sin) * (1 - GRIP * dt);
    this.velocity = { x: forward * cos - sideways * sin, y: forward * sin + sideways * cos };
  }
}

/** A member of the set, so that a page predicts the very tick at which the cars are let go. */
export class Match extends Synchronisable {
  @sync(toClient, t.enum(["kickoff", "play", "goal", "over"])) phase: "kickoff" | "play" | "goal" | "over" = "kickoff";
  /** Ticks until a phase other than play ends. */
  @sync(toClient, t.int()) wait = KICKOFF_TICKS;
  @sync(toClient, t.int()) ticksLeft = MATCH_TICKS;
  @sync(toClient, t.struct({ blue: t.int(), orange: t.int() })) score: Record<Team, number> = { blue: 0, orange: 0 };
  @sync(toClient, t.enum(TEAMS)) scorer: Team = "blue";
}

export const classes = { Ball, Car, Match };

export const football = predictedSet({
  classes: [Ball, Car, Match],
  step(members, { dt }): void {
    const match = members.find((member) => member instanceof Match);
    const ball = members.find((member) => member instanceof Ball);
    const cars = members.filter((member) => member instanceof Car);
    if (!match || !ball) return;

    if (match.wait > 0) match.wait--;
    if (match.phase === "play" && match.ticksLeft > 0) match.ticksLeft--;
    if (match.phase === "kickoff") {
      for (const car of cars) Object.assign(car, { velocity: { x: 0, y: 0 }, fuel: FULL_TANK });
      if (match.wait === 0) match.phase = "play";
    } else {
      collide(ball, cars, dt);
    }
  },
});
