import { type Point, TURN } from "../../shared/geometry.js";

export type Pen = CanvasRenderingContext2D;

export interface Drawable {
  /** Where it touches the ground. */
  readonly position: Point;
  draw(pen: Pen): void;
}

export const INK = "#1c2f52";
export const SHADOW = "#4f7bb838";
export const SNOW_SHADE = "#cfe1f5";

export function oval(pen: Pen, x: number, y: number, radiusX: number, radiusY: number, fill: string): void {
  pen.beginPath();
  pen.ellipse(x, y, radiusX, radiusY, 0, 0, TURN);
  pen.fillStyle = fill;
  pen.fill();
}

/** Strokes the shape that was last filled. */
export function outline(pen: Pen, colour = INK, width = 1.6): void {
  pen.lineWidth = width;
  pen.lineJoin = pen.lineCap = "round";
  pen.strokeStyle = colour;
  pen.stroke();
}

export function line(pen: Pen, x1: number, y1: number, x2: number, y2: number, colour: string, width: number): void {
  pen.beginPath();
  pen.moveTo(x1, y1);
  pen.lineTo(x2, y2);
  outline(pen, colour, width);
}

export function box(pen: Pen, x: number, y: number, width: number, height: number, fill: string): void {
  pen.beginPath();
  pen.roundRect(x, y, width, height, Math.min(width, height) / 2.2);
  pen.fillStyle = fill;
  pen.fill();
}

/** Makes a painter of an SVG path, which is parsed once. */
export function shape(data: string): (pen: Pen, fill: string) => void {
  const path = new Path2D(data);
  return (pen: Pen, fill: string): void => {
    pen.fillStyle = fill;
    pen.fill(path);
  };
}
