import {
  attackOf,
  GOAL_DEPTH,
  GOAL_HALF_WIDTH,
  HALF_LENGTH,
  HALF_WIDTH,
  OUTLINE,
  TEAMS,
  type Team,
} from "../../shared/pitch.js";
import { COLOURS, disc, type Pen, trace } from "./pen.js";

const STRIPE = 3;
const CHALK = "#ffffffb8";

export function drawPitch(pen: Pen): void {
  trace(pen, OUTLINE);
  pen.lineJoin = "round";
  pen.lineWidth = 1.1;
  pen.strokeStyle = "#c9d6e6";
  pen.stroke();
  pen.fillStyle = "#2f9147";
  pen.fill();

  pen.save();
  pen.clip();
  pen.fillStyle = "#38a152";
  for (let x = -HALF_LENGTH; x < HALF_LENGTH; x += 2 * STRIPE) pen.fillRect(x, -HALF_WIDTH, STRIPE, 2 * HALF_WIDTH);
  pen.restore();

  pen.lineWidth = 0.18;
  pen.strokeStyle = CHALK;
  pen.beginPath();
  pen.arc(0, 0, 4, 0, 2 * Math.PI);
  pen.moveTo(0, -HALF_WIDTH);
  pen.lineTo(0, HALF_WIDTH);
  pen.stroke();
  disc(pen, 0, 0, 0.3, CHALK);
  for (const team of TEAMS) drawEnd(pen, team);
}

/** The end that `team` defends. */
function drawEnd(pen: Pen, team: Team): void {
  pen.save();
  pen.scale(-attackOf(team), 1);
  pen.strokeRect(HALF_LENGTH - 6, -7, 6, 14);
  pen.beginPath();
  pen.arc(HALF_LENGTH - 4, 0, 4, (2 * Math.PI) / 3, (4 * Math.PI) / 3);
  pen.stroke();
  disc(pen, HALF_LENGTH - 4, 0, 0.22, CHALK);

  // Darker than the team's cars, which would otherwise vanish in their own goal.
  for (const colour of [COLOURS[team], "#00000058"]) {
    pen.fillStyle = colour;
    pen.fillRect(HALF_LENGTH, -GOAL_HALF_WIDTH, GOAL_DEPTH, 2 * GOAL_HALF_WIDTH);
  }
  pen.lineWidth = 0.06;
  pen.beginPath();
  for (let x = 0; x < GOAL_DEPTH; x += 0.75)
    for (let y = -GOAL_HALF_WIDTH; y < GOAL_HALF_WIDTH; y += 0.75) pen.rect(HALF_LENGTH + x, y, 0.75, 0.75);
  pen.stroke();
  for (const side of [-1, 1]) disc(pen, HALF_LENGTH + 0.2, side * (GOAL_HALF_WIDTH + 0.2), 0.42, "#fff");
  pen.restore();
}

/** A glow from the goal that `scorer` has hit. `strength` fades from 1 to 0. */
export function drawFlash(pen: Pen, scorer: Team, strength: number): void {
  const x = attackOf(scorer) * HALF_LENGTH;
  const glow = pen.createRadialGradient(x, 0, 0, x, 0, 60 - 40 * strength);
  glow.addColorStop(0, "#fff");
  glow.addColorStop(0.3, COLOURS[scorer]);
  glow.addColorStop(1, `${COLOURS[scorer]}00`);
  pen.globalAlpha = strength;
  pen.fillStyle = glow;
  trace(pen, OUTLINE);
  pen.fill();
  pen.globalAlpha = 1;
}
