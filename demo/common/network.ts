import { type Client, dialWebSocket, type Link } from "synchronisable";
import { datagrams } from "synchronisable/datagrams";
import { type Conditions, slowLane, slowLink } from "./slow-link.js";

/** `openSite` writes this into the bundle, so that a lab can tell a lane that is down from one that is not served. */
declare const SERVES_DATAGRAMS: boolean;

export const servesDatagrams = SERVES_DATAGRAMS;

/** Dials the page's own server, with both lanes under `conditions`. */
export async function dialSite(path: string, conditions: Conditions): Promise<Link> {
  const url = location.origin.replace(/^http/, "ws") + path;
  const link = slowLink(await dialWebSocket(url), conditions);
  return servesDatagrams ? datagrams(link, url, { lane: (lane) => slowLane(lane, conditions) }) : link;
}

/** The lane's state, in a few words for a lab. */
export function describeLane(client: Client): string {
  if (!servesDatagrams) return "Not served";
  const { up, loss } = client.stats.datagrams;
  return up ? `Up, ${Math.round(loss * 100)}% lost` : "Down";
}
