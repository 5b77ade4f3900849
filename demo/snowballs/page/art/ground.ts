import { HALF_HEIGHT, HALF_WIDTH, POND_RADIUS } from "../../shared/arena.js";
import { seededRandom, TURN } from "../../shared/geometry.js";
import type { Camera } from "../camera.js";
import { line, oval, type Pen } from "./pen.js";

const random = seededRandom(104_729);

const drifts = Array.from({ length: (HALF_WIDTH * HALF_HEIGHT) / 5600 }, () => ({
  x: (random() * 2 - 1) * HALF_WIDTH,
  y: (random() * 2 - 1) * HALF_HEIGHT,
  size: 18 + random() * 46,
}));

const shore = new Path2D();
for (let angle = 0; angle < TURN; angle += TURN / 120) {
  const radius = POND_RADIUS * (1 + 0.06 * Math.sin(3 * angle + 1) + 0.035 * Math.sin(5 * angle));
  shore.lineTo(Math.cos(angle) * radius * 1.15, Math.sin(angle) * radius * 0.8);
}
shore.closePath();

const cracks = new Path2D("M-170 30l38 12 22 -14 34 20m-34 -20 6 -24M60 112l20 -28 38 -4 24 -26m-24 26 18 18");

export function drawGround(camera: Camera): void {
  const { pen, halfWidth, halfHeight } = camera;
  pen.fillStyle = "#cadcf2";
  pen.fillRect(camera.x - halfWidth - 1, camera.y - halfHeight - 1, 2 * halfWidth + 2, 2 * halfHeight + 2);
  pen.fillStyle = "#dfebf9";
  pen.fillRect(-HALF_WIDTH, -HALF_HEIGHT, 2 * HALF_WIDTH, 2 * HALF_HEIGHT);

  for (const drift of drifts) {
    const { x, y, size } = drift;
    if (!camera.sees(drift, 2 * size)) continue;
    if (size < 32) {
      for (const lean of [-1, 0, 1])
        line(pen, x + lean * 2, y, x + lean * 6, y - 9 + Math.abs(lean) * 2, "#a3b7cf", 1.5);
    } else {
      oval(pen, x + 4, y + 4, size, size * 0.3, "#d6e4f6");
      oval(pen, x, y, size, size * 0.3, "#e8f1fc");
      oval(pen, x - size * 0.3, y - size * 0.14, size * 0.55, size * 0.26, "#e8f1fc");
    }
  }
  drawPond(pen);
}

function drawPond(pen: Pen): void {
  pen.save();
  pen.lineWidth = 18;
  pen.strokeStyle = "#fafdff";
  pen.stroke(shore);
  pen.fillStyle = "#8fc6e8";
  pen.fill(shore);
  pen.clip(shore);
  pen.translate(0, 8);
  pen.fillStyle = "#b4e0f5";
  pen.fill(shore);
  oval(pen, 6, 4, POND_RADIUS * 0.82, POND_RADIUS * 0.5, "#a9d9f3");
  for (const [x, width] of [
    [-90, 26],
    [-52, 8],
    [96, 15],
  ]) {
    line(pen, x + 130, -POND_RADIUS, x - 130, POND_RADIUS, "#ffffff38", width);
  }
  pen.lineWidth = 1.5;
  pen.strokeStyle = "#ffffffc0";
  pen.stroke(cracks);
  pen.restore();
}
