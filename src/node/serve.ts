import { once } from "node:events";
import { createServer, type Server as HttpServer } from "node:http";
import type { AddressInfo } from "node:net";
import type { Duplex } from "node:stream";
import { Server as TlsServer } from "node:tls";
import { checkKeys, checkOption, explain, SyncError } from "../errors.js";
import type { Link } from "../protocol/link.js";
import type { Servable } from "../server/host.js";
import { checkOrigins } from "./origins.js";
import { acceptWebSockets } from "./websocket.js";

export interface ServeOptions {
  /** Default 8080. With 0 the system picks one. */
  port?: number;
  /** Default: this machine only. `"0.0.0.0"` opens it to others. */
  host?: string;
  /** An HTTP or HTTPS server of your own to share, in place of `port` and `host`. */
  server?: HttpServer;
  /** The one path that takes sockets. Default: any. */
  path?: string;
  /** Pages on other hosts that may connect, such as `"https://example.com"`, or `"*"` for all. */
  origins?: string[];
}

export interface Server {
  readonly port: number;
  /** Where clients connect. */
  readonly url: string;
  /** Tells its clients why, and resolves when every socket is closed. The last server of a world stops the world. */
  close(): Promise<void>;
}

const serverCounts = new WeakMap<Servable, number>();

/** Serves a world over WebSocket, and starts it. */
export async function serve(world: Servable, options: ServeOptions = {}): Promise<Server> {
  checkKeys("serve", options, ["port", "host", "server", "path", "origins"]);
  const { port = 8080, host = "localhost", path, origins = [] } = options;
  checkOrigins(origins);
  checkOption(path === undefined || path.startsWith("/"), `path must start with a slash, unlike "${path}"`);
  checkOption(
    !options.server || (options.port ?? options.host) === undefined,
    "serve takes a server, or a port and host",
  );
  checkOption(!options.server || "address" in options.server, "server must be an http.Server, as app.listen() returns");
  const { limits } = world.host;
  const links = new Map<Link, Promise<void>>();
  /** Sockets of our own server that are not links yet. */
  const strangers = new Map<Duplex, NodeJS.Timeout>();
  const release = (socket: Duplex): void => {
    clearTimeout(strangers.get(socket));
    strangers.delete(socket);
  };

  const http =
    options.server ??
    createServer((_request, response) => {
      response.writeHead(426, { "Content-Type": "text/plain", Connection: "close" });
      response.end("This is a game server. Connect to it with a WebSocket.\n");
    }).on("connection", (socket) => {
      strangers.set(
        socket,
        setTimeout(() => socket.destroy(), Math.min(limits.loginMs, 60_000)),
      );
      socket.once("close", () => release(socket));
    });
  const stopAccepting = acceptWebSockets(http, {
    path,
    origins,
    maxBytes: Math.max(limits.messageBytes, limits.loginBytes),
    accept(link, closed, socket) {
      release(socket);
      links.set(link, closed);
      void closed.then(() => links.delete(link));
      world.accept(link);
    },
  });
  if (!options.server) {
    try {
      // "localhost" alone may mean ::1, which many clients do not try.
      await once(http.listen(port, host === "localhost" ? "127.0.0.1" : host), "listening");
    } catch (cause) {
      throw new SyncError("listen-failed", `Could not listen on ${host}:${port}: ${explain(cause)}`, { cause });
    }
  }
  serverCounts.set(world, (serverCounts.get(world) ?? 0) + 1);

  const close = async (): Promise<void> => {
    const others = (serverCounts.get(world) ?? 1) - 1;
    serverCounts.set(world, others);
    stopAccepting();
    const stopped = options.server ? undefined : new Promise((resolve) => http.close(resolve));
    for (const socket of strangers.keys()) socket.destroy();
    const reason = new SyncError("server-closed", "The server is shutting down");
    const ended = others === 0 ? world.host.stop(reason) : world.host.close(reason, new Set(links.keys()));
    await Promise.all([stopped, ended, ...links.values()]);
  };
  let closing: Promise<void> | undefined;
  let address = http.address() as AddressInfo | null;
  // A server of the user's may start listening later.
  const bound = (): AddressInfo | null => {
    address ??= http.address() as AddressInfo | null;
    return address;
  };
  const server: Server = {
    get port() {
      return bound()?.port ?? 0;
    },
    get url() {
      const name = options.server ? (bound()?.address ?? host) : host;
      const shown = ["0.0.0.0", "::", "127.0.0.1"].includes(name)
        ? "localhost"
        : name.includes(":")
          ? `[${name}]`
          : name;
      return `${http instanceof TlsServer ? "wss" : "ws"}://${shown}:${bound()?.port ?? 0}${path ?? ""}`;
    },
    close() {
      closing ??= close();
      return closing;
    },
  };
  try {
    if (serverCounts.get(world) === 1) await world.host.start(server.url);
  } catch (error) {
    await server.close();
    throw error;
  }
  return server;
}
