import type { Server as HttpServer } from "node:http";
import type { AddressInfo, Server } from "node:net";
import { bind } from "./bind.js";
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
  const make = (): Server =>
    TRANSPORTS[transport](config, (link, socket) => accept(link, sockets.admit(socket)))
      .prependListener("connection", (socket) => sockets.arrive(socket))
      // Later errors are failures to accept one socket, as when descriptors run out, and the port stays open.
      .on("error", () => {});
  const bound = await bind(make, port, host);
  let stopped: Promise<void> | undefined;
  return {
    address: () => bound.address,
    stop() {
      stopped = bound.close();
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
