import type { Client } from "synchronisable";
import { byID, element } from "../../../common/dom.js";
import type { Player } from "../../shared/objects.js";
import { MAX_AMMO, MAX_WARMTH } from "../../shared/rules.js";

/** Shows the player's own warmth and snowballs. Returns the function that stops. */
export function showPockets(client: Client, player: Player): () => void {
  const stopWarmth = client.watch(player, "warmth", gauge("warmth", MAX_WARMTH), { immediate: true });
  const stopAmmo = client.watch(player, "ammo", gauge("ammo", MAX_AMMO), { immediate: true });
  return (): void => {
    stopWarmth();
    stopAmmo();
  };
}

function gauge(id: string, max: number): (value: number) => void {
  const row = byID(id);
  const pips = Array.from({ length: max }, () => element("i"));
  row.replaceChildren(...pips);
  return (value: number): void => {
    row.setAttribute("aria-label", `${value} of ${max}`);
    for (const [index, pip] of pips.entries()) pip.classList.toggle("full", index < value);
  };
}
