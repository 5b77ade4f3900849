import type { Client, SyncError } from "synchronisable";

const status = document.querySelector("#status") as HTMLElement;
const notice = document.querySelector("#notice") as HTMLElement;

/** Shows a passing remark, in place of the one before. */
export function say(text: string): void {
  const line = Object.assign(document.createElement("p"), { textContent: text });
  line.onanimationend = (): void => line.remove();
  notice.replaceChildren(line);
}

/** The library's messages are for developers, so players get words chosen by the code. */
export function showEnd(reason?: SyncError): void {
  status.textContent =
    reason?.code === "server-full"
      ? "Every seat is taken. Reload to try again."
      : "The table cannot be reached. Reload to try again.";
}

export function showConnection(client: Client): void {
  const refresh = (): void => {
    if (client.status !== "closed") status.textContent = client.stalled ? "Reconnecting…" : "";
  };
  client.on("stall", refresh);
  client.on("status", (now, reason) => {
    if (now === "closed") showEnd(reason);
    if (reason?.code === "forgotten") say("You are back, in a new seat");
    refresh();
  });
  refresh();
}
