import { once } from "node:events";
import { createServer } from "node:http";
import { createConnection } from "node:net";
import { connect, World } from "synchronisable";
import { serve } from "synchronisable/node";
import { VirtualClock } from "synchronisable/testing";
import { expect, onTestFinished, test, vi } from "vitest";
import { WebSocket } from "ws";
import { Actor, classes, ending } from "../support/actors.js";
import { failure } from "../support/game.js";
import { textOf } from "../support/wire.js";

/** A served world that gives each peer an actor. */
async function host(options = { port: 0 }) {
  const world = new World({ classes, tickRate: 200 });
  world.on("join", (peer) => world.spawn(new Actor(), { owner: peer }));
  const server = await serve(world, options);
  onTestFinished(() => server.close());
  return { world, server };
}

async function website() {
  const http = createServer((_, response) => response.setHeader("Connection", "close").end("page"));
  await once(http.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void http.close());
  return http;
}

async function open(url: string, options = {}) {
  const socket = new WebSocket(url, options);
  onTestFinished(() => socket.terminate());
  await once(socket, "open");
  return socket;
}

const next = (source, event) => new Promise((resolve) => source.on(event, (...values) => resolve(values)));

test("state goes both ways over a port of its own", async () => {
  const { world, server } = await host();
  expect(server.url).toBe(`ws://localhost:${server.port}`);
  const [alice, bob] = [await connect(server.url, { classes }), await connect(server.url, { classes })];
  const mine = alice.one(Actor);
  mine.name = "Alice";
  expect(await new Promise((resolve) => bob.watch(bob.get(mine.objectID), "name", resolve))).toBe("Alice");
  alice.close();
  expect((await next(world, "leave"))[1].code).toBe("closed");
});

test("it binds to this machine only by default", async () => {
  const listen = vi.spyOn(Object.getPrototypeOf(createServer()), "listen");
  onTestFinished(() => listen.mockRestore());
  await host();
  expect(listen.mock.calls.map(([, host]) => host)).toEqual(["127.0.0.1", "::1"]);
});

test("worlds share an http.Server by path, and leave it as they found it", async () => {
  const http = await website();
  const [red, blue] = [await host({ server: http, path: "/red" }), await host({ server: http, path: "/blue" })];
  const base = `127.0.0.1:${http.address().port}`;
  expect(red.server.url).toBe(`ws://${base}/red`);
  await connect(`${red.server.url}?token=1`, { classes });
  expect([red.world.peers.size, blue.world.peers.size]).toEqual([1, 0]);
  await expect(connect(`ws://${base}/green`, { classes })).rejects.toEqual(failure("connect-failed", "404"));
  await expect(host({ server: http, path: "/red" })).rejects.toEqual(failure("bad-option", "/red"));
  await red.server.close();
  await connect(blue.server.url, { classes });
  await blue.server.close();
  expect(http.listenerCount("upgrade")).toBe(0);
  expect(await (await fetch(`http://${base}/`)).text()).toBe("page");
});

test.each([
  [undefined, undefined, [], true],
  ["http://localhost:5173", undefined, [], true],
  ["https://game.example", undefined, ["https://game.example"], true],
  ["https://game.example", undefined, ["*"], true],
  ["https://game.example", undefined, [], false],
  ["http://game.example", undefined, ["https://game.example"], false],
  ["http://localhost.game.example", undefined, [], false],
  ["http://rebound.example", "rebound.example", [], false],
  ["http://localhost:5173", "game.example", [], false],
  ["null", undefined, [], false],
])("Origin %s with Host %s and origins %j is accepted: %s", async (origin, name, origins, accepted) => {
  const { server } = await host({ port: 0, origins });
  const outcome = open(server.url, { origin, headers: name && { Host: name } }).then(() => "open", String);
  expect(await outcome).toContain(accepted ? "open" : "403");
});

test("compression is not negotiated", async () => {
  const { server } = await host();
  expect((await open(server.url, { perMessageDeflate: true })).extensions).toBe("");
});

test("an oversize message and a text message each close their own socket, with a reason", async () => {
  const { world, server } = await host();
  await connect(server.url, { classes });
  const [big, chatty] = [await open(server.url), await open(server.url)];
  big.send(new Uint8Array(65_537));
  chatty.send("hello?");
  const [[code], [reason]] = await Promise.all([once(big, "close"), once(chatty, "message"), once(chatty, "close")]);
  expect([code, textOf(reason), world.peers.size]).toEqual([1009, expect.stringContaining("protocol-error"), 1]);
});

test("a reason too long for a WebSocket close arrives whole", async () => {
  const { world, server } = await host();
  const reason = "é".repeat(500);
  world.on("join", (peer) => peer.close(reason));
  await expect(connect(server.url, { classes })).rejects.toEqual(failure("kicked", reason));
});

test("a plain HTTP request is told to use a WebSocket", async () => {
  const { server } = await host();
  expect((await fetch(`http://localhost:${server.port}`)).status).toBe(426);
});

test("a port in use is an error that names it, and the world does not start", async () => {
  const { port } = (await host()).server;
  const clock = new VirtualClock();
  await expect(serve(new World({ clock }), { port })).rejects.toEqual(failure("listen-failed", `${port}`));
  expect(clock.timers).toBe(0);
});

test("a world runs until the last of its servers closes, and each closes only its own clients", async () => {
  const { world, server } = await host();
  const second = await serve(world, { port: 0 });
  onTestFinished(() => second.close());
  await connect(server.url, { classes });
  const stays = await connect(second.url, { classes });
  await server.close();
  await next(world, "tick");
  expect([...world.peers].map(({ id }) => id)).toEqual([stays.peerID]);
});

test("close() tells clients why, and leaves no socket or timer, even of peers that have stalled", async () => {
  const clock = new VirtualClock();
  const sockets = () => process.getActiveResourcesInfo().filter((kind) => kind.startsWith("TCP")).length;
  await vi.waitUntil(() => sockets() === 0);
  const world = new World({ classes, clock });
  const server = await serve(world, { port: 0 });
  const connecting = connect(server.url, { classes });
  await vi.waitUntil(() => clock.advance(50) ?? world.peers.size > 0, { interval: 1 });
  const client = await connecting;
  const end = ending({ client });
  const mute = createConnection(server.port, "127.0.0.1").on("error", () => {});
  await once(mute, "connect");
  const deaf = await open(server.url);
  deaf.pause();
  const started = performance.now();
  await server.close();
  expect(performance.now() - started).toBeLessThan(10_000);
  deaf.terminate();
  await vi.waitUntil(() => sockets() === 0);
  expect([end.code, world.peers.size, clock.timers]).toEqual(["server-closed", 0, 0]);
});

test.each([
  ["pings", (socket) => socket.ping()],
  ["pongs", (socket) => socket.pong()],
  ["fragments", (socket) => socket.send("x", { fin: false })],
])("a flood of WebSocket %s, which no packet limit sees, closes its socket", async (_, send) => {
  const server = await serve(new World({ limits: { loginMs: Infinity } }), { port: 0 });
  onTestFinished(() => server.close());
  const socket = new WebSocket(server.url).on("error", () => {});
  await once(socket, "open");
  for (let i = 0; i < 2000; i++) send(socket);
  await vi.waitFor(() => expect(socket.readyState).toBe(WebSocket.CLOSED), { timeout: 4000 });
});
