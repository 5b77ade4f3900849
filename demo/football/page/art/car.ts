import { CAR_HALF_LENGTH, CAR_HALF_WIDTH } from "../../shared/pitch.js";
import type { Car } from "../../shared/rules.js";
import { box, COLOURS, disc, type Pen, trace } from "./pen.js";

/** A human's car has a white roof. */
export function drawCar(pen: Pen, { position, heading, team, boosting }: Readonly<Car>, human: boolean): void {
  const [length, width] = [2 * CAR_HALF_LENGTH, 2 * CAR_HALF_WIDTH];
  pen.save();
  pen.translate(position.x, position.y);
  pen.rotate(heading);
  box(pen, 0, 0, length + 0.3, width + 0.4, "#00000030");
  if (boosting) {
    const reach = 2 + Math.random() * 0.8;
    drawFlame(pen, reach, 0.5, "#ff5a1fdd");
    drawFlame(pen, reach * 0.6, 0.3, "#ffe866");
  }
  for (const x of [-0.68, 0.68]) for (const y of [-0.7, 0.7]) box(pen, x, y, 0.66, 0.38, "#14181f");
  box(pen, 0, 0, length, width - 0.2, COLOURS[team]);
  box(pen, -0.05, 0, 1.35, 1, "#16283f");
  box(pen, -0.18, 0, 0.75, 0.9, human ? "#fff" : COLOURS[team]);
  box(pen, -1.12, 0, 0.24, width, "#1d2633");
  for (const y of [-0.36, 0.36]) disc(pen, 1.02, y, 0.14, "#fff6bf");
  pen.restore();
}

function drawFlame(pen: Pen, reach: number, halfWidth: number, colour: string): void {
  const x = -CAR_HALF_LENGTH;
  trace(pen, [
    { x: x + 0.2, y: 0 },
    { x: x - 0.4, y: halfWidth },
    { x: x - reach, y: 0 },
    { x: x - 0.4, y: -halfWidth },
  ]);
  pen.fillStyle = colour;
  pen.fill();
}
