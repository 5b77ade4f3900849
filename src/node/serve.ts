import { lookup } from "node:dns/promises";
import { Server as TlsServer } from "node:tls";
import { checkOption, SyncError } from "../errors.js";
import type { Host, Servable } from "../server/host.js";
import { acceptingLane } from "../transport/datagrams/signalling.js";
import { filtered } from "../transport/filter.js";
import type { Link } from "../transport/link.js";
import { systemClock } from "../util/clock.js";
import { listenForLanes } from "./datagrams/listener.js";
import { listen, share } from "./listen.js";
import { configure, packetBytes, SCHEMES, type ServeOptions } from "./options.js";
import { divideFilters, listenInWorker } from "./thread/supervisor.js";
import type { Accept, Listener, ListenerConfig } from "./transports/transport.js";

export interface Server {
  readonly port: number;
  /** The UDP port, if it takes datagrams. */
  readonly datagramPort: number | undefined;
  /** Where clients connect. */
  readonly url: string;
  /** Tells its clients why, and resolves when every socket is closed. The last server of a world stops the world. */
  close(): Promise<void>;
}

const serverCounts = new WeakMap<Servable, number>();

async function open(config: ListenerConfig, options: ServeOptions, host: Host, accept: Accept): Promise<Listener> {
  const { server, worker, filters = [] } = options;
  const { here, there } = worker ? divideFilters(filters) : { here: filters, there: [] };
  const take: Accept = (link, closed) => accept(filtered(link, here, packetBytes(host.limits)), closed);
  if (server) return share(server, config, take);
  return worker ? listenInWorker(config, there, host, take) : listen(config, take);
}

/** "localhost" may mean ::1, where another program could listen beside a server that is on IPv4 alone. */
function hostInUrl(bound: string, secure: boolean): string {
  // A certificate is for a name, and keeps that other program from passing for this one.
  if (bound === "0.0.0.0" || bound === "127.0.0.1") return secure ? "localhost" : "127.0.0.1";
  if (bound === "::") return "localhost";
  return bound.includes(":") ? `[${bound}]` : bound;
}

function urlOf(config: ListenerConfig, { server }: ServeOptions, listener: Listener): string {
  const { address = config.host, port = 0 } = listener.address() ?? {};
  const secure = !!config.tls || server instanceof TlsServer;
  const host = hostInUrl(server ? address : config.host, secure);
  return `${SCHEMES[config.transport][Number(secure)]}://${host}:${port}${config.path ?? ""}`;
}

/** The IP address that the socket is bound to. */
async function addressOf({ host }: ListenerConfig, { server }: ServeOptions): Promise<string> {
  if (!server) return host === "localhost" ? "127.0.0.1" : (await lookup(host)).address;
  const bound = server.address();
  checkOption(
    typeof bound === "object" && bound !== null,
    "With datagrams, a server of your own must be listening on a port already",
  );
  // A client sends to 127.0.0.1 for "localhost", whichever loopback address its socket has reached.
  return bound.address === "::1" ? "127.0.0.1" : bound.address;
}

/** The Vite plugin puts itself here while it runs a game's code, to serve that on its own port. */
export const redirection: { serve?: typeof serveHere } = {};

/** Serves a world on one listener, and starts it. */
export function serve(world: Servable, options: ServeOptions = {}): Promise<Server> {
  return (redirection.serve ?? serveHere)(world, options);
}

export async function serveHere(world: Servable, options: ServeOptions): Promise<Server> {
  const { host } = world;
  const config = configure(options, host.limits);
  const links = new Set<Link>();
  const lanes = options.datagrams
    ? await listenForLanes(options.datagrams, await addressOf(config, options))
    : undefined;
  const listener = await open(config, options, host, (socket, closed) => {
    const link = lanes ? acceptingLane(socket, lanes.accept, systemClock, host.limits.perSecond) : socket;
    links.add(link);
    void closed.then(() => links.delete(link));
    world.accept(link);
  }).catch(async (error) => {
    await lanes?.close();
    throw error;
  });
  serverCounts.set(world, (serverCounts.get(world) ?? 0) + 1);

  const close = async (): Promise<void> => {
    const others = (serverCounts.get(world) ?? 1) - 1;
    serverCounts.set(world, others);
    listener.stop();
    const reason = new SyncError("server-closed", "The server is shutting down");
    try {
      await (others === 0 ? host.stop(reason) : host.close(reason, links));
    } finally {
      await Promise.all([lanes?.close(), listener.close()]);
    }
  };
  let closing: Promise<void> | undefined;
  const server: Server = {
    get port() {
      return listener.address()?.port ?? 0;
    },
    datagramPort: lanes?.port,
    get url() {
      return urlOf(config, options, listener);
    },
    close() {
      closing ??= close();
      return closing;
    },
  };
  try {
    if (serverCounts.get(world) === 1) await host.start(server);
  } catch (error) {
    await server.close();
    throw error;
  }
  return server;
}
