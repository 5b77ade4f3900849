import type { Client } from "synchronisable";
import { Player } from "../../shared/objects.js";
import { COLOURS } from "../../shared/rules.js";
import { byID, element } from "./dom.js";

const LEADERS = 8;

export function showScoreboard(client: Client): void {
  const list = byID("scores");
  let shown = "";
  const refresh = (): void => {
    const players = [...client.all(Player)]
      .sort((a, b) => b.score - a.score || a.objectID - b.objectID)
      .filter((player, place) => place < LEADERS || player.isOwner);
    // Most updates are only movement, and should not rebuild the list.
    const summary = JSON.stringify(players.map(({ objectID, name, score, away }) => [objectID, name, score, away]));
    if (summary !== shown) list.replaceChildren(...players.map(row));
    shown = summary;
  };
  client.on("update", refresh);
  refresh();
}

function row(player: Player): HTMLElement {
  const note = player.isOwner ? "you" : player.isBot ? "bot" : player.away ? "away" : "";
  const item = element("li", element("bdi", player.name), element("small", note), element("b", `${player.score}`));
  item.classList.toggle("mine", player.isOwner);
  item.style.setProperty("--colour", COLOURS[player.colour]);
  return item;
}
