import { HALF_HEIGHT, HALF_WIDTH, obstacles } from "../../shared/arena.js";
import { type Point, seededRandom } from "../../shared/geometry.js";
import { box, type Drawable, line, oval, type Pen, SHADOW, SNOW_SHADE, shape } from "./pen.js";

const boughs = shape("M0 -50Q16 -20 41 -3Q30 5 20 2Q10 9 0 5Q-10 9 -20 2Q-30 5 -41 -3Q-16 -20 0 -50Z");
const boughShade = shape("M0 -50Q16 -20 41 -3Q30 5 20 2Q12 8 5 6Q8 -20 0 -50Z");
const snowCap = shape("M0 -52Q13 -28 29 -14Q22 -8 15 -14Q8 -4 0 -12Q-9 -4 -15 -13Q-24 -6 -31 -13Q-13 -28 0 -52Z");
const snowCapShade = shape("M0 -52Q13 -28 29 -14Q22 -8 15 -14Q11 -9 7 -9Q7 -30 0 -52Z");
const stone = shape("M-27 3 -25 -15 -11 -29 11 -28 25 -13 28 4 13 12 -13 12Z");
const stoneShade = shape("M11 -28 25 -13 28 4 13 12 3 12 10 -6Z");
const stoneCap = shape("M-27 -13Q-22 -32 -4 -33Q19 -35 27 -12Q20 -7 14 -13Q6 -4 -3 -12Q-16 -4 -27 -13Z");

function drawPine(pen: Pen): void {
  oval(pen, 13, 4, 42, 15, SHADOW);
  box(pen, -6, -18, 12, 24, "#6d4a35");
  pen.translate(0, -14);
  for (let tier = 0; tier < 3; tier++) {
    boughs(pen, "#2b8074");
    boughShade(pen, "#1d625f");
    snowCap(pen, "#fff");
    snowCapShade(pen, SNOW_SHADE);
    pen.translate(0, -29);
    pen.scale(0.8, 0.84);
  }
}

function drawRock(pen: Pen): void {
  oval(pen, 7, 7, 32, 11, SHADOW);
  stone(pen, "#8496b4");
  stoneShade(pen, "#667a9c");
  stoneCap(pen, "#fff");
}

/** The pictures are drawn for an obstacle of this radius. */
const DRAWN_RADIUS = 24;

function prop(position: Point, radius: number, paint: (pen: Pen) => void): Drawable {
  return {
    position,
    draw(pen: Pen): void {
      pen.save();
      pen.translate(position.x, position.y);
      pen.scale(radius / DRAWN_RADIUS, radius / DRAWN_RADIUS);
      paint(pen);
      pen.restore();
    },
  };
}

/** A post, and the rails from it to the next one. */
function fencePiece(x: number, y: number, toX: number, toY: number): Drawable {
  return prop({ x, y }, DRAWN_RADIUS, (pen) => {
    oval(pen, 4, 1, 10, 4, SHADOW);
    for (const height of [10, 21]) line(pen, 0, -height, toX, toY - height, "#b08560", 4);
    box(pen, -4.5, -30, 9, 32, "#86603f");
    oval(pen, 0, -29, 6.5, 4, "#fff");
  });
}

function* fence(): Generator<Drawable> {
  const across = Math.round(HALF_WIDTH / 30);
  const down = Math.round(HALF_HEIGHT / 30);
  const width = (2 * HALF_WIDTH) / across;
  const height = (2 * HALF_HEIGHT) / down;
  for (const side of [-1, 1]) {
    for (let i = 0; i < across; i++) yield fencePiece(i * width - HALF_WIDTH, side * HALF_HEIGHT, width, 0);
    for (let i = 0; i < down; i++) yield fencePiece(side * HALF_WIDTH, i * height - HALF_HEIGHT, 0, height);
  }
  yield fencePiece(HALF_WIDTH, HALF_HEIGHT, 0, 0);
}

/** Fills the screen of a player who stands at the fence. */
function* forest(): Generator<Drawable> {
  const random = seededRandom(7_919);
  const depth = 800;
  for (let y = -HALF_HEIGHT - depth; y < HALF_HEIGHT + depth; y += 95) {
    for (let x = -HALF_WIDTH - depth; x < HALF_WIDTH + depth; x += 115) {
      const at = { x: x + random() * 80, y: y + random() * 60 };
      const outside = Math.abs(at.x) > HALF_WIDTH + 60 || at.y < -HALF_HEIGHT - 45 || at.y > HALF_HEIGHT + 125;
      if (outside) yield prop(at, 21 + random() * 10, drawPine);
    }
  }
}

export const scenery: readonly Drawable[] = [
  ...obstacles.map((obstacle) => prop(obstacle, obstacle.radius, obstacle.kind === "pine" ? drawPine : drawRock)),
  ...fence(),
  ...forest(),
];
