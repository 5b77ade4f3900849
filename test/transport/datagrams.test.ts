import { describe, expect, test } from "vitest";
import { message, Synchronisable, sync, t, toClient, toServer } from "../../src/index.js";
import { VirtualClock } from "../../src/testing/index.js";
import { seededRandom } from "../../src/testing/random.js";
import { decodeDatagram, encodeDatagram } from "../../src/transport/datagrams/datagram.js";
import { acceptingLane } from "../../src/transport/datagrams/signalling.js";
import { failure, play } from "../support/game.js";

class Beacon extends Synchronisable {
  @sync(toClient, t.int()) tick = 0;
  @sync(toClient, t.bytes()) noise = new Uint8Array();
  @sync(toServer, t.int()) input = 0;
}

const TICK_MS = 1000 / 30;
const percentile = (values, part) => values.sort((a, b) => a - b)[Math.floor(values.length * part)];

async function beacon(options, frameBytes = 0) {
  const game = play({ classes: { Beacon }, messages: { note: message(t.int()) }, delay: 50, ...options });
  const { world } = game;
  const player = await game.join();
  const actual = world.spawn(new Beacon(), { owner: player.peer });
  const random = seededRandom(5);
  world.on("tick", () => {
    actual.tick = world.tickNumber;
    if (frameBytes > 0) actual.noise = new Uint8Array(frameBytes).map(() => 256 * random());
  });
  await game.tick(60);
  /** In milliseconds, after each of so many ticks: the ages of the page's newest state and of the server's newest input. */
  async function ages(ticks) {
    const [state, input] = [[], []];
    for (let i = 0; i < ticks; i++) {
      player.see(actual).input = world.tickNumber;
      player.client.flush();
      await game.tick();
      state.push((world.tickNumber + 1 - player.see(actual).tick) * TICK_MS);
      if (i > 30) input.push((world.tickNumber - actual.input) * TICK_MS);
    }
    return { state: percentile(state, 0.99), input: percentile(input, 0.99) };
  }
  return { ...game, ...player, actual, ages };
}

describe("at 5% loss and a round trip of 100 ms", () => {
  test("the newest state and input are at most two send intervals older than without loss", async () => {
    const [clean, socket, raced] = [
      await (await beacon({})).ages(3000),
      await (await beacon({ loss: 0.05 })).ages(3000),
      await (await beacon({ loss: 0.05, datagrams: true })).ages(3000),
    ];
    for (const age of ["state", "input"]) {
      expect(socket[age]).toBeGreaterThan(clean[age] + 3 * TICK_MS);
      expect(raced[age]).toBeLessThanOrEqual(clean[age] + 2 * TICK_MS + 1e-6);
    }
  });

  test("so is a state that fills a datagram, which goes in a second one only while some are lost", async () => {
    const bytesOf = async (options) => {
      const { ages, peer } = await beacon({ datagrams: true, ...options }, 1000);
      const { state } = await ages(3000);
      return { state, copies: peer.stats.datagrams.bytesSent / 3000 / 1000 };
    };
    const [clean, lossy] = [await bytesOf({}), await bytesOf({ loss: 0.05 })];
    expect(lossy.state).toBeLessThanOrEqual(clean.state + TICK_MS + 1e-6);
    expect([clean.copies, lossy.copies].map(Math.round)).toEqual([1, 2]);
  });

  test.each([500, 1100, 3000, 15_000])(
    "a frame of %i bytes never arrives later than its copy on the socket",
    async (bytes) => {
      const { client, tick } = await beacon({ loss: 0.05, datagrams: true }, bytes);
      const { order } = client.connection.session.channel.line.link;
      let overtook = 0;
      for (let i = 0; i < 300; i++) {
        await tick();
        expect(order.taken).toBeGreaterThanOrEqual(order.fromSocket);
        if (order.taken > order.fromSocket) overtook++;
      }
      expect(overtook > 0).toBe(bytes < 1140);
    },
  );

  test("both sides measure the loss", async () => {
    const { client, peer, ages } = await beacon({ loss: 0.05, reorder: 0.2, duplicate: 0.1, datagrams: true });
    await ages(900);
    for (const { datagrams } of [client.stats, peer.stats, client.takeStats()]) {
      expect(datagrams.up).toBe(true);
      expect(datagrams.loss).toBeGreaterThan(0.015);
      expect(datagrams.loss).toBeLessThan(0.09);
    }
  });
});

