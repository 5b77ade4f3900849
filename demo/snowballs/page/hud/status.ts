import type { Client } from "synchronisable";
import { Player, Round } from "../../shared/objects.js";
import { byID } from "./dom.js";

/** Keeps the clock and the banner up to date. */
export function showStatus(client: Client): void {
  const refresh = (): void => {
    const seconds = client.one(Round)?.secondsLeft ?? 0;
    setText("clock", `${Math.floor(seconds / 60)}:${`${seconds % 60}`.padStart(2, "0")}`);
    setText("banner", headline(client));
  };
  client.on("update", refresh);
  client.on("status", refresh);
  refresh();
}

function headline(client: Client): string {
  if (client.status === "closed") return "The connection is lost. Reload to rejoin.";
  if (client.status === "reconnecting") return "Reconnecting…";
  const round = client.one(Round);
  if (round?.over) {
    if (!round.winner) return "The round is a draw";
    return round.winner.isOwner ? "You win the round!" : `${round.winner.name} wins the round`;
  }
  const me = [...client.all(Player)].find((player) => player.isOwner);
  return me?.frozen ? "You are a snowman! Thawing…" : "";
}

/** Rewriting the same text would make a screen reader say it again. */
function setText(id: string, text: string): void {
  const target = byID(id);
  if (target.textContent !== text) target.textContent = text;
}
