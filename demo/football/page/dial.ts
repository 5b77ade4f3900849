import { dialWebSocket, type Link } from "synchronisable";
import { type Conditions, slowLink } from "../../snowballs/page/slow-link.js";
import { SOCKET_PATH } from "../shared/pitch.js";

/** The lab sets these. */
export const conditions: Conditions = { latencyMs: 0, jitterMs: 0 };

export async function dial(): Promise<Link> {
  return slowLink(await dialWebSocket(location.origin.replace(/^http/, "ws") + SOCKET_PATH), conditions);
}
