import type { Client } from "synchronisable";
import type { GameMessages } from "../../shared/messages.js";
import { MAX_CHAT_LENGTH } from "../../shared/rules.js";
import { byID, element } from "./dom.js";
import { colouredName } from "./feed.js";

const MAX_LINES = 6;

export function showChat(client: Client<GameMessages>): void {
  const lines = byID("lines");
  client.handle("said", (line) => {
    lines.append(element("li", colouredName(line), " ", element("bdi", line.text)));
    if (lines.children.length > MAX_LINES) lines.firstElementChild?.remove();
  });

  const input = byID<HTMLInputElement>("say");
  input.maxLength = MAX_CHAT_LENGTH;
  addEventListener("keydown", ({ key, target, isComposing }) => {
    if (isComposing) return;
    if (key === "Enter" && target === document.body) input.focus();
    if (target !== input) return;
    // A line typed while reconnecting waits, and is sent once.
    if (key === "Enter" && input.value && client.status !== "closed") {
      client.send("say", input.value);
      input.value = "";
    }
    if (key === "Enter" || key === "Escape") input.blur();
  });
}
