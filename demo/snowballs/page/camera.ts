import { penOf } from "../../common/dom.js";
import type { Point } from "../shared/geometry.js";
import { MAX_SIGHT } from "../shared/rules.js";

/** Every window shows about this much of the arena, whatever its size and shape. */
const VISIBLE_AREA = 1180 * 700;
/** But a phone shows less, rather than smaller. */
const MIN_ZOOM = 0.72;
/** Things are wanted this far beyond the screen, so that they arrive unseen even on a slow link. */
const LEAD = 150;

/** Converts between the arena and the screen. */
export class Camera implements Point {
  x = 0;
  y = 0;
  halfWidth = 0;
  halfHeight = 0;
  readonly pen: CanvasRenderingContext2D;
  private zoom = 1;

  constructor(private readonly canvas: HTMLCanvasElement) {
    this.pen = penOf(canvas);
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

  /** What to ask the server for. */
  get sight(): { sightX: number; sightY: number } {
    return { sightX: Math.floor(this.halfWidth + LEAD), sightY: Math.floor(this.halfHeight + LEAD) };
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
    const withinSight = Math.max(innerWidth, innerHeight) / 2 / (MAX_SIGHT - LEAD);
    this.zoom = Math.max(Math.sqrt((innerWidth * innerHeight) / VISIBLE_AREA), withinSight, MIN_ZOOM);
    this.halfWidth = innerWidth / this.zoom / 2;
    this.halfHeight = innerHeight / this.zoom / 2;
    this.canvas.width = innerWidth * devicePixelRatio;
    this.canvas.height = innerHeight * devicePixelRatio;
  }
}
