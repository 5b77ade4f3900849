import { once } from "node:events";
import { createServer } from "node:http";
import { Server as SocketIo } from "socket.io";
import { io } from "socket.io-client";
import { connect, World } from "synchronisable";
import { serve } from "synchronisable/node";
import * as vite from "vite";
import { describe, expect, onTestFinished, test } from "vitest";
import { WebSocket, WebSocketServer } from "ws";
import { failure } from "../support/game.js";
import { temporaryFolder } from "../support/packed.js";
import { next } from "../support/sockets.js";

async function website() {
  const http = createServer();
  await once(http.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void http.close().closeAllConnections());
  return { http, base: `ws://127.0.0.1:${http.address().port}` };
}

async function game(options) {
  const server = await serve(new World(), options);
  onTestFinished(() => server.close());
  return server;
}

async function play(url) {
  const client = await connect(url, { reconnect: false });
  onTestFinished(() => client.close());
  return client;
}

function open(url, protocol?) {
  const socket = new WebSocket(url, protocol);
  onTestFinished(() => socket.terminate());
  return socket;
}

const firstMessage = async (socket) => String((await once(socket, "message"))[0]);

function plainWs(path) {
  return (server) => {
    new WebSocketServer({ server, path }).on("connection", (socket) => socket.send("chat"));
    return async (base) => expect(await firstMessage(open(base + (path ?? "/other")))).toBe("chat");
  };
}

/** Each attaches to a server, and returns the check that it works. */
const NEIGHBOURS = {
  "ws on every path": plainWs(undefined),
  "ws on one path": plainWs("/chat"),
  "socket.io"(server) {
    new SocketIo(server).on("connection", (socket) => socket.emit("greeting", "io"));
    return async (base) => {
      const socket = io(base, { transports: ["websocket"], reconnection: false });
      onTestFinished(() => void socket.close());
      expect(await Promise.race([next(socket, "greeting"), next(socket, "connect_error")])).toEqual(["io"]);
    };
  },
  async "Vite's middleware"(server) {
    const settings = { middlewareMode: true, ws: { server } };
    const root = await temporaryFolder();
    const dev = await vite.createServer({ root, configFile: false, logLevel: "error", server: settings });
    onTestFinished(() => dev.close());
    server.on("request", dev.middlewares);
    return async (base) => {
      const socket = open(`${base}/?token=${dev.config.webSocketToken}`, "vite-hmr");
      expect(await firstMessage(socket)).toContain("connected");
      dev.ws.send({ type: "full-reload" });
      expect(await firstMessage(socket)).toContain("full-reload");
    };
  },
};

describe.each(Object.keys(NEIGHBOURS))("a game and %s both work on one server", (name) => {
  const cases = [undefined, "/", "/play"].flatMap((path) => ["before", "after"].map((order) => ({ path, order })));

  test.for(cases)("with the path $path, served $order it", async ({ path, order }) => {
    const { http, base } = await website();
    const early = order === "before" && (await game({ server: http, path }));
    const works = await NEIGHBOURS[name](http);
    const server = early || (await game({ server: http, path }));
    const clients = [await play(server.url), await play(base + (path ?? "/anywhere"))];
    await works(base);
    expect(clients.map(({ status }) => status)).toEqual(["connected", "connected"]);
    await server.close();
    await works(base);
  });
});

test("a WebSocket that names no subprotocol reaches a game that is alone, or at its own path", async () => {
  const [alone, shared] = [await website(), await website()];
  plainWs(undefined)(shared.http);
  for (const { url } of [await game({ server: alone.http }), await game({ server: shared.http, path: "/play" })]) {
    const socket = open(url).on("open", () => socket.send("hello?"));
    expect(await firstMessage(socket)).toContain("this is a synchronisable server");
  }
});

test("a game can be served again after it has closed", async () => {
  const { http, base } = await website();
  const works = plainWs(undefined)(http);
  await (await game({ server: http })).close();
  await play((await game({ server: http })).url);
  await works(base);
});

test("another library's server is refused in place of the HTTP server", async () => {
  const { http } = await website();
  for (const server of [new WebSocketServer({ server: http }), new SocketIo(http)]) {
    await expect(game({ server })).rejects.toEqual(failure("bad-option", "http.Server"));
  }
});
