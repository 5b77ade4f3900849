/* What every transport does alike, with and without TLS and the I/O thread. */
import { randomBytes } from "node:crypto";
import { compression } from "synchronisable";
import { serve } from "synchronisable/node";
import { describe, test, vi } from "vitest";
import { WebSocket } from "ws";
import { dialUrl } from "../../src/node/connect.js";
import { Actor, ending } from "../support/actors.js";
import { failure } from "../support/game.js";
import { certificate, hosted, next, switchboard } from "../support/sockets.js";

const credentials = certificate();
const SCHEMES = { websocket: ["ws", "wss"], tcp: ["tcp", "tls"], tunnel: ["http", "https"] };
const ways = Object.entries(SCHEMES).flatMap(([transport, schemes]) =>
  schemes.flatMap((scheme, secure) =>
    [false, true].map((worker) => ({ scheme, worker, transport, tls: secure ? credentials : undefined })),
  ),
);

function conformance({ scheme, ...options }) {
  const trust = { tls: options.tls && { ca: credentials.cert } };

  test("a game logs in, plays, resumes, is held to its limits and is told of the end", async (test) => {
    const { expect } = test;
    const authenticate = (_, info) => info;
    const settings = { authenticate, limits: { peers: 2 } };
    const { world, server, join } = await hosted(test, { ...options, filters: [compression()] }, settings);
    expect(server.url).toBe(`${scheme}://localhost:${server.port}`);
    const large = world.spawn(Object.assign(new Actor(), { name: randomBytes(100_000).toString("hex") }));
    const [alice, bob] = [await join(), await join()];
    const [peer, other] = world.peers;
    expect(["127.0.0.1", "::1"]).toContain(peer.auth.address);
    expect(peer.auth.headers?.host).toBe(options.transport === "tcp" ? undefined : `localhost:${server.port}`);
    expect(alice.get(large.objectID).name).toBe(large.name);
    await expect(join()).rejects.toEqual(failure("server-full"));

    const [mine] = alice.owned(Actor);
    mine.name = "Alice";
    await vi.waitUntil(() => bob.get(mine.objectID).name === "Alice", 30_000);

    const texts = Array.from({ length: 30 }, (_, index) => `${index}`.repeat(index ** 3));
    const replies = Promise.all(texts.map((text) => alice.request("echo", text)));
    peer.session.channel.line.link.close();
    expect((await next(world, "resume"))[0]).toBe(peer);
    expect(await replies).toEqual(texts);
    expect(peer.stats.bytesSent).toBeGreaterThan(200_000);

    bob.connection.dialler.line.send(randomBytes(70_000));
    expect(await next(world, "leave")).toEqual([other, failure("message-too-large")]);

    const end = ending({ client: alice });
    await server.close();
    await vi.waitUntil(() => end.code, 30_000);
    expect(end.code).toBe("server-closed");
  });

  test("sockets that say nothing, trickle or speak another protocol are closed", async (test) => {
    const { socket, world } = await hosted(test, options, { limits: { loginMs: 1000 } });
    const [mute, stalled, slow, foreign] = await Promise.all([0, 1, 2, 3].map(() => socket(false)));
    // The start of a TLS handshake.
    stalled.write(Uint8Array.of(22, 3, 1, 2, 0));
    const start = options.tls ? "\x16\x03\x01\x20\0" : scheme === "tcp" ? "\0\0\x20\0" : "POST / HTTP/1.1\r\nX: ";
    slow.write(start, "latin1");
    const trickle = setInterval(() => slow.write("x"), 50);
    test.onTestFinished(() => clearInterval(trickle));
    foreign.write("SSH-2.0-client\r\n\r\n");
    const sockets = [mute, stalled, slow, foreign];
    await Promise.all(sockets.map(({ ended }) => ended));
    test.expect([sockets.filter(({ closed }) => !closed), world.admissions.handshakes.size]).toEqual([[], 0]);
  });

  test("one burst of any size arrives, but a client that never reads is cut off", async (test) => {
    const links = [];
    const limits = { unackedBytes: 50_000, queuedBytes: 50_000 };
    const server = await serve(
      switchboard((link) => {
        links.push(link);
        link.listen({ message() {}, close: () => Object.assign(link, { lost: true }) });
      }, limits),
      { port: 0, ...options },
    );
    test.onTestFinished(() => server.close());
    const piece = new Uint8Array(250_000);

    let received = 0;
    (await dialUrl(server.url, trust)).listen({ message: () => received++, close() {} });
    await vi.waitUntil(() => links[0], 30_000);
    for (let i = 0; i < 32; i++) links[0].send(piece);
    await vi.waitUntil(() => received === 32, 30_000);

    // A stream that nobody listens to is not read.
    const deaf = scheme.startsWith("ws") ? new WebSocket(server.url, trust.tls) : await dialUrl(server.url, trust);
    deaf.on?.("open", () => deaf.pause()).on("error", () => {});
    test.onTestFinished(() => (deaf.terminate ?? deaf.close).call(deaf));
    await vi.waitUntil(() => links[1], 30_000);
    for (let sent = 0; sent < 400 && !links[1].lost; sent++) {
      links[1].send(piece);
      await new Promise((resolve) => setTimeout(resolve, 5));
    }
    test.expect(links.map(({ lost }) => lost)).toEqual([undefined, true]);
  });
}

describe.concurrent("over", () => void describe.for(ways)("$scheme, worker: $worker", conformance));