test("messages arrive once and in order while UDP is blocked, comes back, and dies, with no change of status", async () => {
  const { world, client, peer, network, tick, settle } = await beacon({
    datagrams: true,
    loss: 0.1,
    reorder: 0.3,
    duplicate: 0.2,
    damage: 0.2,
  });
  const [up, down, statuses, lanes] = [[], [], [], []];
  world.handle("note", (number) => void up.push(number));
  client.handle("note", (number) => void down.push(number));
  client.on("status", (status) => statuses.push(status));
  for (let i = 0; i < 1200; i++) {
    network.udpBlocked = i < 450 || i >= 1050;
    client.send("note", i);
    peer.send("note", i);
    await tick();
    if ([449, 1049, 1199].includes(i)) lanes.push(client.stats.datagrams.up, peer.stats.datagrams.up);
  }
  await settle();
  const all = Array.from({ length: 1200 }, (_, i) => i);
  expect({ up, down, statuses, lanes }).toEqual({
    up: all,
    down: all,
    statuses: [],
    lanes: [false, false, true, true, false, false],
  });
});

test("a resumed link gets a lane of its own, and loses nothing", async () => {
  const { client, network, tick, settle } = await beacon({ datagrams: true, loss: 0.05 });
  network.cut();
  await tick(90);
  expect(client.stats.datagrams.up).toBe(true);
  await settle();
});

test("frames go on while the socket stalls, but a backlog there still skips the peer", async () => {
  const { world, actual, see, peer, network, tick, settle } = await beacon({ datagrams: true });
  network.stall("down", { socketOnly: true });
  await tick(30);
  expect(world.tickNumber - see(actual).tick).toBeLessThan(3);
  await tick(150);
  expect(peer.stats.skippedFrames).toBeGreaterThan(30);
  network.unstall();
  await tick(30);
  expect(world.tickNumber - see(actual).tick).toBeLessThan(3);
  await settle();
});

test("a frame that comes by both lanes counts once towards the limits", async () => {
  const { client, ages } = await beacon({ datagrams: true, duplicate: 0.9, limits: { perSecond: 55 } });
  await ages(600);
  expect([client.status, client.stats.datagrams.up]).toEqual(["connected", true]);
});

test("numbers go on past 16 bits", async () => {
  const { world, actual, see, network, tick } = await beacon({ datagrams: true, tickRate: 1000, delay: 2 });
  await tick(66_000);
  network.stall("down", { socketOnly: true });
  await tick(100);
  expect(world.tickNumber - see(actual).tick).toBeLessThan(5);
});

describe("a server's end", () => {
  function serverEnd() {
    const end = { offers: 0, passed: [], socket: undefined, lane: undefined };
    const accept = () => {
      end.offers++;
      return {
        answer: "",
        lane: { send() {}, close() {}, listen: (handlers) => Object.assign(end, { lane: handlers }) },
      };
    };
    const socket = { send() {}, close() {}, listen: (handlers) => Object.assign(end, { socket: handlers }) };
    const link = acceptingLane(socket, accept, new VirtualClock(), 5);
    link.listen({ message: (bytes) => end.passed.push(bytes[0]), close() {} });
    const offer = (length = 10) => end.socket.message(new Uint8Array(length).fill(11));
    return Object.assign(end, { offer, welcome: () => link.send(new Uint8Array([2])) });
  }
  const datagram = (first, kind = 4) =>
    encodeDatagram({ serial: first, taken: 0, fromSocket: 0, hears: true, first, frames: [new Uint8Array([kind])] });

  test("takes offers only after its own welcome, short ones, and three at once", () => {
    const end = serverEnd();
    end.socket.message(new Uint8Array([2]));
    end.offer();
    end.welcome();
    end.offer(5000);
    expect(end.offers).toBe(0);
    for (let i = 0; i < 10; i++) end.offer();
    expect(end.offers).toBe(3);
  });

  test("drops datagrams over its cap unread, and takes nothing but frames from them", () => {
    const end = serverEnd();
    end.welcome();
    end.offer();
    end.passed.length = 0;
    end.lane.message(datagram(0, 3));
    for (let i = 0; i < 500; i++) end.lane.message(datagram(i));
    expect(end.passed).toEqual(Array(49).fill(4));
  });

  test("a datagram that is cut short or has any byte wrong is dropped", () => {
    const bytes = datagram(7);
    expect(decodeDatagram(bytes).first).toBe(7);
    for (let at = 0; at < bytes.length; at++) {
      expect(decodeDatagram(bytes.subarray(0, at))).toBeUndefined();
      expect(decodeDatagram(bytes.map((byte, i) => (i === at ? byte ^ 16 : byte)))).toBeUndefined();
    }
  });
});

test("a loss that is no part of the packets is refused", () => {
  expect(() => play({ loss: 5 }).dial()).toThrow(failure("bad-option", "loss must be"));
});
