import { HALF_HEIGHT, HALF_WIDTH, obstacleAt } from "./arena.js";
import { ahead, bearing, clamp, type Point } from "./geometry.js";
import { PLAYER_RADIUS, WALK_SPEED } from "./rules.js";

/** Moves `body` by one step, sliding round obstacles and along the fence. */
export function walk(body: Point, walkX: number, walkY: number, dt: number): void {
  // Diagonals are no faster than straight lines.
  const stride = (WALK_SPEED * dt) / Math.max(1, Math.hypot(walkX, walkY));
  let next = { x: body.x + walkX * stride, y: body.y + walkY * stride };
  const obstacle = obstacleAt(next, PLAYER_RADIUS);
  if (obstacle) next = ahead(obstacle, bearing(obstacle, next), obstacle.radius + PLAYER_RADIUS);
  body.x = clamp(next.x, PLAYER_RADIUS - HALF_WIDTH, HALF_WIDTH - PLAYER_RADIUS);
  body.y = clamp(next.y, PLAYER_RADIUS - HALF_HEIGHT, HALF_HEIGHT - PLAYER_RADIUS);
}
