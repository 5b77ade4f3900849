// Lengths are in metres from the centre spot. Blue attacks towards +x.
export interface Point {
  x: number;
  y: number;
}

export const SOCKET_PATH = "/socket";
export const TEAMS = ["blue", "orange"] as const;
export type Team = (typeof TEAMS)[number];

export const HALF_LENGTH = 21;
export const HALF_WIDTH = 13;
export const GOAL_HALF_WIDTH = 4.5;
export const GOAL_DEPTH = 3;
export const BALL_RADIUS = 0.9;
export const CAR_HALF_LENGTH = 1.2;
export const CAR_HALF_WIDTH = 0.75;
/** The corners are cut off, so that the ball rolls out of them. */
const CORNER = 4;

const end: Point[] = [
  { x: HALF_LENGTH - CORNER, y: -HALF_WIDTH },
  { x: HALF_LENGTH, y: CORNER - HALF_WIDTH },
  { x: HALF_LENGTH, y: -GOAL_HALF_WIDTH },
  { x: HALF_LENGTH + GOAL_DEPTH, y: -GOAL_HALF_WIDTH },
  { x: HALF_LENGTH + GOAL_DEPTH, y: GOAL_HALF_WIDTH },
  { x: HALF_LENGTH, y: GOAL_HALF_WIDTH },
  { x: HALF_LENGTH, y: HALF_WIDTH - CORNER },
  { x: HALF_LENGTH - CORNER, y: HALF_WIDTH },
];
/** The boards and the nets, as one loop. */
export const OUTLINE: Point[] = [...end, ...end.map(({ x, y }) => ({ x: -x, y: -y }))];

export function attackOf(team: Team): number {
  return team === "blue" ? 1 : -1;
}

export function clamp(value: number, limit: number): number {
  return Math.max(-limit, Math.min(limit, value));
}

export function distance(a: Point, b: Point): number {
  return Math.hypot(a.x - b.x, a.y - b.y);
}

/** The short way from a heading to a direction, in radians. */
export function turnTo(heading: number, { x, y }: Point): number {
  const turn = Math.atan2(y, x) - heading;
  return Math.atan2(Math.sin(turn), Math.cos(turn));
}
