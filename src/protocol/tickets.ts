import { t } from "../codec/t.js";
import { type Message, message } from "../schema/decorators/message.js";

/** What a login service hands out: the front end that it picked, and the `auth` to show there. */
export interface Ticket {
  url: string;
  ticket: string;
}

/** The whole protocol of a login service. The credentials travel as the connection's `auth`. */
export function ticketMessages(): { ticket: Message<undefined, Ticket> } {
  return { ticket: message(undefined, t.struct({ url: t.string(), ticket: t.string() })) };
}
