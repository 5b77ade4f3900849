import type { Camera } from "../camera.js";
import { oval } from "./pen.js";

const flakes = Array.from({ length: 90 }, () => ({
  x: Math.random(),
  y: Math.random(),
  size: 1.2 + Math.random() * 2,
}));
const reducedMotion = matchMedia("(prefers-reduced-motion: reduce)");

/** Flakes wrap round the view, so a few are enough for any arena. */
export function drawSnowfall(camera: Camera, time: number): void {
  if (reducedMotion.matches) return;
  for (const { x, y, size } of flakes) {
    const drift = time * 9 + Math.sin(time + y * 40) * 12;
    const atX = wrap(x * 2 * camera.halfWidth + drift, camera.x, camera.halfWidth);
    const atY = wrap(y * 2 * camera.halfHeight + time * size * 16, camera.y, camera.halfHeight);
    oval(camera.pen, atX, atY, size, size, "#fff");
  }
}

function wrap(value: number, centre: number, half: number): number {
  return value - Math.round((value - centre) / (2 * half)) * 2 * half;
}
