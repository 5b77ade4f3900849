import type { Client, SyncError } from "synchronisable";
import { byID, element, meantForControl, notify } from "../../../common/dom.js";
import type { GameMessages } from "../../shared/messages.js";
import { Player } from "../../shared/objects.js";
import { MAX_CHAT_LENGTH } from "../../shared/rules.js";
import { colouredName } from "./feed.js";

const MAX_LINES = 6;
/** Long enough for a line to wait out an outage. */
const PATIENCE_MS = 600_000;

/** Shows what is said, and keeps what is typed until a server has had it. */
export class Chat {
  private readonly lines = byID("lines");
  private readonly forgotten: string[] = [];

  constructor(private readonly client: Client<GameMessages>) {
    client.handle("said", (said) => {
      const line = this.show(colouredName(said), " ", element("bdi", said.text));
      line.onanimationend = (): void => line.remove();
    });

    // Only once there is a player again, so that the lines go under their name.
    client.on("update", () => client.owned(Player).length > 0 && this.resend());

    const input = byID<HTMLInputElement>("say");
    input.maxLength = MAX_CHAT_LENGTH;
    addEventListener("keydown", (event) => {
      if (event.isComposing) return;
      if (event.key === "Enter" && !meantForControl(event)) input.focus();
      if (event.target !== input) return;
      if (event.key === "Enter" && input.value && client.status !== "closed") {
        this.send(input.value);
        input.value = "";
      }
      if (event.key === "Enter" || event.key === "Escape") input.blur();
    });
  }

  private async send(text: string): Promise<void> {
    const waiting = this.show(element("bdi", text));
    waiting.className = "waiting";
    try {
      const passedOn = await this.client.request("say", text, { timeoutMs: PATIENCE_MS });
      if (!passedOn) notify("Not sent: you are typing too fast");
    } catch (error) {
      if ((error as SyncError).code === "forgotten") this.forgotten.push(text);
      else notify("Your line was not sent");
    }
    waiting.remove();
  }

  /** Sends again what was typed for a server that had forgotten this page. */
  private resend(): void {
    for (const text of this.forgotten.splice(0)) this.send(text);
  }

  private show(...parts: (Node | string)[]): HTMLElement {
    const line = this.lines.appendChild(element("li", ...parts));
    if (this.lines.children.length > MAX_LINES) this.lines.firstElementChild?.remove();
    return line;
  }
}
