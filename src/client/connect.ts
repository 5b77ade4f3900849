import Socket from "#websocket";
import { SyncError } from "../errors.js";
import type { Link, LinkHandlers } from "../protocol/link.js";
import { pooled } from "../protocol/pooled.js";
import type { Messages } from "../schema/messages.js";
import { Client, type ClientOptions } from "./client.js";

export type ConnectOptions<M extends Messages = Messages> = Omit<ClientOptions<M>, "dial">;

/** A server sends nothing near this size in one piece, apart from its schema when that differs. */
const MAX_PAYLOAD = 16 * 1024 * 1024;
const HANDSHAKE_MS = 10_000;

export function dialWebSocket(url: string | URL, options: object = {}): Promise<Link> {
  return new Promise((resolve, reject) => {
    const socket = new Socket(url, [], {
      maxPayload: MAX_PAYLOAD,
      perMessageDeflate: false,
      handshakeTimeout: HANDSHAKE_MS,
      closeTimeout: 1000,
      ...options,
    });
    // The server never speaks first, so no message can come before `listen`.
    let handlers: LinkHandlers | undefined;
    // `ws` starts with Node's buffers, which serve as they are and save it making an ArrayBuffer for each message.
    if (socket.binaryType === "blob") socket.binaryType = "arraybuffer";
    socket.onmessage = ({ data }) => handlers?.message(new Uint8Array(typeof data === "string" ? 0 : data));
    socket.onclose = () => handlers?.close();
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
        },
      });
  });
}

/** Connects over WebSocket, and resolves when the first state is in. */
export async function connect<M extends Messages = Messages>(
  url: string | URL,
  options: ConnectOptions<M> = {},
): Promise<Client<M>> {
  const client = new Client({ ...options, dial: (redirect) => dialWebSocket(redirect ?? url) });
  await client.ready;
  return client;
}
