import type { Client } from "synchronisable";
import { byID } from "./dom.js";

export function showTraffic(client: Client): void {
  client.takeStats();
  setInterval(() => {
    const { bytesReceived, bytesSent, seconds, roundTripMs } = client.takeStats();
    const rate = (bytes: number): string => `${Math.round(bytes / seconds).toLocaleString("en")} B/s`;
    byID("down").textContent = rate(bytesReceived);
    byID("up").textContent = rate(bytesSent);
    byID("ping").textContent = client.status === "connected" ? `${Math.round(roundTripMs)} ms` : "–";
  }, 1000);
}
