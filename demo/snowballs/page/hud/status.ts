import type { Client } from "synchronisable";
import { notify, setText } from "../../../common/dom.js";
import { Player, Round } from "../../shared/objects.js";

/** Keeps the clock and the banner up to date. */
export function showStatus(client: Client): void {
  const refresh = (): void => {
    const seconds = client.one(Round)?.secondsLeft ?? 0;
    setText("clock", `${Math.floor(seconds / 60)}:${`${seconds % 60}`.padStart(2, "0")}`);
    setText("banner", headline(client));
  };
  client.on("update", refresh);
  client.on("stall", refresh);
  client.on("status", (_status, reason) => {
    if (reason?.code === "forgotten") notify("You are back, with a new score");
    refresh();
  });
  refresh();
}

function headline(client: Client): string {
  if (client.status === "closed") return "The connection is lost. Reload to rejoin.";
  if (client.stalled) return "Reconnecting…";
  const [me] = client.owned(Player);
  const round = client.one(Round);
  if (round?.over) {
    if (!round.winnerName) return "The round is a draw";
    return round.winnerID === me?.objectID ? "You win the round!" : `${round.winnerName} wins the round`;
  }
  return me?.frozen ? "You are a snowman! Thawing…" : "";
}
