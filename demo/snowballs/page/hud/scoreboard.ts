import type { Client } from "synchronisable";
import { byID, element } from "../../../common/dom.js";
import { type Leader, Leaderboard, Player } from "../../shared/objects.js";
import { COLOURS } from "../../shared/rules.js";

/** How many rows a small screen has room for. */
const FEW = 4;

export function showScoreboard(client: Client): void {
  const list = byID("scores");
  let shown = "";
  const refresh = (): void => {
    const [me] = client.owned(Player);
    const players = [...(client.one(Leaderboard)?.leaders ?? [])];
    if (me && !players.some(({ objectID }) => objectID === me.objectID)) players.push(me);
    // Most updates are only movement, and should not rebuild the list.
    const summary = JSON.stringify(players.map(({ objectID, name, score, away }) => [objectID, name, score, away]));
    if (summary === shown) return;
    shown = summary;
    const isMine = ({ objectID }: Leader): boolean => objectID === me?.objectID;
    const interest = (player: Leader): number => Number(isMine(player)) + Number(!player.isBot);
    const few = [...players].sort((a, b) => interest(b) - interest(a)).slice(0, FEW);
    list.replaceChildren(...players.map((player) => row(player, isMine(player), !few.includes(player))));
  };
  client.on("update", refresh);
  refresh();
}

function row(player: Leader, mine: boolean, extra: boolean): HTMLElement {
  const note = mine ? "you" : player.isBot ? "bot" : player.away ? "away" : "";
  const item = element("li", element("bdi", player.name), element("small", note), element("b", `${player.score}`));
  item.classList.toggle("mine", mine);
  item.classList.toggle("extra", extra);
  item.style.setProperty("--colour", COLOURS[player.colour]);
  return item;
}
