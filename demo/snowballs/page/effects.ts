import { ahead, type Point, TURN } from "../shared/geometry.js";
import { oval, type Pen } from "./art/pen.js";
import { FLIGHT_HEIGHT } from "./art/snowball.js";

interface Speck extends Point {
  size: number;
  age: number;
}

interface Flying extends Speck {
  velocity: Point;
}

const MARK_TIME = 5;
const SPRAY_TIME = 0.5;
const GRAVITY = 520;

/** Footprints, splats and flying snow. Each page makes up its own, so they cost no traffic. */
export class Effects {
  private marks: Speck[] = [];
  private spray: Flying[] = [];

  footprint({ x, y }: Point): void {
    this.marks.push({ x, y, size: 4.5, age: 0 });
  }

  splat(at: Point): void {
    // A hidden tab still hears from the server but draws nothing, so effects would pile up.
    if (document.hidden) return;
    this.marks.push({ x: at.x, y: at.y, size: 10, age: 0 });
    for (let i = 0; i < 5; i++) this.marks.push({ ...ahead(at, Math.random() * TURN, 14), size: 2.5, age: 0 });
    this.burst(at, 10);
  }

  burst({ x, y }: Point, count: number): void {
    if (document.hidden) return;
    for (let i = 0; i < count; i++) {
      const velocity = ahead({ x: 0, y: -110 }, Math.random() * TURN, 40 + Math.random() * 110);
      this.spray.push({ x, y: y - FLIGHT_HEIGHT, velocity, size: 2.5 + Math.random() * 3.5, age: 0 });
    }
  }

  advance(dt: number): void {
    for (const mark of this.marks) mark.age += dt;
    for (const speck of this.spray) {
      speck.age += dt;
      speck.velocity.y += GRAVITY * dt;
      speck.x += speck.velocity.x * dt;
      speck.y += speck.velocity.y * dt;
    }
    this.marks = this.marks.filter((mark) => mark.age < MARK_TIME);
    this.spray = this.spray.filter((speck) => speck.age < SPRAY_TIME);
  }

  drawMarks(pen: Pen): void {
    for (const { x, y, size, age } of this.marks) {
      pen.globalAlpha = 0.3 * (1 - age / MARK_TIME);
      oval(pen, x, y, size, size * 0.62, "#6f9bd1");
    }
    pen.globalAlpha = 1;
  }

  drawSpray(pen: Pen): void {
    for (const { x, y, size, age } of this.spray) {
      const radius = size * (1 - (age / SPRAY_TIME) ** 2);
      oval(pen, x + 0.8, y + 1, radius, radius, "#8fb4e0");
      oval(pen, x, y, radius, radius, "#fff");
    }
  }
}
