import { checkKeys, checkOption } from "../../errors.js";
import { spendOnEntry } from "../../server/peers/login.js";
import type { LinkInfo } from "../../transport/link.js";
import { isToken, randomToken } from "../../util/token.js";
import { keyOf, processStore, type Store } from "../store/store.js";

export const DEFAULT_TICKET_MS = 30_000;
/** What members' tickets are for. No service can have this name, so no player's ticket passes for one. */
export const MEMBERS = "*";

/** Leaves `auth` in the store, for whoever first shows the returned ticket to a service of that name. */
export async function issueTicket(store: Store, name: string, auth: unknown, expiresMs: number): Promise<string> {
  const ticket = randomToken();
  await store.set(keyOf("ticket", name, ticket), JSON.stringify(auth), expiresMs);
  return ticket;
}

/** An `authenticate` that admits the holders of tickets for `frontEnd`, and nobody else. A ticket seats one client. */
export function admitTickets<Auth = unknown>(options: {
  frontEnd: string;
  store?: Store;
}): (ticket: unknown, info?: LinkInfo) => Promise<Auth | undefined> {
  checkKeys("admitTickets", options, ["frontEnd", "store"]);
  const { frontEnd, store = processStore() } = options;
  checkOption(typeof frontEnd === "string", "admitTickets needs frontEnd, the name of the service that it guards");
  return async (ticket, info) => {
    if (!isToken(ticket)) return undefined;
    const key = keyOf("ticket", frontEnd, ticket);
    const text = await store.get(key);
    const spend = async (): Promise<boolean> => (await store.take(key)) !== undefined;
    return text !== undefined && (await spendOnEntry(info, spend)) ? JSON.parse(text) : undefined;
  };
}
