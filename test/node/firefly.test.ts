import { once } from "node:events";
import { createConnection } from "node:net";
import { serveFirefly } from "synchronisable/node";
import { VirtualClock } from "synchronisable/testing";
import { expect, onTestFinished, test, vi } from "vitest";

const HELLO = Buffer.from("4e2526300900000000000000090000000168656c6c6f", "hex");
const until = (check) => vi.waitFor(check, { interval: 1, timeout: 4000 });
const never = () => new Promise(() => {});

function packet(command, payload = "") {
  const bytes = Buffer.concat([HELLO.subarray(0, 17), Buffer.from(payload)]);
  bytes.writeUInt32BE(bytes.length - 13, 9);
  bytes.writeUInt32BE(command, 13);
  return bytes;
}

/** A server whose command 1 echoes. */
async function host({ commands = {}, ...options } = {}) {
  const clock = new VirtualClock();
  const header = [78, 37, 38, 48, 9, 0];
  const server = await serveFirefly({ port: 0, header, clock, commands: { 1: (p) => p, ...commands }, ...options });
  const ended = [];
  const reasons = () => Promise.resolve(ended);
  const errors = [];
  server.on("disconnect", (_, reason) => ended.push(reason.code));
  server.on("error", (error) => errors.push(error.code));
  onTestFinished(() => server.close());
  const dial = () => {
    const socket = createConnection({ port: server.port, host: "127.0.0.1", noDelay: true }).on("error", () => {});
    onTestFinished(() => void socket.destroy());
    const chunks = [];
    socket.on("data", (chunk) => chunks.push(chunk));
    const closed = new Promise((resolve) => socket.once("close", resolve));
    const hears = (...packets) =>
      until(() => expect(Buffer.concat(chunks).toString("hex")).toBe(Buffer.concat(packets).toString("hex")));
    return { socket, closed, hears };
  };
  const join = async () => {
    const client = dial();
    const connection = await new Promise((resolve) => server.on("connect", resolve));
    /** Resolves once the server has read them, so that each call is a chunk of its own. */
    const send = async (...parts) => {
      const bytes = Buffer.concat(parts);
      const total = connection.stats.bytesReceived + bytes.length;
      client.socket.write(bytes);
      while (connection.open && connection.stats.bytesReceived < total) await new Promise(setImmediate);
    };
    return { ...client, connection, send };
  };
  return { server, clock, reasons, errors, dial, join };
}

test("a reply repeats the header and the command, byte for byte", async () => {
  const { send, hears } = await (await host()).join();
  await send(HELLO);
  await hears(HELLO);
});

test("the default header is zeros, commands are unsigned, and a push may be empty", async () => {
  const bytes = Buffer.from("0000000000000000000000000480000001", "hex");
  const commands = { 2147483649: (payload, connection) => connection.push(0x80000001, payload) };
  const { send, hears } = await (await host({ header: undefined, commands })).join();
  await send(bytes);
  await hears(bytes);
});

test("packets survive any splitting and joining, and payloads may be kept", async () => {
  const kept = [];
  const { send } = await (await host({ commands: { 2: (payload) => void kept.push(payload) } })).join();
  const texts = ["one", "", "a longer payload than a header"];
  const stream = Buffer.concat(texts.map((text) => packet(2, text)));
  for (let step = 1; step <= stream.length; step++) {
    for (let at = 0; at < stream.length; at += step) await send(stream.subarray(at, at + step));
    expect(kept.splice(0).map(String)).toEqual(texts);
  }
});

test("an empty result or an unknown command gets no reply, and the connection stays", async () => {
  const { join, errors } = await host({ commands: { 2: () => "", 3: () => null, 4: async () => {}, 5: () => "é" } });
  const { send, hears } = await join();
  await send(...[1, 2, 3, 4, 99, 5].map((command) => packet(command)));
  await hears(packet(5, "é"));
  expect(errors).toEqual([]);
});

