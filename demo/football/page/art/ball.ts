import { BALL_RADIUS, type Point } from "../../shared/pitch.js";
import { disc, type Pen } from "./pen.js";

const SPACING = 0.8;

export function drawBall(pen: Pen, { x, y }: Point): void {
  disc(pen, x + 0.2, y + 0.3, BALL_RADIUS * 1.05, "#00000048");
  pen.save();
  pen.translate(x, y);
  disc(pen, 0, 0, BALL_RADIUS, "#fff");
  pen.clip();
  // The patches slide with the position, which looks like rolling and needs no state.
  const [slideX, slideY] = [(x * 0.6) % SPACING, (y * 0.6) % (2 * SPACING)];
  for (let row = -3; row <= 3; row++)
    for (let column = -2; column <= 2; column++)
      disc(pen, slideX + (column + (row % 2) / 2) * SPACING, slideY + row * SPACING, 0.23, "#1d2633");
  const shade = pen.createRadialGradient(-0.3, -0.3, 0.3, 0, 0, BALL_RADIUS);
  shade.addColorStop(0, "#00000000");
  shade.addColorStop(1, "#00000050");
  pen.fillStyle = shade;
  pen.fillRect(-BALL_RADIUS, -BALL_RADIUS, 2 * BALL_RADIUS, 2 * BALL_RADIUS);
  pen.restore();
}
