import { execFile } from "node:child_process";
import { createSocket } from "node:dgram";
import { once } from "node:events";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { compression, filter, Synchronisable, sync, toClient, World } from "synchronisable";
import { Rooms } from "synchronisable/cluster";
import { datagrams } from "synchronisable/datagrams";
import { connect, serve } from "synchronisable/node";
import { expect, onTestFinished, test } from "vitest";
import { failure } from "../support/game.js";

class Beacon extends Synchronisable {
  @sync(toClient) tick = 0;
}
const classes = { Beacon };

function beaconWorld() {
  const world = new World({ classes });
  const beacon = world.spawn(new Beacon());
  world.on("tick", () => beacon.tick++);
  return world;
}

async function open(world, options = {}) {
  const server = await serve(world, { port: 0, datagrams: { port: 0 }, ...options });
  onTestFinished(() => server.close());
  return server;
}

async function join(url, options = {}) {
  const client = await connect(url, { classes, datagrams, ...options });
  onTestFinished(() => client.close());
  return client;
}

const isUp = ({ stats }) => stats.datagrams.up && stats.datagrams.bytesReceived > 500;
const until = (check) => expect.poll(check, { timeout: 20_000 }).toBe(true);

test.each([{}, { worker: true, filters: [compression()] }, { transport: "tcp" }])(
  "several clients share one UDP port: %o",
  async (options) => {
    const world = beaconWorld();
    const { url } = await open(world, options);
    const clients = await Promise.all([1, 2, 3].map(() => join(url, { filters: options.filters })));
    await until(() => clients.every(isUp) && [...world.peers].every(({ stats }) => stats.datagrams.up));
  },
);

test("rooms share it too", async () => {
  const rooms = new Rooms();
  rooms.define("beacon", { seats: 1 }, beaconWorld);
  const { url } = await open(rooms);
  const clients = [await join(url, { room: { type: "beacon" } }), await join(url, { room: { type: "beacon" } })];
  expect(clients[0].roomID).not.toBe(clients[1].roomID);
  await until(() => clients.every(isUp));
});

test("either side may do without", async () => {
  const [plain, raced] = [await open(beaconWorld(), { datagrams: false }), await open(beaconWorld())];
  const clients = [await join(plain.url), await join(raced.url, { datagrams: false })];
  await until(() => clients.every((client) => client.one(Beacon).tick > 30));
  expect(clients.map(({ status, stats }) => [status, stats.datagrams.up])).toEqual(Array(2).fill(["connected", false]));
});

test("a busy port is listen-failed, and a closed server frees its own", async () => {
  const socket = createSocket("udp4");
  await once(socket.bind(0, "127.0.0.1"), "listening");
  const { port } = socket.address();
  await expect(open(beaconWorld(), { datagrams: { port } })).rejects.toEqual(
    failure("listen-failed", `UDP 127.0.0.1:${port}`),
  );
  await once(socket.close(), "close");
  const server = await open(beaconWorld(), { datagrams: { port } });
  await expect(open(beaconWorld(), { datagrams: { port } })).rejects.toEqual(failure("listen-failed"));
  const first = await join(server.url, { reconnect: false });
  await until(() => isUp(first));
  await server.close();
  const second = await join((await open(beaconWorld(), { datagrams: { port } })).url);
  await until(() => isUp(second));
});

test("the port is free each time that close() resolves, whether or not players were on it", async () => {
  let port = 0;
  for (let round = 0; round < 20; round++) {
    const server = await open(beaconWorld(), { datagrams: { port } });
    port = server.datagramPort;
    if (round % 2) {
      const client = await join(server.url, { reconnect: false });
      await until(() => client.stats.datagrams.up);
    }
    await server.close();
    const socket = createSocket("udp4");
    await once(socket.bind(port, "127.0.0.1"), "listening");
    await once(socket.close(), "close");
  }
});

test("a process ends cleanly after lanes have been garbage collected", async () => {
  const program = fileURLToPath(new URL("../fixtures/datagram-visits.ts", import.meta.url));
  // glibc then fills freed memory, so that any use of it crashes.
  const env = { ...process.env, MALLOC_PERTURB_: "165" };
  const { stdout } = await promisify(execFile)(process.execPath, ["--expose-gc", "--import", "tsx", program], {
    env,
    timeout: 50_000,
  });
  expect(stdout).toBe("done\n");
});

test("it binds to the socket's host alone", async () => {
  const { datagramPort } = await open(beaconWorld());
  const socket = createSocket("udp4");
  await once(socket.bind(datagramPort, "127.0.0.2"), "listening");
  socket.close();
  await expect(once(createSocket("udp4").bind(datagramPort, "127.0.0.1").unref(), "listening")).rejects.toMatchObject({
    code: "EADDRINUSE",
  });
});

test("an offer that makes no sense harms nobody", async () => {
  const { url } = await open(beaconWorld());
  const [rude, polite] = [await join(url, { datagrams: undefined }), await join(url)];
  for (const text of ["", "v=0\r\nm=video 9 UDP\r\na=ice-ufrag:\0"])
    rude.connection.session.channel.line.send(new TextEncoder().encode(`\x0b${text}`));
  await until(() => isUp(polite));
  expect(rude.status).toBe("connected");
});

test("filters that datagrams would bypass are refused on both sides", async () => {
  const filters = [filter("mine", () => ({}))];
  await expect(open(beaconWorld(), { filters })).rejects.toEqual(failure("bad-option", "bypass filters"));
  const { url } = await open(beaconWorld(), { filters, datagrams: undefined });
  await expect(join(url, { filters })).rejects.toEqual(failure("bad-option", "bypass filters"));
});
