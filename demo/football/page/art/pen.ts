import type { Point, Team } from "../../shared/pitch.js";

export type Pen = CanvasRenderingContext2D;

export const COLOURS: Record<Team, string> = { blue: "#2f8bff", orange: "#ff8324" };

export function disc(pen: Pen, x: number, y: number, radius: number, colour: string): void {
  pen.beginPath();
  pen.arc(x, y, radius, 0, 2 * Math.PI);
  pen.fillStyle = colour;
  pen.fill();
}

export function trace(pen: Pen, points: Point[]): void {
  pen.beginPath();
  for (const { x, y } of points) pen.lineTo(x, y);
  pen.closePath();
}

/** A rounded box, centred on `x` and `y`. */
export function box(pen: Pen, x: number, y: number, length: number, width: number, colour: string): void {
  const round = Math.min(length, width) * 0.6;
  pen.lineWidth = round;
  pen.lineJoin = "round";
  pen.strokeStyle = colour;
  pen.beginPath();
  pen.rect(x - (length - round) / 2, y - (width - round) / 2, length - round, width - round);
  pen.stroke();
}
