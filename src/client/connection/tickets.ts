import type { SyncError } from "../../errors.js";
import { type Ticket, ticketMessages } from "../../protocol/tickets.js";
import type { Dial, Link } from "../../transport/link.js";
import { Client } from "../client.js";
import { registered } from "../features.js";
import { ClientMessages } from "../messages/messages.js";
import { dialWebSocket } from "./websocket.js";

type Open = (url: string) => Link | Promise<Link>;

/** Shows credentials, or what a function gives, to a login service. `open` dials in place of a plain WebSocket. */
export async function requestTicket(url: string, credentials: unknown, open: Open = dialWebSocket): Promise<Ticket> {
  registered.messages = ClientMessages;
  const client = new Client({ messages: ticketMessages(), auth: credentials, reconnect: false, dial: () => open(url) });
  try {
    await client.ready;
    return await client.request("ticket");
  } finally {
    client.close();
  }
}

/** The `auth` and `dial` of a `Client` that gets a new ticket before each dial, and goes where the login service says. */
export function viaLogin(
  url: string,
  credentials: unknown,
  open: Open = dialWebSocket,
): { auth(): Promise<string>; dial: Dial } {
  let latest: Ticket | undefined;
  let home: string | undefined;
  return {
    async auth() {
      latest = await requestTicket(url, credentials, open).catch((error: SyncError) => {
        // A resume needs no ticket, so a game under way does not depend on the login service.
        if (latest && error.code !== "login-refused") return latest;
        throw error;
      });
      return latest.ticket;
    },
    async dial(redirect) {
      if (redirect) return open(redirect);
      // Only the front end that it had can resume it, so it keeps to that one while it answers.
      home ??= (latest as Ticket).url;
      try {
        return await open(home);
      } catch (error) {
        home = undefined;
        throw error;
      }
    },
  };
}
