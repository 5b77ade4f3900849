import { checkOption, Refusal } from "../../errors.js";
import { type Ticket, ticketMessages } from "../../protocol/tickets.js";
import type { LoginOptions } from "../../server/peers/login.js";
import { World } from "../../server/world.js";
import type { Limits } from "../../transport/limits.js";
import { systemClock } from "../../util/clock.js";
import { infoOf, type ServiceInfo } from "./discovery.js";
import type { ServiceOptions } from "./options.js";
import { type Service, startService } from "./service.js";
import { DEFAULT_TICKET_MS, issueTicket } from "./tickets.js";

export interface LoginServiceOptions<Auth = unknown> extends Omit<ServiceOptions, "name" | "serve" | "public"> {
  /** Default `"login"`. */
  name?: string;
  /** What it returns travels as JSON, and becomes `peer.auth` on the front end. */
  authenticate: NonNullable<LoginOptions<Auth>["authenticate"]>;
  /** The name of the service that players are sent to. */
  frontEnd: string;
  /** Default: the one with the fewest players. It may throw a `Refusal`. */
  pick?(frontEnds: ServiceInfo[], auth: Auth): ServiceInfo | undefined | Promise<ServiceInfo | undefined>;
  /** How long a ticket lasts. Default 30,000. */
  ticketMs?: number;
  limits?: Partial<Limits>;
}

function leastLoaded(frontEnds: ServiceInfo[]): ServiceInfo {
  return frontEnds.reduce((best, other) => (other.peers < best.peers ? other : best));
}

/** Starts a service that checks credentials, picks a front end and hands out a ticket for it. */
export async function startLogin<Auth>(options: LoginServiceOptions<Auth>): Promise<Service> {
  checkOption(
    typeof options?.authenticate === "function" && typeof options.frontEnd === "string",
    "startLogin needs authenticate, and frontEnd: the name of the service that players are sent to",
  );
  const { authenticate, frontEnd, pick = leastLoaded, ticketMs = DEFAULT_TICKET_MS, limits, ...rest } = options;
  checkOption(ticketMs > 0 && ticketMs < Infinity, "ticketMs must be a number above 0");
  const { clock = systemClock, name = "login" } = rest;
  const world = new World({ messages: ticketMessages(), authenticate, clock, limits: { resumeMs: 0, ...limits } });
  const tickets = new WeakMap<object, Promise<Ticket>>();
  const deadlines = new WeakMap<object, () => void>();

  const issue = async ({ discovery, store }: Service, auth: Auth): Promise<Ticket> => {
    const open = await discovery.search(() => discovery.available(frontEnd).filter(({ url }) => url));
    const chosen = open.length > 0 ? await pick(open.map(infoOf), auth) : undefined;
    if (!chosen?.url) throw new Refusal("No server is taking players just now");
    // Counted until its next renewal says more, so that a burst does not all go to one.
    for (const row of open) if (row.id === chosen.id) row.peers++;
    return { url: chosen.url, ticket: await issueTicket(store, frontEnd, auth, ticketMs) };
  };
  // One check of credentials buys one ticket, and no lasting place.
  world.on("join", (peer) => {
    const dismiss = (): void => peer.close("The login is over");
    deadlines.set(peer, clock.after(world.host.limits.loginMs, dismiss));
  });
  world.on("leave", (peer) => deadlines.get(peer)?.());

  const init = (service: Service): unknown => {
    world.handle("ticket", (_, peer) => {
      const ticket =
        tickets.get(peer) ??
        issue(service, peer.auth).catch((error) => {
          // Why the store is away is the operator's business.
          throw error?.code === "store-unavailable" ? new Refusal("The server cannot log players in just now") : error;
        });
      tickets.set(peer, ticket);
      return ticket;
    });
    return rest.init?.(service);
  };
  return startService({ ...rest, name, serve: world, init });
}
