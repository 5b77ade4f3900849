import type { World } from "synchronisable";
import type { GameMessages } from "../shared/messages.js";
import { Player } from "../shared/objects.js";
import { CHAT_BURST, CHAT_TIME } from "../shared/rules.js";
import { tidy } from "../shared/text.js";

/** Passes each line on to everyone, but no faster than people can read. */
export function relayChat(world: World<GameMessages>): void {
  const busyUntil = new WeakMap<Player, number>();
  world.handle("say", (typed, peer) => {
    const [player] = world.ownedBy(peer, Player);
    const text = tidy(typed);
    if (!text) return true;
    const backlog = Math.max((busyUntil.get(player) ?? 0) - world.time, 0);
    if (backlog > (CHAT_BURST - 1) * CHAT_TIME) return false;
    busyUntil.set(player, world.time + backlog + CHAT_TIME);
    world.broadcast("said", { name: player.name, colour: player.colour, text });
    return true;
  });
}
