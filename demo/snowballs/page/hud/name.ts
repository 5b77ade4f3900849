import type { Client } from "synchronisable";
import type { Player } from "../../shared/objects.js";
import { MAX_NAME_LENGTH } from "../../shared/rules.js";
import { byID } from "./dom.js";

/** Binds the name field both ways: the server may tidy or refuse what is typed. Returns the function that unbinds. */
export function editName(client: Client, player: Player): () => void {
  const input = byID<HTMLInputElement>("name");
  const show = (): void => {
    // Not while typing, or the server's trim would eat the space between two words.
    if (document.activeElement !== input) input.value = player.name;
  };
  input.maxLength = MAX_NAME_LENGTH;
  input.oninput = (): void => {
    player.name = input.value;
  };
  input.onkeydown = (event: KeyboardEvent): void => {
    if (!event.isComposing && (event.key === "Enter" || event.key === "Escape")) input.blur();
  };
  input.onblur = show;
  return client.watch(player, "name", show, { immediate: true });
}
