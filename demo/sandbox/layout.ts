// Where things are on the table.

export interface Spot {
  x: number;
  z: number;
}

export const SEATS = 6;
/** How far a toy may go from the middle of the table, along each axis. */
export const REACH = 6;
export const MAT_RADIUS = 1.7;
const MAT_DISTANCE = 4.4;
const TOY_WIDTH = 1.15;
const SPACING = 1.2;

export const gap = (a: Spot, b: Spot): number => Math.hypot(a.x - b.x, a.z - b.z);

/** Seats fill in opposite pairs, starting with left and right. */
export function matSpot(seat: number): Spot {
  const angle = 2 * Math.PI * ((seat % 2) / 2 + Math.floor(seat / 2) / SEATS - 0.25);
  return { x: MAT_DISTANCE * Math.sin(angle), z: MAT_DISTANCE * Math.cos(angle) };
}

const mats = Array.from({ length: SEATS }, (_, seat) => matSpot(seat));
const lines = Array.from({ length: Math.floor((2 * REACH) / SPACING) + 1 }, (_, i) => i * SPACING - REACH);
/** From the middle outwards, and clear of empty seats too, as somebody may sit down. */
const spots = lines
  .flatMap((x) => lines.map((z) => ({ x, z })))
  .filter((spot) => mats.every((mat) => gap(spot, mat) > MAT_RADIUS + TOY_WIDTH / 2))
  .sort((a, b) => Math.hypot(a.x, a.z) - Math.hypot(b.x, b.z));

export function freeSpot(taken: Spot[]): Spot | undefined {
  return spots.find((spot) => taken.every((other) => gap(spot, other) > TOY_WIDTH));
}
