import type { Client } from "synchronisable";
import { type Leader, Leaderboard, Player } from "../../shared/objects.js";
import { COLOURS } from "../../shared/rules.js";
import { byID, element } from "./dom.js";

export function showScoreboard(client: Client): void {
  const list = byID("scores");
  let shown = "";
  const refresh = (): void => {
    const [me] = client.owned(Player);
    const players = [...(client.one(Leaderboard)?.leaders ?? [])];
    if (me && !players.some(({ objectID }) => objectID === me.objectID)) players.push(me);
    // Most updates are only movement, and should not rebuild the list.
    const summary = JSON.stringify(players.map(({ objectID, name, score, away }) => [objectID, name, score, away]));
    if (summary !== shown)
      list.replaceChildren(...players.map((player) => row(player, player.objectID === me?.objectID)));
    shown = summary;
  };
  client.on("update", refresh);
  refresh();
}

function row(player: Leader, mine: boolean): HTMLElement {
  const note = mine ? "you" : player.isBot ? "bot" : player.away ? "away" : "";
  const item = element("li", element("bdi", player.name), element("small", note), element("b", `${player.score}`));
  item.classList.toggle("mine", mine);
  item.style.setProperty("--colour", COLOURS[player.colour]);
  return item;
}
