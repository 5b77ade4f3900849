// Each function draws around the origin, which is between the player's feet.
import { MAX_WARMTH } from "../../shared/rules.js";
import { box, INK, line, outline, oval, type Pen, SHADOW, SNOW_SHADE, shape } from "./pen.js";

const arrow = shape("M45 0 33 -8 36 0 33 8Z");
const GHOST = "M-15 0V-33a15 15 0 0 1 30 0V0l-5 -5 -5 5 -5 -5 -5 5 -5 -5Z";
const ghost = shape(GHOST);
const carrot = shape("M0 -31 15 -27 0 -26Z");

/** `stride` swings between -1 and 1 with the legs. */
export function drawPlayer(pen: Pen, colour: string, aim: number, stride: number): void {
  const lookX = Math.cos(aim);
  const lookY = Math.sin(aim);
  oval(pen, 3, 1, 18, 7, SHADOW);
  oval(pen, -6, -2 + stride * 3, 5.5, 4, INK);
  oval(pen, 6, -2 - stride * 3, 5.5, 4, INK);

  pen.save();
  pen.translate(0, -Math.abs(stride) * 2);
  box(pen, -13, -27, 26, 24, colour);
  outline(pen);
  line(pen, lookX * 4, -18, lookX * 4, -5, "#1c2f5255", 1.5);
  for (const side of [-1, 1]) {
    oval(pen, side * 15, -14 + side * (stride * 3 - lookX * 2), 4.5, 4.5, "#fff");
    outline(pen);
  }
  box(pen, -12, -26, 24, 8, "#fff");
  outline(pen);

  oval(pen, 0, -33, 13, 11.5, "#ffd9b8");
  outline(pen);
  for (const side of [-1, 1]) {
    oval(pen, lookX * 3 + side * 7, -27.5, 2.4, 1.7, "#ff9d94");
    oval(pen, lookX * 4.5 + side * 4, -31 + lookY * 1.2, 1.6, 2.2, INK);
  }
  drawHat(pen, colour, stride - lookX * 2);
  pen.restore();
}

export function drawSnowman(pen: Pen, colour: string): void {
  oval(pen, 4, 2, 21, 8, SHADOW);
  for (const side of [-1, 1]) {
    line(pen, side * 13, -16, side * 28, -26, "#7a5238", 2.5);
    line(pen, side * 23, -23, side * 30, -20, "#7a5238", 2);
  }
  for (const [y, radius] of [
    [-11, 17],
    [-32, 13],
  ]) {
    oval(pen, 0, y, radius, radius - 1.5, SNOW_SHADE);
    outline(pen);
    oval(pen, -1.5, y - 1.5, radius - 3, radius - 4.5, "#fff");
  }
  for (const y of [-14, -7]) oval(pen, 0, y, 1.7, 1.7, INK);
  for (const x of [-5, 5]) oval(pen, x, -32, 1.7, 1.7, INK);
  carrot(pen, "#f2762e");
  drawHat(pen, colour, 3);
}

function drawHat(pen: Pen, colour: string, sway: number): void {
  pen.beginPath();
  pen.ellipse(0, -39, 12.5, 12, 0, Math.PI, 0);
  pen.fillStyle = colour;
  pen.fill();
  outline(pen);
  box(pen, -14, -42, 28, 6.5, "#fff");
  outline(pen);
  oval(pen, sway, -53, 4.5, 4.5, "#fff");
  outline(pen);
}

export function drawWarmth(pen: Pen, colour: string, warmth: number): void {
  for (let i = 0; i < MAX_WARMTH; i++) {
    box(pen, (i - MAX_WARMTH / 2) * 11 + 1, -66, 9, 4, i < warmth ? colour : "#1c2f5230");
  }
}

export function drawAim(pen: Pen, colour: string, aim: number): void {
  pen.save();
  pen.scale(1.15, 0.8);
  oval(pen, 0, 0, 26, 26, `${colour}22`);
  outline(pen, colour, 2);
  pen.rotate(aim);
  arrow(pen, colour);
  pen.restore();
}

export function drawShield(pen: Pen): void {
  oval(pen, 0, -25, 30, 35, "#ffe9a840");
  outline(pen, "#f7c35a", 2);
}

export function drawGhost(pen: Pen, x: number, y: number): void {
  pen.save();
  pen.translate(x, y);
  ghost(pen, "#7b6cf040");
  pen.setLineDash([4, 3]);
  pen.lineWidth = 1.5;
  pen.strokeStyle = "#5b4bd6";
  pen.stroke(new Path2D(GHOST));
  for (const side of [-1, 1]) oval(pen, side * 5, -32, 2, 3, "#5b4bd6");
  pen.restore();
}
