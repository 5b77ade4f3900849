import { distance, type Point, seededRandom } from "./geometry.js";

export interface Obstacle extends Point {
  kind: "pine" | "rock";
  radius: number;
}

/** The arena is centred on the origin. */
export const HALF_WIDTH = 780;
export const HALF_HEIGHT = 520;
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

export function obstacleAt(centre: Point, radius: number): Obstacle | undefined {
  return obstacles.find((obstacle) => distance(centre, obstacle) < obstacle.radius + radius);
}
