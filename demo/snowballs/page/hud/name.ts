import type { Client } from "synchronisable";
import { byID } from "../../../common/dom.js";
import type { Player } from "../../shared/objects.js";
import { MAX_NAME_LENGTH } from "../../shared/rules.js";

/** Outlasts the player, whom the server forgets in a restart or a long outage. */
let chosen = "";

/** Binds the name field both ways: the server may tidy or refuse what is typed. Returns the function that unbinds. */
export function editName(client: Client, player: Player): () => void {
  const input = byID<HTMLInputElement>("name");
  const show = (): void => {
    // Not while typing, or the server's trim would eat the space between two words.
    if (document.activeElement !== input) input.value = player.name;
  };
  if (chosen) player.name = chosen;
  input.maxLength = MAX_NAME_LENGTH;
  input.oninput = (): void => {
    player.name = input.value;
  };
  input.onkeydown = (event: KeyboardEvent): void => {
    if (!event.isComposing && (event.key === "Enter" || event.key === "Escape")) input.blur();
  };
  input.onblur = show;
  const stop = client.watch(player, "name", show, { immediate: true });
  return (): void => {
    // The server's own numbering starts again, so such a name could be taken.
    chosen = /^Player \d+$/.test(player.name) ? "" : player.name;
    stop();
  };
}
