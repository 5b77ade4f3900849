import { distance, type Point } from "../shared/geometry.js";
import type { Snowball } from "../shared/objects.js";
import { COLOURS } from "../shared/rules.js";
import type { Drawable, Pen } from "./art/pen.js";
import { drawSnowball } from "./art/snowball.js";
import type { Effects } from "./effects.js";
import { Glide } from "./glide.js";

export class SnowballView implements Drawable {
  readonly position: Glide;
  private readonly start: Point;
  private readonly colour: string;

  constructor(
    private readonly snowball: Snowball,
    private readonly effects: Effects,
  ) {
    this.position = new Glide(snowball);
    this.start = { x: snowball.x, y: snowball.y };
    this.colour = COLOURS[snowball.colour];
  }

  advance(dt: number): void {
    this.position.advance(dt);
  }

  draw(pen: Pen): void {
    drawSnowball(pen, this.position, this.snowball.heading, distance(this.start, this.position), this.colour);
  }

  remove(): void {
    this.effects.splat(this.snowball);
  }
}