test.each([
  ["magic", 3, 0, "protocol-error"],
  ["protocol version", 4, 8, "version-mismatch"],
  ["server version", 8, 1, "version-mismatch"],
  ["length, under 4,", 12, 3, "protocol-error"],
  ["length, just over the limit,", 12, 10, "message-too-large"],
  ["length, with its top bit set,", 9, 255, "message-too-large"],
])("a wrong %s disconnects on the header alone, without a reply", async (_, at, value, code) => {
  const { join, reasons } = await host({ limits: { messageBytes: 5 } });
  const { send, hears, closed } = await join();
  await send(HELLO, Buffer.from(HELLO.subarray(0, 17)).fill(value, at, at + 1));
  await closed;
  await hears(HELLO);
  expect(await reasons()).toEqual([code]);
});

test("replies keep the order of the requests, while pushes and other connections do not wait", async () => {
  const finish = [];
  const { join } = await host({ commands: { 2: (p) => new Promise((resolve) => finish.push(() => resolve(p))) } });
  const [a, b] = [await join(), await join()];
  await a.send(packet(2, "first"), packet(2, "second"), HELLO);
  finish[1]();
  await b.send(HELLO);
  await b.hears(HELLO);
  a.connection.push(7, "news");
  finish[0]();
  await a.hears(packet(7, "news"), packet(2, "first"), packet(2, "second"), HELLO);
});

test("a client that shuts its sending side still gets its replies", async () => {
  let finish = (_) => {};
  const { join, reasons } = await host({ commands: { 2: () => new Promise((resolve) => (finish = resolve)) } });
  const [a, b] = [await join(), await join()];
  await a.send(packet(2));
  await once(a.socket.end(), "finish");
  await b.send(HELLO);
  await b.hears(HELLO);
  finish("late");
  await a.closed;
  await a.hears(packet(2, "late"));
  expect(await reasons()).toEqual(["closed"]);
});

test("a failing command or listener is reported and harms nothing else", async () => {
  const fail = () => JSON.parse("{");
  let finish = (_) => {};
  const commands = { 2: fail, 3: async () => fail(), 4: () => 7, 5: () => new Promise((r) => (finish = r)) };
  const { server, join, errors, clock } = await host({ commands });
  server.on("connect", fail);
  const { send, hears } = await join();
  await send(packet(2), packet(3), packet(4), packet(5), HELLO);
  clock.advance(30_000);
  finish("too late");
  await send(HELLO);
  await hears(HELLO, HELLO);
  expect(errors.sort()).toEqual([...Array(3).fill("callback-failed"), "timeout", "wrong-type"]);
});

test("pushes reach one, some or all connections, and are counted", async () => {
  const { server, join, clock, reasons } = await host();
  const [a, b, c] = [await join(), await join(), await join()];
  server.push(1, "all");
  server.push(2, "some", [a.connection, b.connection]);
  a.connection.push(3, "bye");
  a.connection.close();
  a.connection.push(4);
  await a.hears(packet(1, "all"), packet(2, "some"), packet(3, "bye"));
  await b.hears(packet(1, "all"), packet(2, "some"));
  await c.send(packet(99), HELLO);
  await c.hears(packet(1, "all"), HELLO);
  expect(await reasons()).toEqual(["kicked"]);
  clock.advance(2000);
  const received = { bytesReceived: 39, packetsReceived: 2, unknownCommands: 1, seconds: 2 };
  expect(c.connection.stats).toEqual({ ...received, bytesSent: 42, packetsSent: 2 });
  expect(server.takeStats()).toEqual({ ...received, bytesSent: 144, packetsSent: 7, peers: 2 });
  expect([server.takeStats().bytesSent, server.stats.bytesSent]).toEqual([0, 144]);
  expect(() => server.push(-1)).toThrow("whole number");
  expect(() => server.push(1, {})).toThrow("payload");
  expect(() => server.push(1, "", b.connection)).toThrow("array");
});

