import type { Client } from "synchronisable";
import { byID, element } from "../../../common/dom.js";
import { Player } from "../../shared/objects.js";
import { COLOURS } from "../../shared/rules.js";

const MAX_LINES = 4;

/** Announces who froze whom nearby. It needs no message: the change of state is the news. */
export function showFeed(client: Client): void {
  const feed = byID("feed");
  client.each(Player, (player) =>
    client.watch(player, "warmth", () => {
      const thrower = player.frozenBy;
      if (!player.frozen || !thrower) return;
      const line = feed.appendChild(element("li", colouredName(thrower), " froze ", colouredName(player)));
      line.onanimationend = (): void => line.remove();
      if (feed.children.length > MAX_LINES) feed.firstElementChild?.remove();
    }),
  );
}

export function colouredName(player: Pick<Player, "name" | "colour">): HTMLElement {
  const name = element("bdi", player.name);
  name.style.setProperty("--colour", COLOURS[player.colour]);
  return name;
}
