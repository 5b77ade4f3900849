import type { Client } from "synchronisable";
import { byID, penOf, setText } from "../../../common/dom.js";
import { HALF_HEIGHT, HALF_WIDTH, obstacles, POND_RADIUS } from "../../shared/arena.js";
import { Leaderboard, Player, Snowball } from "../../shared/objects.js";
import { COLOURS } from "../../shared/rules.js";
import { INK, outline, oval, type Pen } from "../art/pen.js";

const REDRAW_MS = 100;
/** In arena units. */
const DOT = 54;

const woods = new Path2D();
for (const { x, y } of obstacles) woods.rect(x - 14, y - 14, 28, 28);

/** Draws every object that this client has, and so shows how little of the arena it is sent. */
export function showMinimap(client: Client): void {
  const canvas = byID<HTMLCanvasElement>("map");
  const pen = penOf(canvas);
  const scale = canvas.width / (2 * HALF_WIDTH);
  pen.setTransform(scale, 0, 0, scale, canvas.width / 2, canvas.height / 2);
  setInterval(() => {
    draw(pen, client);
    setText("sent", `${client.all(Player).size} of ${client.one(Leaderboard)?.playerCount ?? 0}`);
  }, REDRAW_MS);
}

function draw(pen: Pen, client: Client): void {
  pen.fillStyle = "#182946";
  pen.fillRect(-HALF_WIDTH, -HALF_HEIGHT, 2 * HALF_WIDTH, 2 * HALF_HEIGHT);
  pen.fillStyle = "#3c5c80";
  pen.fill(woods);
  const [me] = client.owned(Player);
  if (!me) return;
  pen.fillStyle = "#dfebf9";
  pen.fillRect(me.x - me.sightX, me.y - me.sightY, 2 * me.sightX, 2 * me.sightY);
  oval(pen, 0, 0, POND_RADIUS * 1.15, POND_RADIUS * 0.8, "#6fb4e0b0");
  for (const { x, y } of client.all(Snowball)) oval(pen, x, y, DOT / 2, DOT / 2, INK);
  for (const { x, y, colour } of client.all(Player)) oval(pen, x, y, DOT, DOT, COLOURS[colour]);
  oval(pen, me.x, me.y, DOT * 1.5, DOT * 1.5, COLOURS[me.colour]);
  outline(pen, INK, DOT * 0.7);
}
