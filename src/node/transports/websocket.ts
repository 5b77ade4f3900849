import { createServer, type Server as HttpServer, type IncomingMessage, type RequestListener } from "node:http";
import { createServer as createHttpsServer } from "node:https";
import { type ServerOptions, type WebSocket, WebSocketServer } from "ws";
import { type Link, type LinkInfo, tooLarge } from "../../transport/link.js";
import { pooled } from "../../transport/pooled.js";
import { RATE_WINDOW_SECONDS, RateLimit } from "../../util/rate-limit.js";
import { capBacklog } from "./backlog.js";
import { answer, FORBIDDEN_ORIGIN } from "./http.js";
import { acceptsOrigin, isBoundToLoopback } from "./origins.js";
import { type Admit, CLOSE_MS, type ListenerConfig, type Transport } from "./transport.js";
import { takeUpgrades } from "./upgrades.js";

/** WebSocket's own pings and pongs, which only proxies and other people's libraries send. */
const CONTROLS_PER_SECOND = 100;

function infoOf({ socket, headers }: IncomingMessage): LinkInfo {
  const entries = Object.entries(headers).map(([name, value]) => [name, String(value)]);
  return { address: socket.remoteAddress, headers: Object.fromEntries(entries) };
}

function linkOf(socket: WebSocket, info: LinkInfo, maxBytes: number, checkBacklog: () => void): Link {
  return {
    info,
    send(bytes) {
      socket.send(pooled(bytes));
      checkBacklog();
    },
    close: () => socket.close(),
    listen(handlers) {
      socket.on("message", (data) => handlers.message(data as Buffer));
      socket.on("close", () => handlers.close());
      socket.on("error", (error: NodeJS.ErrnoException) => {
        if (error.code === "WS_ERR_UNSUPPORTED_MESSAGE_LENGTH") handlers.fail?.(tooLarge(maxBytes));
      });
    },
  };
}

/** Takes WebSockets from an HTTP server. Returns the function that stops taking new ones. */
export function acceptWebSockets(server: HttpServer, config: ListenerConfig, admit: Admit): () => void {
  const { path, origins, maxBytes, backlogBytes } = config;
  const sockets = new WebSocketServer({
    noServer: true,
    clientTracking: false,
    perMessageDeflate: false,
    maxPayload: maxBytes,
    // A fragment of one byte can keep alive the whole buffer that it was read into.
    maxFragments: 16 + Math.ceil(maxBytes / 1024),
    // `ws` would wait 30 s on a stalled peer.
    closeTimeout: CLOSE_MS,
  } as ServerOptions);
  return takeUpgrades(server, path, (request, socket, head) => {
    if (!acceptsOrigin(request.headers, origins, isBoundToLoopback(server))) {
      answer(socket, "403 Forbidden", FORBIDDEN_ORIGIN);
      return;
    }
    sockets.handleUpgrade(request, socket, head, (webSocket) => {
      // Without a listener, an oversize message is an uncaught exception. `ws` closes the socket itself, with a code.
      webSocket.on("error", () => {});
      const checkBacklog = capBacklog(socket, backlogBytes);
      // These never reach the world's limits, and `ws` answers pings whether or not the answers are read.
      const controls = new RateLimit(CONTROLS_PER_SECOND, CONTROLS_PER_SECOND * RATE_WINDOW_SECONDS, performance.now());
      const onControl = (): void => (controls.take(1, performance.now()) ? checkBacklog() : webSocket.terminate());
      webSocket.on("ping", onControl).on("pong", onControl);
      admit(linkOf(webSocket, infoOf(request), maxBytes, checkBacklog), socket);
    });
  });
}

const askForWebSocket: RequestListener = (_request, response) => {
  response.writeHead(426, { "Content-Type": "text/plain", Connection: "close" });
  response.end("This is a game server. Connect to it with a WebSocket.\n");
};

export const websocket: Transport = (config, admit) => {
  const server = config.tls ? createHttpsServer(config.tls, askForWebSocket) : createServer(askForWebSocket);
  acceptWebSockets(server, config, admit);
  return server;
};
