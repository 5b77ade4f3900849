import { once } from "node:events";
import type { Server as HttpServer } from "node:http";
import type { AddressInfo } from "node:net";
import { explain, SyncError } from "../errors.js";
import { Sockets } from "./transports/sockets.js";
import { tcp } from "./transports/tcp.js";
import type { Accept, Listener, ListenerConfig, Transport, TransportName } from "./transports/transport.js";
import { tunnel } from "./transports/tunnel.js";
import { acceptWebSockets, websocket } from "./transports/websocket.js";

const TRANSPORTS: Record<TransportName, Transport> = { websocket, tcp, tunnel };

/** Opens a port on the calling thread. */
export async function listen(config: ListenerConfig, accept: Accept): Promise<Listener> {
  const { transport, host, port } = config;
  const sockets = new Sockets(config);
  const server = TRANSPORTS[transport](config, (link, socket) => accept(link, sockets.admit(socket)));
  server.prependListener("connection", (socket) => sockets.arrive(socket));
  // Later errors are failures to accept one socket, as when descriptors run out, and the port stays open.
  server.on("error", () => {});
  try {
    // "localhost" alone may mean ::1, which many clients do not try.
    await once(server.listen(port, host === "localhost" ? "127.0.0.1" : host), "listening");
  } catch (cause) {
    throw new SyncError("listen-failed", `Could not listen on ${host}:${port}: ${explain(cause)}`, { cause });
  }
  const address = server.address() as AddressInfo;
  const stopped = new Promise((resolve) => server.once("close", resolve));
  return {
    address: () => address,
    stop() {
      server.close();
      sockets.dismissStrangers();
    },
    async close() {
      await Promise.all([sockets.close(), stopped]);
    },
  };
}

/** Takes WebSockets from a server of the user's, whose other sockets are its own business. */
export function share(server: HttpServer, config: ListenerConfig, accept: Accept): Listener {
  const sockets = new Sockets(config);
  let address = server.address() as AddressInfo | null;
  return {
    address() {
      address ??= server.address() as AddressInfo | null;
      return address;
    },
    stop: acceptWebSockets(server, config, (link, socket) => accept(link, sockets.admit(socket))),
    close: () => sockets.close(),
  };
}
