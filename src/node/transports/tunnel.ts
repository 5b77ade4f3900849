import type { Socket } from "node:net";
import { answer, FORBIDDEN_ORIGIN, NO_SUCH_PATH, readHead } from "./http.js";
import { acceptsOrigin, isBoundToLoopback } from "./origins.js";
import { streamLink } from "./stream.js";
import { streamServer } from "./tcp.js";
import type { Transport } from "./transport.js";

const CONTENT_TYPE = "application/octet-stream";
const HEADERS = `Content-Type: ${CONTENT_TYPE}\r\nCache-Control: no-cache, no-store, no-transform\r\nPragma: no-cache\r\n\r\n`;

/** A `POST` and its `200 OK`, and then packets both ways as over TCP. */
export const tunnel: Transport = (config, admit) => {
  const server = streamServer(config.tls, (socket) => {
    socket.on("error", () => {});
    readHead(socket, (head) => {
      const [, method, target] = /^([A-Z]+) (\S+) HTTP\/1\.[01]$/.exec(head?.line ?? "") ?? [];
      if (!head || !method) {
        answer(socket, "400 Bad Request", "The request is malformed, or its headers are too long");
      } else if (config.path !== undefined && target.split("?")[0] !== config.path) {
        answer(socket, "404 Not Found", NO_SUCH_PATH);
      } else if (method === "GET") {
        answer(socket, "200 OK", "This is a game server. Its clients connect with a POST.\n");
      } else if (method !== "POST") {
        answer(socket, "501 Not Implemented", "");
      } else if (!acceptsOrigin(head.headers, config.origins, isBoundToLoopback(server))) {
        answer(socket, "403 Forbidden", FORBIDDEN_ORIGIN);
      } else {
        socket.write(`HTTP/1.1 200 OK\r\n${HEADERS}`);
        admit(streamLink(socket, config, { address: socket.remoteAddress, headers: head.headers }), socket);
      }
    });
  });
  return server;
};

/** The client's half. `done` is told what went wrong, if anything did. */
export function requestTunnel(socket: Socket, url: URL, done: (problem?: string) => void): void {
  socket.write(`POST ${url.pathname}${url.search} HTTP/1.1\r\nHost: ${url.host}\r\n${HEADERS}`);
  readHead(socket, (head) => {
    const status = /^HTTP\/1\.[01] (\d{3})/.exec(head?.line ?? "")?.[1];
    if (!head || status !== "200" || head.headers["content-type"] !== CONTENT_TYPE) {
      done(`the answer was ${status ? `status ${status}` : "not HTTP"}, and no tunnel`);
    } else if (head.headers["transfer-encoding"] || head.headers["content-length"]) {
      done("an HTTP proxy is in the way, and a tunnel needs its port forwarded as TCP");
    } else {
      done();
    }
  });
}