test("an idle client stays, and each packet has packetMs however it trickles", async () => {
  const { join, clock, reasons } = await host();
  const { send } = await join();
  clock.advance(1e10);
  await send(HELLO.subarray(0, 5));
  clock.advance(9000);
  await send(HELLO.subarray(5), HELLO.subarray(0, 5));
  clock.advance(9000);
  await send(HELLO.subarray(5, 20));
  expect(await reasons()).toEqual([]);
  clock.advance(1000);
  expect(await reasons()).toEqual(["timeout"]);
});

test("silenceMs, when set, closes an idle client", async () => {
  const { join, clock, reasons } = await host({ limits: { silenceMs: 100 } });
  const [a] = [await join(), await join()];
  clock.advance(99);
  await a.send(HELLO);
  clock.advance(99);
  expect([await reasons(), a.connection.open]).toEqual([["silence"], true]);
});

test.each([
  ["rate-exceeded", { perSecond: 2 }, Array(10).fill(packet(99))],
  ["too-many-calls", { pendingCalls: 3 }, [packet(2), packet(2), HELLO]],
  ["queue-full", { queuedBytes: 30 }, [packet(2), HELLO, HELLO]],
])("one packet too many ends in %s", async (code, limits, allowed) => {
  const { join, reasons } = await host({ limits, commands: { 2: never } });
  const { send, closed } = await join();
  await send(...allowed);
  expect(await reasons()).toEqual([]);
  await send(HELLO);
  await closed;
  expect(await reasons()).toEqual([code]);
});

test("a client that never reads is closed, by bytes or by time", async () => {
  const { join, clock, reasons } = await host();
  const [a, b] = [await join(), await join()];
  for (const { socket, connection } of [a, b]) {
    socket.pause();
    connection.push(1, new Uint8Array(32 << 20));
  }
  expect(await reasons()).toEqual([]);
  a.connection.push(1);
  expect(await reasons()).toEqual(["queue-full"]);
  clock.advance(60_000);
  expect(await reasons()).toEqual(["queue-full", "queue-full"]);
});

test("a push that closes one connection reaches the others before news of that", async () => {
  const { server, join } = await host({ limits: { queuedBytes: 1 }, commands: { 2: never } });
  const [a, b] = [await join(), await join()];
  server.on("disconnect", () => server.push(8));
  await a.send(packet(2), HELLO);
  server.push(7);
  await b.hears(packet(7), packet(8));
});

test("clients beyond limits.peers are turned away, and a reset frees a place", async () => {
  const { server, join, dial, reasons } = await host({ limits: { peers: 1 } });
  const first = await join();
  await dial().closed;
  expect(server.connections.size).toBe(1);
  first.socket.resetAndDestroy();
  await until(async () => expect(await reasons()).toEqual(["link-lost"]));
  expect((await join()).connection.id).toBe(2);
});

test("close() leaves no socket, timer or port behind, even with a client that will not go", async () => {
  const { server, join, clock, reasons } = await host({ commands: { 2: never } });
  const { send, socket } = await join();
  socket.allowHalfOpen = true;
  await send(packet(2), HELLO.subarray(0, 3));
  await expect(serveFirefly({ port: server.port })).rejects.toMatchObject({ code: "listen-failed" });
  await Promise.all([server.close(), server.close()]);
  expect([await reasons(), clock.timers, server.connections.size]).toEqual([["server-closed"], 0, 0]);
  await (await serveFirefly({ port: server.port })).close();
});

test.each([
  { header: [1, 2, 3] },
  { header: [256, 0, 0, 0, 0, 0] },
  { commands: { login: never } },
  { commands: { 1: "text" } },
  { commands: new Map() },
  { limits: { peers: 0 } },
  { limits: { depth: 1 } },
  { comands: {} },
])("%j is refused", async (options) => {
  await expect(serveFirefly({ port: 0, ...options })).rejects.toMatchObject({ code: "bad-option" });
});
