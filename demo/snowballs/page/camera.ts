import type { Point } from "../shared/geometry.js";

/** Every window shows about this much of the arena, whatever its size and shape. */
const VISIBLE_AREA = 1180 * 700;

/** Converts between the arena and the screen. */
export class Camera implements Point {
  x = 0;
  y = 0;
  halfWidth = 0;
  halfHeight = 0;
  readonly pen: CanvasRenderingContext2D;
  private zoom = 1;

  constructor(private readonly canvas: HTMLCanvasElement) {
    const pen = canvas.getContext("2d", { alpha: false });
    if (!pen) throw new Error("This browser cannot draw on a canvas");
    this.pen = pen;
    this.fitWindow();
    addEventListener("resize", () => this.fitWindow());
  }

  /** Sets the pen to draw in arena units, centred on `centre`. */
  lookAt(centre: Point): void {
    this.x = centre.x;
    this.y = centre.y;
    const scale = this.canvas.width / (2 * this.halfWidth);
    this.pen.setTransform(scale, 0, 0, scale, (this.halfWidth - this.x) * scale, (this.halfHeight - this.y) * scale);
  }

  sees(point: Point, margin: number): boolean {
    return (
      Math.abs(point.x - this.x) < this.halfWidth + margin && Math.abs(point.y - this.y) < this.halfHeight + margin
    );
  }

  toScreen({ x, y }: Point): Point {
    return { x: (x - this.x + this.halfWidth) * this.zoom, y: (y - this.y + this.halfHeight) * this.zoom };
  }

  toArena({ x, y }: Point): Point {
    return { x: x / this.zoom - this.halfWidth + this.x, y: y / this.zoom - this.halfHeight + this.y };
  }

  private fitWindow(): void {
    this.zoom = Math.sqrt((innerWidth * innerHeight) / VISIBLE_AREA);
    this.halfWidth = innerWidth / this.zoom / 2;
    this.halfHeight = innerHeight / this.zoom / 2;
    this.canvas.width = innerWidth * devicePixelRatio;
    this.canvas.height = innerHeight * devicePixelRatio;
  }
}
