import Socket from "#websocket";
import { checkOption, SyncError } from "../../errors.js";
import type { Messages } from "../../schema/decorators/message.js";
import type { Datagrams } from "../../transport/datagrams/options.js";
import { checkFilters, type Filter, filtered } from "../../transport/filter.js";
import { SERVER_PACKET_BYTES } from "../../transport/limits.js";
import { type Dial, type Link, type LinkHandlers, SUBPROTOCOL } from "../../transport/link.js";
import { pooled } from "../../transport/pooled.js";
import { Client } from "../client.js";
import type { ClientOptions } from "../options.js";

export interface ConnectOptions<M extends Messages = Messages> extends Omit<ClientOptions<M>, "dial"> {
  /** The same list as the server's. */
  filters?: readonly Filter[];
  /** From `synchronisable/datagrams`. A server that takes none is played on over the socket alone. */
  datagrams?: Datagrams | false;
}

/** Checks the option at once, and returns what applies it to each link. */
export function withDatagrams({
  datagrams,
  filters,
}: Pick<ConnectOptions, "datagrams" | "filters">): (link: Link, url: string | URL) => Link {
  checkOption(
    !datagrams || typeof datagrams === "function",
    'Import the datagrams of connect from "synchronisable/datagrams"',
  );
  return (link, url) => {
    try {
      return datagrams ? datagrams(link, url, { filters }) : link;
    } catch (error) {
      link.close();
      throw error;
    }
  };
}

export const HANDSHAKE_MS = 10_000;

export function dialWebSocket(url: string | URL, options: object = {}): Promise<Link> {
  return new Promise((resolve, reject) => {
    // Browsers before Chrome 125, Firefox 124 and Safari 17.3 take only a whole ws: or wss: URL.
    const whole = new URL(url, globalThis.location?.href).href.replace(/^http/, "ws");
    const socket = new Socket(whole, [SUBPROTOCOL], {
      maxPayload: SERVER_PACKET_BYTES,
      perMessageDeflate: false,
      handshakeTimeout: HANDSHAKE_MS,
      closeTimeout: 1000,
      ...options,
    });
    // A full server speaks first, and `ws` may deliver that before anyone has had the link.
    const early: Uint8Array[] = [];
    let handlers: LinkHandlers = { message: (bytes) => early.push(bytes), close() {} };
    // `ws` starts with Node's buffers, which serve as they are and save it making an ArrayBuffer for each message.
    if (socket.binaryType === "blob") socket.binaryType = "arraybuffer";
    socket.onmessage = ({ data }) => handlers.message(new Uint8Array(typeof data === "string" ? 0 : data));
    socket.onclose = () => handlers.close();
    socket.onerror = (event) => {
      const detail = (event as ErrorEvent).message || "is the server running, and does it accept this origin?";
      reject(new SyncError("connect-failed", `Could not connect to ${new URL(socket.url).host}: ${detail}`));
    };
    socket.onopen = () =>
      resolve({
        send: (bytes) => socket.send(pooled(bytes) as Uint8Array<ArrayBuffer>),
        close: () => socket.close(),
        listen(given) {
          handlers = given;
          for (const bytes of early.splice(0)) given.message(bytes);
        },
      });
  });
}

export function dialFor(url: string | URL, options: Pick<ConnectOptions, "datagrams" | "filters">): Dial {
  checkFilters(options.filters);
  const race = withDatagrams(options);
  return async (redirect) => race(filtered(await dialWebSocket(redirect ?? url), options.filters), redirect ?? url);
}

/** Connects over WebSocket, and resolves when the first state is in. */
export async function connect<M extends Messages = Messages>(
  url: string | URL,
  { filters, datagrams, ...options }: ConnectOptions<M> = {},
): Promise<Client<M>> {
  const client = new Client({ ...options, dial: dialFor(url, { filters, datagrams }) });
  await client.ready;
  return client;
}
