import { checkReplica } from "../scene/check.js";
import type { Scene, Unit } from "../scene/scene.js";

/** Viewer `i` follows mover `i` with a square view. Neither side has a margin, so both send the same objects. */
export const HALF_WIDTH = 290;
export const CELL = HALF_WIDTH / 2;
/** How many viewers are decoded. */
export const REPLICAS = 3;

/** Throws unless the replica holds exactly what is in a viewer's square, by brute force. Returns how much that is. */
export function checkView(scene: Scene, viewer: number, replica: Iterable<Unit>): number {
  const { x, y } = scene.units[viewer];
  const units = scene.units.filter((unit) => Math.max(Math.abs(unit.x - x), Math.abs(unit.y - y)) <= HALF_WIDTH);
  checkReplica({ units, options: scene.options }, replica);
  return units.length;
}
