import type { Motion } from "synchronisable";
import { obstacleAt } from "../shared/arena.js";
import { ahead, distance, type Point } from "../shared/geometry.js";
import type { Player, Snowball } from "../shared/objects.js";
import { COLOURS, HIT_RADIUS, SNOWBALL_RADIUS, SNOWBALL_RANGE, SNOWBALL_SPEED, TICK_RATE } from "../shared/rules.js";
import type { Drawable, Pen } from "./art/pen.js";
import { drawSnowball } from "./art/snowball.js";
import { settings } from "./settings.js";

/** A snowball that the server sends. Dead reckoning draws it where it is by now, which is what a dodger needs. */
export class SnowballView implements Drawable {
  position: Point;
  private readonly start: Point;

  constructor(
    private readonly motion: Motion,
    private readonly snowball: Snowball,
  ) {
    this.position = this.start = { x: snowball.x, y: snowball.y };
  }

  advance(): void {
    this.position = settings.reckoning ? this.motion.display(this.snowball) : this.snowball;
  }

  draw(pen: Pen): void {
    const { position, snowball } = this;
    const flown = Math.min(distance(this.start, position), SNOWBALL_RANGE);
    drawSnowball(pen, position, snowball.heading, flown, COLOURS[snowball.colour]);
  }
}

/** A snowball that this page's player threw. It is only a picture: the server's own decides who is hit. */
export class PredictedSnowball implements Drawable {
  position: Point;
  private readonly heading: number;
  private readonly colour: string;
  private flown = 0;

  constructor(
    { x, y, aim, colour }: Player,
    private readonly opponents: () => Point[],
    private readonly land: () => void,
  ) {
    this.position = { x, y };
    this.heading = aim;
    this.colour = COLOURS[colour];
  }

  advance(dt: number): void {
    // No longer strides than the server's, or a slow frame would carry it through somebody.
    const strides = Math.ceil(dt * TICK_RATE);
    for (let i = 0; i < strides; i++) {
      this.position = ahead(this.position, this.heading, (SNOWBALL_SPEED * dt) / strides);
      this.flown += (SNOWBALL_SPEED * dt) / strides;
      if (!this.stopped) continue;
      this.land();
      return;
    }
  }

  private get stopped(): boolean {
    if (this.flown >= SNOWBALL_RANGE || obstacleAt(this.position, SNOWBALL_RADIUS)) return true;
    return this.opponents().some((opponent) => distance(opponent, this.position) < HIT_RADIUS);
  }

  draw(pen: Pen): void {
    drawSnowball(pen, this.position, this.heading, this.flown, this.colour);
  }
}
