import { once } from "node:events";
import { createServer } from "node:net";
import { MessagePort, Worker } from "node:worker_threads";
import { compression, filter, World } from "synchronisable";
import { serve } from "synchronisable/node";
import { expect, test, vi } from "vitest";
import { dialUrl } from "../../src/node/connect.js";
import { Actor, classes } from "../support/actors.js";
import { failure, play } from "../support/game.js";
import { INSTALL_MS, packedProject, run } from "../support/packed.js";
import { hosted, next, switchboard } from "../support/sockets.js";

const nextWorker = async () => (await once(process, "worker"))[0];

test("a worker that dies is reported and replaced on its port, and clients resume", async (test) => {
  const started = nextWorker();
  const { world, join } = await hosted(test, { worker: true });
  const client = await join();
  const [actor] = client.owned(Actor);
  const events = Promise.all(["error", "drop", "resume"].map((name) => next(world, name)));
  const reply = client.request("echo", "still there");
  await (await started).terminate();
  const [[error], [dropped], [resumed]] = await events;
  expect([error, resumed, await reply]).toEqual([failure("worker-crashed"), dropped, "still there"]);
  expect(client.owned(Actor)[0]).toBe(actor);
});

test("a port that is taken meanwhile is reported, and tried until it is free", async (test) => {
  const started = nextWorker();
  const { world, server, join } = await hosted(test, { worker: true });
  const codes = [];
  const squatter = createServer();
  world.on("error", ({ code }) => {
    if (codes.push(code) === 1) squatter.listen(server.port, "127.0.0.1");
    else squatter.close();
  });
  await (await started).terminate();
  await once(squatter, "close");
  await vi.waitFor(join, 30_000);
  expect(codes).toEqual(["worker-crashed", "listen-failed"]);
});

test("a port in use is an error at the start, and leaves no thread", async (test) => {
  const { port } = (await hosted(test)).server;
  const started = nextWorker();
  await expect(serve(new World(), { port, worker: true })).rejects.toEqual(failure("listen-failed", `${port}`));
  expect((await started).threadId).toBe(-1);
});

test("a tick's packets cross in one transferred batch, in buffers that come back", async (test) => {
  const { world, join } = await hosted(test, { worker: true });
  const clients = await Promise.all(Array.from({ length: 10 }, () => join()));
  world.stop();
  const posts = vi.spyOn(MessagePort.prototype, "postMessage");
  test.onTestFinished(() => posts.mockRestore());
  const batches = () => posts.mock.calls.map(([batch]) => batch).filter((batch) => batch?.returned);
  const [actor] = world.all(Actor);
  for (actor.hp = 1; actor.hp < 10; actor.hp++) {
    const before = batches().length;
    world.tick();
    await null;
    expect(batches().length).toBe(before + 1);
    await vi.waitUntil(() => clients.every((client) => client.get(actor.objectID).hp === actor.hp), 30_000);
  }
  expect(batches().filter(({ buffer }) => buffer.byteLength > 0)).toEqual([]);
  expect(batches().some(({ returned }) => returned.length > 0)).toBe(true);
});

test("a tick takes what the worker has posted, without a turn of the event loop", async (test) => {
  const { world, join } = await hosted(test, { worker: true });
  const client = await join();
  const [actor] = world.all(Actor);
  client.one(Actor).name = "prompt";
  client.flush();
  for (let ticks = 0; ticks < 1000 && !actor.name; ticks++) {
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 10);
    world.tick();
  }
  expect(actor.name).toBe("prompt");
});

test("the wait for a batch skews neither a client's time nor a peer's round trip", async () => {
  const { world, clock, join, tick } = play({ classes, tickRate: 100 });
  const accept = world.accept.bind(world);
  world.accept = (link) =>
    accept({
      waitedMs: 80,
      send: (bytes) => link.send(bytes),
      close: () => link.close(),
      listen: ({ message, close }) => link.listen({ close, message: (bytes) => clock.after(80, () => message(bytes)) }),
    });
  const { client, peer } = await join();
  await tick(1000);
  expect(peer.stats.roundTripMs).toBeLessThan(5);
  expect(Math.abs(client.time - world.time)).toBeLessThan(0.015);
});

test("a link says how long a packet waited for its batch", async (test) => {
  const waits = [];
  const accept = (link) => link.listen({ message: () => waits.push(link.waitedMs), close() {} });
  const server = await serve(switchboard(accept, { tickMs: 50 }), { port: 0, worker: true });
  test.onTestFinished(() => server.close());
  const link = await dialUrl(server.url);
  const sentAt = performance.now();
  link.send(Uint8Array.of(1));
  await vi.waitUntil(() => waits.length > 0, 30_000);
  expect(waits[0]).toBeGreaterThan(0);
  expect(waits[0]).toBeLessThan(performance.now() - sentAt);
});

test.for([0, 1])(
  "a filter of the game's runs on the game thread, at place %i beside compression",
  async (place, test) => {
    let seen = 0;
    const flip = (bytes) => ++seen && bytes.map((byte) => ~byte);
    const filters = [compression()];
    const both = (own) =>
      filters.toSpliced(
        place,
        0,
        filter("flip", () => ({ send: own, receive: own })),
      );
    const { join } = await hosted(test, { worker: true, filters: both(flip) });
    const client = await join({ filters: both((bytes) => bytes.map((byte) => ~byte)) });
    expect(await client.request("echo", "x".repeat(5000))).toHaveLength(5000);
    expect(seen).toBeGreaterThan(3);
  },
);

test("while the game thread is stalled, senders are held back and nothing is lost", async (test) => {
  const [COUNT, SIZE] = [2000, 60_000];
  let received = 0;
  const accept = (link) => link.listen({ message: () => received++, close() {} });
  const server = await serve(switchboard(accept), { port: 0, transport: "tcp", worker: true });
  test.onTestFinished(() => server.close());
  const sent = new Int32Array(new SharedArrayBuffer(4));
  const sender = new Worker(
    `const { workerData: sent } = require("node:worker_threads");
    const socket = require("node:net").createConnection(${server.port}, "127.0.0.1");
    const packet = Buffer.alloc(${SIZE + 4});
    packet.writeUInt32BE(${SIZE});
    const send = () => (Atomics.add(sent, 0, 1) < ${COUNT} ? socket.write(packet, send) : socket.end());
    send();`,
    { eval: true, workerData: sent },
  );
  test.onTestFinished(async () => void (await sender.terminate()));
  // Blocks this thread until the sender has begun and then come to a stop.
  for (let before = 0; before === 0 || before !== Atomics.load(sent, 0); ) {
    before = Atomics.load(sent, 0);
    Atomics.wait(sent, 0, before, 500);
  }
  expect(sent[0]).toBeLessThan(COUNT / 2);
  await vi.waitUntil(() => received === COUNT, 30_000);
});

test("it runs from the packed package, and lets the process end", { timeout: INSTALL_MS }, async () => {
  const program = `
    import { compression, World } from "synchronisable";
    import { connect, serve } from "synchronisable/node";
    const filters = [compression()];
    const server = await serve(new World(), { port: 0, worker: true, filters });
    const client = await connect(server.url, { filters });
    console.log(client.status);
    client.close();
    await server.close();`;
  expect(await run(await packedProject(), process.execPath, "--input-type=module", "-e", program)).toBe("connected\n");
});
