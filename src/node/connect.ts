import { createConnection, isIP } from "node:net";
import { type ConnectionOptions, connect as connectTls } from "node:tls";
import { Client } from "../client/client.js";
import {
  type ConnectOptions as CoreOptions,
  dialWebSocket,
  HANDSHAKE_MS,
  withDatagrams,
} from "../client/connection/websocket.js";
import { checkOption, SyncError } from "../errors.js";
import type { Messages } from "../schema/decorators/message.js";
import { checkFilters, filtered } from "../transport/filter.js";
import { DEFAULT_LIMITS, SERVER_PACKET_BYTES } from "../transport/limits.js";
import type { Link } from "../transport/link.js";
import { streamLink } from "./transports/stream.js";
import { requestTunnel } from "./transports/tunnel.js";

export interface ConnectOptions<M extends Messages = Messages> extends CoreOptions<M> {
  /** For `wss:`, `tls:` and `https:`, as Node's `tls.connect` takes them. `{ ca }` trusts an authority of your own. */
  tls?: ConnectionOptions;
}

export type DialOptions = Pick<ConnectOptions, "tls" | "filters">;

const SECURE = ["wss:", "tls:", "https:"];
const SCHEMES = ["ws:", "tcp:", "http:", ...SECURE];
const LIMITS = {
  maxBytes: SERVER_PACKET_BYTES,
  backlogBytes: DEFAULT_LIMITS.unackedBytes + DEFAULT_LIMITS.queuedBytes,
};

function parseUrl(given: string | URL): URL {
  const url = URL.canParse(String(given)) ? new URL(given) : undefined;
  checkOption(
    !!url?.hostname && SCHEMES.includes(url.protocol),
    `A URL must have a host and one of ${SCHEMES.join(" ")}`,
  );
  checkOption(url.port !== "" || !["tcp:", "tls:"].includes(url.protocol), `A ${url.protocol} URL must have a port`);
  return url;
}

function dialStream(url: URL, tls: ConnectionOptions | undefined): Promise<Link> {
  const secure = SECURE.includes(url.protocol);
  const host = url.hostname.replace(/^\[|\]$/g, "");
  const port = Number(url.port || (secure ? 443 : 80));
  return new Promise((resolve, reject) => {
    const socket = secure
      ? connectTls({ servername: isIP(host) ? undefined : host, ...tls, host, port })
      : createConnection({ host, port });
    const timer = setTimeout(() => finish("no answer in time"), HANDSHAKE_MS);
    const failed = (error: NodeJS.ErrnoException): void => finish(error.message || error.code || "it failed");
    const closed = (): void => finish("it closed the connection");
    const finish = (problem?: string): void => {
      clearTimeout(timer);
      if (problem === undefined) {
        resolve(streamLink(socket.off("error", failed).off("close", closed), LIMITS));
      } else {
        socket.destroy();
        reject(new SyncError("connect-failed", `Could not connect to ${url.host}: ${problem}`));
      }
    };
    socket.on("error", failed).on("close", closed);
    socket.once(secure ? "secureConnect" : "connect", () => {
      if (url.protocol.startsWith("http")) requestTunnel(socket, url, finish);
      else finish();
    });
  });
}

/** Opens one link, by the transport that the URL names. */
export async function dialUrl(given: string | URL, { tls, filters }: DialOptions = {}): Promise<Link> {
  const url = parseUrl(given);
  return filtered(await (url.protocol.startsWith("ws") ? dialWebSocket(url, tls) : dialStream(url, tls)), filters);
}

/** Connects over any transport, and resolves when the first state is in. */
export async function connect<M extends Messages = Messages>(
  url: string | URL,
  { tls, filters, datagrams, ...options }: ConnectOptions<M> = {},
): Promise<Client<M>> {
  const { protocol } = parseUrl(url);
  checkOption(!tls || SECURE.includes(protocol), `${protocol} is not encrypted: with tls, use ${SECURE.join(" ")}`);
  checkFilters(filters);
  const race = withDatagrams({ datagrams, filters });
  const client = new Client({
    ...options,
    dial: async (redirect) => race(await dialUrl(redirect ?? url, { tls, filters }), redirect ?? url),
  });
  await client.ready;
  return client;
}
