import type { Client, Motion } from "synchronisable";
import { Ball, Car, GOAL_TICKS, Match } from "../shared/rules.js";
import { drawBall } from "./art/ball.js";
import { drawCar } from "./art/car.js";
import { drawFlash, drawPitch } from "./art/pitch.js";
import type { Camera } from "./camera.js";

export function drawScene(client: Client, motion: Motion, camera: Camera): void {
  const pen = camera.begin();
  drawPitch(pen);
  const [match] = Array.from(client.all(Match), (copy) => motion.display(copy));
  if (match?.phase === "goal") drawFlash(pen, match.scorer, match.wait / GOAL_TICKS);
  for (const car of client.all(Car)) drawCar(pen, motion.display(car), car.ownerID !== null);
  for (const ball of client.all(Ball)) drawBall(pen, motion.display(ball).position);
}
