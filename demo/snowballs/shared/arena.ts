import { distance, type Point, seededRandom } from "./geometry.js";
import { PLAYER_RADIUS } from "./rules.js";

export interface Obstacle extends Point {
  kind: "pine" | "rock";
  radius: number;
}

/** The arena is centred on the origin. */
export const HALF_WIDTH = 3600;
export const HALF_HEIGHT = 2400;
/** The pond in the middle is free of obstacles. */
export const POND_RADIUS = 190;

/** Wider than a player, so that nobody can be wedged between two obstacles, or one and the fence. */
const GAP = 70;

function scatter(): Obstacle[] {
  const random = seededRandom(20_411);
  const placed: Obstacle[] = [];
  for (let tries = (HALF_WIDTH * HALF_HEIGHT) / 7000; tries > 0; tries--) {
    const next: Obstacle = {
      kind: random() < 0.66 ? "pine" : "rock",
      radius: 20 + random() * 8,
      x: (random() * 2 - 1) * (HALF_WIDTH - GAP),
      y: (random() * 2 - 1) * (HALF_HEIGHT - GAP),
    };
    const crowded = placed.some((other) => distance(next, other) < next.radius + other.radius + GAP);
    if (!crowded && Math.hypot(next.x, next.y) > POND_RADIUS + GAP) placed.push(next);
  }
  return placed;
}

export const obstacles: readonly Obstacle[] = scatter();

const CELL = 128;
const cellOf = (coordinate: number): number => Math.floor(coordinate / CELL);
const keyOf = (column: number, row: number): number => column * 1024 + row;

/** For each cell, the obstacles that a player in it could touch. Scenery is not synced, so `world.near` cannot find it. */
const cells = new Map<number, Obstacle[]>();
for (const obstacle of obstacles) {
  const reach = obstacle.radius + PLAYER_RADIUS;
  for (let column = cellOf(obstacle.x - reach); column <= cellOf(obstacle.x + reach); column++) {
    for (let row = cellOf(obstacle.y - reach); row <= cellOf(obstacle.y + reach); row++) {
      cells.set(keyOf(column, row), [...(cells.get(keyOf(column, row)) ?? []), obstacle]);
    }
  }
}

/** `radius` is at most a player's. */
export function obstacleAt(centre: Point, radius: number): Obstacle | undefined {
  const nearby = cells.get(keyOf(cellOf(centre.x), cellOf(centre.y)));
  return nearby?.find((obstacle) => distance(centre, obstacle) < obstacle.radius + radius);
}
