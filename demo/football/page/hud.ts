import type { Client, Motion } from "synchronisable";
import { byID, setText } from "../../common/dom.js";
import { TEAMS, type Team } from "../shared/pitch.js";
import { Car, FULL_TANK, Match, TICK_RATE } from "../shared/rules.js";
import type { Camera } from "./camera.js";

const NAMES: Record<Team, string> = { blue: "Blue", orange: "Orange" };

/** Keeps the score, the clock, the banner, the boost meter and the tag over the player's car up to date. */
export function showHud(client: Client, motion: Motion, camera: Camera): void {
  const [match] = Array.from(client.all(Match), (copy) => motion.display(copy));
  const [car] = client.owned(Car);
  const trouble = troubleOf(client);
  setText("status", trouble || (car ? "" : "Both teams are full. You get the next free car."));
  setText("banner", match && !trouble ? headline(match) : "");

  if (match) {
    const seconds = Math.ceil(match.ticksLeft / TICK_RATE);
    setText("clock", `${Math.floor(seconds / 60)}:${`${seconds % 60}`.padStart(2, "0")}`);
    for (const team of TEAMS) setText(team, `${match.score[team]}`);
  }

  const tag = byID("you");
  tag.hidden = !car;
  if (!car) return;
  const { x, y } = camera.toScreen(motion.display(car).position);
  tag.style.transform = `translate(${x}px, ${y}px)`;
  // At the top of the pitch there is no room above the car.
  tag.classList.toggle("below", y < 20 + 0.04 * Math.min(innerWidth, innerHeight));
  tag.dataset.team = car.team;
  byID<HTMLProgressElement>("fuel").value = car.fuel / FULL_TANK;
}

function troubleOf({ status, stalled }: Client): string {
  if (status === "connecting") return "Joining the match…";
  if (status === "closed") return "You are not connected. Reload to play.";
  return status === "reconnecting" || stalled ? "Connection lost. Getting you back in…" : "";
}

function headline({ phase, wait, score, scorer }: Match): string {
  if (phase === "kickoff") return `${Math.ceil(wait / TICK_RATE)}`;
  if (phase === "goal") return `${NAMES[scorer]} scores!`;
  if (phase === "play") return "";
  return score.blue === score.orange ? "A draw" : `${NAMES[score.blue > score.orange ? "blue" : "orange"]} wins!`;
}
