import { checkKeys, checkOption } from "../errors.js";
import { isToken, randomToken } from "../protocol/token.js";
import { SPEND } from "../server/login.js";
import { keyOf, processStore, type Store } from "./store.js";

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
}): (ticket: unknown) => Promise<Auth | undefined> {
  checkKeys("admitTickets", options, ["frontEnd", "store"]);
  const { frontEnd, store = processStore() } = options;
  checkOption(typeof frontEnd === "string", "admitTickets needs frontEnd, the name of the service that it guards");
  const look = async (ticket: unknown): Promise<Auth | undefined> => {
    const text = isToken(ticket) ? await store.get(keyOf("ticket", frontEnd, ticket)) : undefined;
    return text === undefined ? undefined : JSON.parse(text);
  };
  const spend = async (ticket: string): Promise<boolean> =>
    (await store.take(keyOf("ticket", frontEnd, ticket))) !== undefined;
  return Object.assign(look, { [SPEND]: spend });
}
