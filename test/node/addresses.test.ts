import { once } from "node:events";
import { createServer } from "node:http";
import { Server } from "node:net";
import { connect, World } from "synchronisable";
import { memoryStore, Rooms } from "synchronisable/cluster";
import { serve, serveFirefly } from "synchronisable/node";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { WebSocket } from "ws";
import { failure } from "../support/game.js";
import { freePort, hasIPv6 } from "../support/port.js";
import { closing, member } from "../support/services.js";
import { certificate, hosted } from "../support/sockets.js";

async function listening(port, host) {
  const http = createServer();
  await once(http.listen(port, host), "listening");
  onTestFinished(() => void http.close());
  return http;
}

/** Makes the next binds of `::1` fail as the system would. */
function failIPv6(code, times) {
  const { listen } = Server.prototype;
  const spy = vi.spyOn(Server.prototype, "listen").mockImplementation(function (port, host) {
    if (host !== "::1" || times-- <= 0) return listen.call(this, port, host);
    process.nextTick(() => this.emit("error", Object.assign(new Error(code), { code })));
    return this;
  });
  onTestFinished(() => spy.mockRestore());
}

const LISTENERS = {
  "a world": (port) => serve(new World(), { port }),
  "an I/O thread": (port) => serve(new World(), { port, worker: true }),
  Firefly: (port) => serveFirefly({ port }),
  async metrics(port) {
    const service = await member({ name: "a", metrics: { port } });
    return { port: service.metricsPort, close: () => service.stop() };
  },
};

describe.runIf(hasIPv6).each(Object.keys(LISTENERS))("on localhost, %s", (name) => {
  test("holds both loopback addresses until it closes", async () => {
    const { port, close } = await LISTENERS[name](0);
    onTestFinished(close);
    for (const host of ["127.0.0.1", "::1"]) await expect(listening(port, host)).rejects.toThrow("EADDRINUSE");
    await close();
    for (const host of ["127.0.0.1", "::1"]) await listening(port, host);
  });

  test("refuses a port that another program has on ::1, and keeps none of it", async () => {
    const port = await freePort();
    await listening(port, "::1");
    await expect(LISTENERS[name](port)).rejects.toEqual(failure("listen-failed", "::1"));
    await listening(port, "127.0.0.1");
  });
});

test.runIf(hasIPv6)("players reach one world by either address of localhost", async (context) => {
  const { world, server, join } = await hosted(context);
  for (const host of ["127.0.0.1", "[::1]"]) await join({}, `ws://${host}:${server.port}`);
  expect(world.peers.size).toBe(2);
});

test.runIf(hasIPv6)("port 0 finds a port that is free on both addresses", async (context) => {
  failIPv6("EADDRINUSE", 2);
  const { server, join } = await hosted(context);
  expect((await join({}, `ws://[::1]:${server.port}`)).status).toBe("connected");
});

test.for(["EADDRNOTAVAIL", "EAFNOSUPPORT"])("a machine without IPv6 (%s) serves on IPv4", async (code, context) => {
  failIPv6(code, Infinity);
  const { server, join } = await hosted(context);
  expect((await join({}, `ws://127.0.0.1:${server.port}`)).status).toBe("connected");
});

test.for(["port", "server"])(
  "the URL of a %s on IPv4 alone is one that a localhost page may dial",
  async (kind, context) => {
    const options =
      kind === "port" ? { host: "127.0.0.1" } : { port: undefined, server: await listening(0, "127.0.0.1") };
    const { server } = await hosted(context, options);
    expect(server.url).toBe(`ws://127.0.0.1:${server.port}`);
    const socket = new WebSocket(server.url, { origin: "http://localhost:5173" });
    onTestFinished(() => socket.terminate());
    await once(socket, "open");
  },
);

test("a URL with TLS keeps the name that a development certificate has", async (context) => {
  const { join } = await hosted(context, { host: "127.0.0.1", tls: certificate("DNS:localhost") });
  expect((await join()).status).toBe("connected");
});

test("an empty host, which Node takes for every interface, is refused", async () => {
  await expect(serve(new World(), { port: 0, host: "" })).rejects.toEqual(failure("bad-option", "host"));
});

test("players are sent to the port of a shared server that began to listen after serve", async () => {
  const store = memoryStore();
  const [front, back] = [new Rooms({ store, leaseMs: 400 }), new Rooms({ store, leaseMs: 400 })];
  back.define("table", {}, () => new World());
  const http = createServer();
  const servers = [await serve(front, { port: 0 }), await serve(back, { server: http })];
  onTestFinished(() => Promise.all([...servers.map((server) => server.close()), http.close()]));
  await once(http.listen(0, "127.0.0.1"), "listening");
  const { id } = await back.create("table");
  const enter = async () => closing(await connect(servers[0].url, { room: { id } })).roomID;
  await expect.poll(enter, { timeout: 10_000 }).toBe(id);
});
