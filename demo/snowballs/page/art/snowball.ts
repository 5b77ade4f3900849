import type { Point } from "../../shared/geometry.js";
import { SNOWBALL_RADIUS, SNOWBALL_RANGE } from "../../shared/rules.js";
import { outline, oval, type Pen, SHADOW, SNOW_SHADE, shape } from "./pen.js";

export const FLIGHT_HEIGHT = 22;

const trail = shape("M0 -1 -1 0 0 1Z");

/** The trail has the thrower's colour, or white would be lost on white. */
export function drawSnowball(pen: Pen, at: Point, heading: number, flown: number, colour: string): void {
  const radius = SNOWBALL_RADIUS;
  const y = at.y - FLIGHT_HEIGHT * (1 - (flown / SNOWBALL_RANGE) ** 6);
  oval(pen, at.x + 2, at.y, radius, radius / 2, SHADOW);
  pen.save();
  pen.translate(at.x, y);
  pen.rotate(heading);
  pen.scale(Math.min(flown, 64), radius);
  trail(pen, `${colour}88`);
  pen.restore();
  oval(pen, at.x, y, radius, radius, SNOW_SHADE);
  outline(pen);
  oval(pen, at.x - 1, y - 1, radius - 2.2, radius - 2.2, "#fff");
}
