import type { Point } from "../shared/geometry.js";

/** Seconds by which the picture trails the state. */
const LAG = 0.045;

/** A drawn position that eases towards a synced one, as screens refresh more often than the server ticks. */
export class Glide implements Point {
  x: number;
  y: number;
  speed = 0;

  constructor(private readonly target: Point) {
    this.x = target.x;
    this.y = target.y;
  }

  advance(dt: number): void {
    if (dt <= 0) return;
    const share = 1 - Math.exp(-dt / LAG);
    const dx = (this.target.x - this.x) * share;
    const dy = (this.target.y - this.y) * share;
    this.x += dx;
    this.y += dy;
    this.speed = Math.hypot(dx, dy) / dt;
  }
}
