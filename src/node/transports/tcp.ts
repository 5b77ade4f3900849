import { createServer, type Server, type Socket } from "node:net";
import { createServer as createTlsServer, type TlsOptions } from "node:tls";
import { streamLink } from "./stream.js";
import type { Transport } from "./transport.js";

/** With `tls`, a socket is `connected` after its handshake. */
export function streamServer(tls: TlsOptions | undefined, connected: (socket: Socket) => void): Server {
  return tls ? createTlsServer(tls, connected) : createServer(connected);
}

export const tcp: Transport = (config, admit) =>
  streamServer(config.tls, (socket) => admit(streamLink(socket, config, { address: socket.remoteAddress }), socket));
