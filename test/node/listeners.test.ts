import { createServer } from "node:http";
import { createConnection } from "node:net";
import { World } from "synchronisable";
import { connect, serve } from "synchronisable/node";
import { expect, test, vi } from "vitest";
import { dialUrl } from "../../src/node/connect.js";
import { Actor } from "../support/actors.js";
import { failure } from "../support/game.js";
import { certificate, hosted, next, switchboard } from "../support/sockets.js";

const tls = certificate();
const POST = "POST / HTTP/1.1\r\nHost: localhost\r\n";

test("one world is served on several transports at once", async (test) => {
  const { world, join } = await hosted(test);
  for (const transport of ["tcp", "tunnel"]) {
    const server = await serve(world, { port: 0, transport });
    test.onTestFinished(() => server.close());
    await join({}, server.url);
  }
  expect([...(await join()).all(Actor)]).toHaveLength(3);
});

test.for([1, 2, 3, 5, 7, 1000])("packets survive being cut into pieces of %i bytes", async (size, test) => {
  const packets = [];
  const accept = (link) => link.listen({ message: (bytes) => packets.push([...bytes]), close() {} });
  const server = await serve(switchboard(accept), { port: 0, transport: "tunnel" });
  test.onTestFinished(() => server.close());
  const socket = createConnection(server.port, "127.0.0.1").setNoDelay().resume();
  const stream = Buffer.from(`${POST}\r\n\0\0\0\x01\x07\0\0\0\0\0\0\0\x06\0\0\0\x01\r\n\0\0\0\0`, "latin1");
  for (let at = 0; at < stream.length; at += size) {
    socket.write(stream.subarray(at, at + size));
    await new Promise((resolve) => setImmediate(() => setImmediate(resolve)));
  }
  await vi.waitUntil(() => packets.length >= 4, 30_000);
  expect(packets).toEqual([[7], [], [0, 0, 0, 1, 13, 10], []]);
});

test("a length over the limit is refused before its body comes", async (test) => {
  const socket = await (await hosted(test, { transport: "tcp" })).socket();
  socket.write(Uint8Array.of(0, 1, 0, 1));
  expect(await socket.ended).toContain("message-too-large");
});

test.for([
  [`${POST}\r\n`, /^HTTP\/1.1 200 OK\r\n.*Cache-Control: no-cache.*\r\n\r\n$/s],
  [`${POST}Origin: https://game.example\r\n\r\n`, /^HTTP\/1.1 200/],
  [`${POST}origin: https://other.example\r\n\r\n`, /^HTTP\/1.1 403/],
  [`${POST}Origin: https://other.example\r\nOrigin: https://game.example\r\n\r\n`, /^HTTP\/1.1 403/],
  [`${POST}Origin : https://other.example\r\n\r\n`, /^HTTP\/1.1 400/],
  [`${POST}X: ${"x".repeat(16_384)}`, /^HTTP\/1.1 400/],
  ["POST /other HTTP/1.1\r\n\r\n", /^HTTP\/1.1 404/],
  ["PUT / HTTP/1.1\r\n\r\n", /^HTTP\/1.1 501/],
  ["GET /?a=1 HTTP/1.1\r\n\r\n", /^HTTP\/1.1 200.*This is a game server/s],
])("the tunnel answers request %# as HTTP would", async ([request, response], test) => {
  const { socket } = await hosted(test, { transport: "tunnel", path: "/", origins: ["https://game.example"] });
  expect(await (await socket()).end(request).ended).toMatch(response);
});

test.for([{}, { transport: "tunnel" }, { transport: "tcp", tls }])(
  "a crowd of idle sockets loses its oldest, and keeps no player out: %#",
  async (options, test) => {
    const { socket, join } = await hosted(test, options, { limits: { peers: 1, loginMs: Infinity } });
    const idle = [];
    for (let i = 0; i < 65; i++) idle.push(await socket(false));
    await join();
    await idle[0].ended;
    expect(idle.filter(({ closed }) => closed)).toHaveLength(1);
  },
);

test.for(["websocket", "tcp", "tunnel"])(
  "%s: a link outlives loginMs, and close() does not wait on a stalled one",
  async (transport, test) => {
    const server = await serve(
      switchboard((link) => link.listen({ message: (bytes) => link.send(bytes), close() {} }), { loginMs: 1000 }),
      { port: 0, transport, tls },
    );
    test.onTestFinished(() => server.close());
    const link = await dialUrl(server.url, { tls: { ca: tls.cert } });
    await next(createConnection(server.port, "127.0.0.1").resume(), "close");
    link.send(Uint8Array.of(9));
    expect(await new Promise((resolve) => link.listen({ message: ([byte]) => resolve(byte), close: resolve }))).toBe(9);
    await dialUrl(server.url, { tls: { ca: tls.cert } });
    await server.close();
  },
);

test.for(["websocket", "tcp", "tunnel"])(
  "%s: a certificate must be trusted and name the host",
  async (transport, test) => {
    const { join } = await hosted(test, { transport, tls });
    await expect(join({ tls: undefined })).rejects.toEqual(failure("connect-failed", /self.signed/));
    const misnamed = await hosted(test, { transport, tls: certificate("DNS:game.example") });
    await expect(misnamed.join()).rejects.toEqual(failure("connect-failed", "altnames"));
  },
);

test("a client of the wrong transport, or of a closed port, fails to connect", async (test) => {
  const { server, join } = await hosted(test);
  const address = `localhost:${server.port}`;
  await expect(join({}, `http://${address}`)).rejects.toEqual(failure("connect-failed", "426"));
  await expect(join({}, `tls://${address}`)).rejects.toEqual(failure("connect-failed", address));
  await expect(join({}, `tcp://${address}`)).rejects.toEqual(failure("message-too-large", "another transport"));
  await server.close();
  await expect(join({}, `tcp://${address}`)).rejects.toEqual(failure("connect-failed", "ECONNREFUSED"));
});

test("a tunnel that a proxy has turned into an ordinary response is refused", async (test) => {
  const proxy = createServer((_, response) =>
    response.setHeader("Content-Type", "application/octet-stream").write("x"),
  );
  await next(proxy.listen(0, "127.0.0.1"), "listening");
  test.onTestFinished(() => void proxy.close());
  await expect(connect(`http://127.0.0.1:${proxy.address().port}`)).rejects.toEqual(failure("connect-failed", "proxy"));
});

test("a bad certificate is an error at the start", async (test) => {
  const start = (tls) => serve(new World(), { port: 0, tls });
  for (const bad of [{}, { key: "key.pem", cert: "cert.pem" }, { ...tls, key: certificate().key }]) {
    await expect(start(bad)).rejects.toEqual(failure("listen-failed", "certificate"));
  }
  vi.setSystemTime(Date.now() + 3 * 86_400_000);
  test.onTestFinished(() => void vi.useRealTimers());
  await expect(start(tls)).rejects.toEqual(failure("listen-failed", "expired"));
});

test("options that make no sense are refused", async () => {
  for (const options of [
    { transport: "udp" },
    { transport: "tcp", path: "/play" },
    { tls: true },
    { worker: 2 },
    { filters: ["deflate"] },
    { server: createServer(), worker: true },
    { worker: true, tls: { ...tls, SNICallback() {} } },
  ]) {
    await expect(serve(new World(), options)).rejects.toEqual(failure("bad-option"));
  }
  for (const [url, options] of [["localhost:1"], ["tcp://localhost"], ["tcp://localhost:1", { tls: {} }]]) {
    await expect(connect(url, options)).rejects.toEqual(failure("bad-option"));
  }
});
