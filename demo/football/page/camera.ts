import { GOAL_DEPTH, HALF_LENGTH, HALF_WIDTH, type Point } from "../shared/pitch.js";

const LENGTH = 2 * (HALF_LENGTH + GOAL_DEPTH + 0.7);
const WIDTH = 2 * (HALF_WIDTH + 0.7);

/** Fits the whole pitch into the canvas. On an upright screen it is turned, so that blue attacks upwards. */
export class Camera {
  private readonly portrait = matchMedia("(orientation: portrait)");
  /** From metres to the canvas's CSS pixels. */
  private view = new DOMMatrix();

  constructor(private readonly canvas: HTMLCanvasElement) {}

  /** Clears the canvas, and returns a pen that draws in metres. */
  begin(): CanvasRenderingContext2D {
    const { canvas } = this;
    const { clientWidth, clientHeight } = canvas;
    const [width, height] = [clientWidth, clientHeight].map((size) => Math.round(size * devicePixelRatio));
    if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
    const [along, across] = this.portrait.matches ? [clientHeight, clientWidth] : [clientWidth, clientHeight];
    this.view = new DOMMatrix()
      .translate(clientWidth / 2, clientHeight / 2)
      .rotate(this.portrait.matches ? -90 : 0)
      .scale(Math.min(along / LENGTH, across / WIDTH));

    const pen = canvas.getContext("2d");
    if (!pen) throw new Error("This browser cannot draw on a canvas");
    pen.resetTransform();
    pen.clearRect(0, 0, width, height);
    pen.setTransform(new DOMMatrix().scale(devicePixelRatio).multiply(this.view));
    return pen;
  }

  toScreen({ x, y }: Point): Point {
    return this.view.transformPoint({ x, y });
  }

  /** A direction on the screen, as one on the pitch. */
  toPitch({ x, y }: Point): Point {
    return this.portrait.matches ? { x: -y, y: x } : { x, y };
  }
}
