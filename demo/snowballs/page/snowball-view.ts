import type { Motion } from "synchronisable";
import { obstacleAt } from "../shared/arena.js";
import { ahead, distance, type Point } from "../shared/geometry.js";
import type { Snowball } from "../shared/objects.js";
import { COLOURS, HIT_RADIUS, SNOWBALL_RADIUS, SNOWBALL_RANGE, SNOWBALL_SPEED, TICK_RATE } from "../shared/rules.js";
import type { Drawable, Pen } from "./art/pen.js";
import { drawSnowball } from "./art/snowball.js";
import type { Effects } from "./effects.js";
import { settings } from "./settings.js";

export class SnowballView implements Drawable {
  position: Point;
  private readonly start: Point;
  /** This page's own throw is a round trip ahead of the server's, so following the copy would pull it back. */
  private readonly predicted: boolean;
  private landed = false;

  constructor(
    private readonly motion: Motion,
    private readonly snowball: Snowball,
    private readonly effects: Effects,
    private readonly opponents: () => Point[],
  ) {
    this.position = this.start = { x: snowball.x, y: snowball.y };
    this.predicted = !this.confirmed && settings.prediction;
  }

  advance(dt: number): void {
    if (this.predicted) this.fly(dt);
    // Dead reckoning draws it where it is by now, which is what a dodger needs.
    else this.position = settings.reckoning ? this.motion.display(this.snowball) : this.snowball;
  }

  draw(pen: Pen): void {
    if (!this.visible) return;
    const { position, snowball } = this;
    drawSnowball(pen, position, snowball.heading, Math.min(this.flown, SNOWBALL_RANGE), COLOURS[snowball.colour]);
  }

  remove(): void {
    if (this.visible) this.effects.splat(this.predicted ? this.position : this.snowball);
  }

  private get confirmed(): boolean {
    return this.snowball.objectID > 0;
  }

  private get visible(): boolean {
    return this.predicted ? !this.landed : this.confirmed;
  }

  private get flown(): number {
    return distance(this.start, this.position);
  }

  /** Only the picture: the server decides who is hit. */
  private fly(dt: number): void {
    // No longer strides than the server's, or a slow frame would carry it through somebody.
    const strides = Math.ceil(dt * TICK_RATE);
    for (let i = 0; i < strides && !this.landed; i++) {
      this.position = ahead(this.position, this.snowball.heading, (SNOWBALL_SPEED * dt) / strides);
      this.landed = this.blocked;
      if (this.landed) this.effects.splat(this.position);
    }
  }

  private get blocked(): boolean {
    if (this.flown >= SNOWBALL_RANGE || obstacleAt(this.position, SNOWBALL_RADIUS)) return true;
    return this.opponents().some((opponent) => distance(opponent, this.position) < HIT_RADIUS);
  }
}
