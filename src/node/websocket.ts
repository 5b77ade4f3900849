import type { Server as HttpServer, IncomingMessage } from "node:http";
import type { Duplex } from "node:stream";
import { type ServerOptions, type WebSocket, WebSocketServer } from "ws";
import { checkOption } from "../errors.js";
import type { Link, LinkInfo } from "../protocol/link.js";
import { pooled } from "../protocol/pooled.js";
import { acceptsOrigin, isLoopback } from "./origins.js";

/** How long a closing socket may take to deliver its last bytes. `ws` would wait 30 s on a stalled peer. */
export const CLOSE_MS = 1000;

type Upgrade = (request: IncomingMessage, socket: Duplex, head: Buffer) => void;

export interface WebSocketOptions {
  path: string | undefined;
  origins: string[];
  maxBytes: number;
  /** `closed` resolves when the socket is gone. */
  accept(link: Link, closed: Promise<void>, socket: Duplex): void;
}

export function infoOf({ socket, headers }: IncomingMessage): LinkInfo {
  const entries = Object.entries(headers).map(([name, value]) => [name, String(value)]);
  return { address: socket.remoteAddress, headers: Object.fromEntries(entries) };
}

export function isBoundToLoopback(server: Pick<HttpServer, "address">): boolean {
  const address = server.address();
  return typeof address === "object" && address !== null && isLoopback(address.address);
}

export function refuse(socket: Duplex, status: string, text: string): void {
  socket.on("error", () => {});
  const headers = `Connection: close\r\nContent-Type: text/plain\r\nContent-Length: ${text.length}`;
  socket.end(`HTTP/1.1 ${status}\r\n${headers}\r\n\r\n${text}`, () => socket.destroy());
}

/** By server and path. One listener for all, so that a request which nobody wants is refused and not left hanging. */
const routers = new WeakMap<HttpServer, { routes: Map<string | undefined, Upgrade>; listener: Upgrade }>();

function route(server: HttpServer, path: string | undefined, upgrade: Upgrade): () => void {
  let router = routers.get(server);
  if (!router) {
    const routes = new Map<string | undefined, Upgrade>();
    const listener: Upgrade = (request, socket, head) => {
      const found = routes.get(request.url?.split("?")[0]) ?? routes.get(undefined);
      if (found) found(request, socket, head);
      else if (server.listenerCount("upgrade") === 1) refuse(socket, "404 Not Found", "No game is served at this path");
    };
    router = { routes, listener };
    routers.set(server, router);
  }
  const { routes, listener } = router;
  checkOption(!routes.has(path), `This server already serves a game at ${path ?? "every path"}`);
  if (routes.size === 0) server.on("upgrade", listener);
  routes.set(path, upgrade);
  return () => {
    routes.delete(path);
    if (routes.size === 0) server.off("upgrade", listener);
  };
}

function linkOf(socket: WebSocket, info: LinkInfo, maxBytes: number): Link {
  return {
    info,
    send: (bytes) => socket.send(pooled(bytes)),
    close: () => socket.close(),
    listen({ message, close }) {
      socket.on("message", (data) => message(data as Buffer));
      socket.on("close", () => close());
      socket.on("error", (error: NodeJS.ErrnoException) => {
        // `ws` has refused it unread. A stand-in lets the world give the real reason, and not wait for a return.
        if (error.code === "WS_ERR_UNSUPPORTED_MESSAGE_LENGTH") message(new Uint8Array(maxBytes + 1));
      });
    },
  };
}

/** Takes WebSockets from an HTTP server. Returns the function that stops taking new ones. */
export function acceptWebSockets(
  server: HttpServer,
  { path, origins, maxBytes, accept }: WebSocketOptions,
): () => void {
  const sockets = new WebSocketServer({
    noServer: true,
    clientTracking: false,
    perMessageDeflate: false,
    maxPayload: Math.min(maxBytes, 2 ** 31 - 1),
    closeTimeout: CLOSE_MS,
  } as ServerOptions);
  return route(server, path, (request, socket, head) => {
    if (!acceptsOrigin(request.headers, origins, isBoundToLoopback(server))) {
      refuse(socket, "403 Forbidden", "This origin is not allowed: add it to the origins option of serve()");
      return;
    }
    sockets.handleUpgrade(request, socket, head, (webSocket) => {
      // Without a listener, an oversize message is an uncaught exception. `ws` closes the socket itself, with a code.
      webSocket.on("error", () => {});
      const closed = new Promise<void>((resolve) => webSocket.once("close", () => resolve()));
      accept(linkOf(webSocket, infoOf(request), maxBytes), closed, socket);
    });
  });
}
