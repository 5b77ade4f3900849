import type { Server as HttpServer } from "node:http";
import { Server as NetServer } from "node:net";
import type { TlsOptions } from "node:tls";
import { checkKeys, checkOption } from "../errors.js";
import { checkLaneFilters } from "../transport/datagrams/options.js";
import { checkFilters, FILTER_BYTES, type Filter } from "../transport/filter.js";
import type { Limits } from "../transport/limits.js";
import { checkHost } from "./bind.js";
import { checkDatagramOptions, type ServeDatagramOptions } from "./datagrams/listener.js";
import { checkCertificate } from "./transports/certificate.js";
import { checkOrigins } from "./transports/origins.js";
import type { ListenerConfig, TransportName } from "./transports/transport.js";

export interface ServeOptions {
  /** Default 8080. With 0 the system picks one. */
  port?: number;
  /** Default: this machine only. `"0.0.0.0"` opens it to others. */
  host?: string;
  /** Default `"websocket"`, the only one that browsers can use. */
  transport?: TransportName;
  /** Encrypts the port: `{ key, cert }`, or whatever else Node's `tls.createServer` takes. */
  tls?: TlsOptions;
  /** An HTTP or HTTPS server of your own to take WebSockets from, in place of `port` and `host`. */
  server?: HttpServer;
  /** The one path that takes sockets. Default: any. */
  path?: string;
  /** Pages on other hosts that may connect, such as `"https://example.com"`, or `"*"` for all. */
  origins?: string[];
  /** What packets pass through on their way out, and in reverse on their way in. Clients need the same list. */
  filters?: readonly Filter[];
  /** Moves sockets, TLS, framing and compression to a thread of their own. */
  worker?: boolean;
  /** Also takes datagrams, on a UDP port of the same host. It needs the package `node-datachannel`. */
  datagrams?: ServeDatagramOptions | false;
}

/** By transport: plain, then with TLS. */
export const SCHEMES: Record<TransportName, [string, string]> = {
  websocket: ["ws", "wss"],
  tcp: ["tcp", "tls"],
  tunnel: ["http", "https"],
};

/** Even a world for two gives a crowd that arrives at once its reason for refusing them. */
const SPARE_STRANGERS = 64;
const MAX_STRANGERS = 4096;
/** Whatever the limits say. The first four letters of an HTTP request, read as a length, are more than this. */
const MAX_PACKET_BYTES = 2 ** 29;

export function packetBytes(limits: Limits): number {
  return Math.min(Math.max(limits.messageBytes, limits.loginBytes), MAX_PACKET_BYTES);
}

/** Checks the options, and puts them together with the limits. */
export function configure(options: ServeOptions, limits: Limits): ListenerConfig {
  checkKeys("serve", options, [
    "port",
    "host",
    "transport",
    "tls",
    "server",
    "path",
    "origins",
    "filters",
    "worker",
    "datagrams",
  ]);
  const { port = 8080, host = "localhost", transport = "websocket", origins = [], filters = [] } = options;
  const { tls, server, path, worker = false } = options;
  checkOption(Object.hasOwn(SCHEMES, transport), `transport must be one of ${Object.keys(SCHEMES).join(", ")}`);
  checkOption(typeof worker === "boolean", "worker must be true or false");
  checkHost(host);
  checkOrigins(origins);
  checkFilters(filters);
  if (options.datagrams) {
    checkLaneFilters(filters);
    checkDatagramOptions(options.datagrams);
  }
  checkOption(path === undefined || path.startsWith("/"), `path must start with a slash, unlike "${path}"`);
  checkOption(transport !== "tcp" || (path === undefined && origins.length === 0), "tcp has no path and no origins");
  if (server) {
    checkOption((options.port ?? options.host) === undefined, "serve takes a server, or a port and host");
    checkOption(server instanceof NetServer, "server must be an http.Server, as app.listen() returns");
    checkOption(transport === "websocket" && !tls && !worker, "transport, tls and worker need a port, not a server");
  }
  if (tls !== undefined) {
    checkOption(typeof tls === "object" && tls !== null, "tls must be an object, such as { key, cert }");
    const code = Object.entries(tls).find(([, value]) => typeof value === "function");
    checkOption(!worker || !code, `tls.${code?.[0]} is a function, which cannot go to a worker`);
    checkCertificate(tls);
  }
  return {
    transport,
    port,
    host,
    path,
    origins,
    tls,
    maxBytes: packetBytes(limits) + filters.length * FILTER_BYTES,
    backlogBytes: limits.unackedBytes + limits.queuedBytes,
    strangerMs: Math.min(limits.loginMs, 60_000),
    strangers: Math.min(limits.peers + SPARE_STRANGERS, MAX_STRANGERS),
  };
}
