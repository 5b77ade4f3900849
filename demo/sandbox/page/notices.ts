import type { Client, SyncError } from "synchronisable";
import { byID, notify } from "../../common/dom.js";

const status = byID("status");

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
    if (reason?.code === "forgotten") notify("You are back, in a new seat");
    refresh();
  });
  refresh();
}
