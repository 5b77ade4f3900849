import { Client, World } from "synchronisable";
import { VirtualClock } from "synchronisable/testing";
import { respond } from "../harness/child.js";
import { Inbox, memoryLink } from "../harness/memory-link.js";
import type { Meter } from "../harness/meter.js";
import type { Replica, Server } from "./library.js";
import { measure, type Trial } from "./measure.js";
import { laterClass, unitClasses } from "./our-classes.js";
import { type Scene, TICK_RATE } from "./scene.js";

const TICK_MS = 1000 / TICK_RATE;
const MAX_JOIN_TICKS = 10;

interface Connection {
  up: Inbox;
  down: Inbox;
  client?: Client;
  clock?: VirtualClock;
}

/** The whole library, through its public API: handshake, frame headers, acknowledgements, heartbeats and timers. */
function ours(scene: Scene, meter: Meter): Server {
  const kinds = unitClasses(scene.options);
  const classes = Object.fromEntries(kinds.map((kind, index) => [`Unit${index}`, kind]));
  const { page } = scene.options;
  const ownKinds = page ? [laterClass(scene.options)] : kinds;
  const own = page ? { classes: { Unit0: ownKinds[0] }, version: 2, compatibleWith: 1 } : { classes };
  const clock = new VirtualClock();
  const world = new World({ classes, clock, tickRate: TICK_RATE, version: page && 1 });
  world.on("error", fail);
  const objects = scene.units.map((unit, index) => world.spawn(Object.assign(new kinds[index % kinds.length](), unit)));
  if (scene.options.asleep) for (const object of objects) world.sleep(object);

  const connections = new Set<Connection>();
  const receive = (): void => {
    for (const { up } of connections) up.deliver();
  };
  const runServer = (): void => {
    receive();
    clock.advance(TICK_MS);
    world.tick();
  };
  const runClients = (): void => {
    for (const connection of connections) {
      connection.down.deliver();
      connection.clock?.advance(TICK_MS);
    }
  };

  async function join(): Promise<Replica> {
    const [up, down] = [new Inbox(), new Inbox()];
    const connection: Connection = { up, down, clock: new VirtualClock() };
    connections.add(connection);
    let ready = false;
    await meter.chargeAsync("server", () => world.accept(memoryLink(up, down, (bytes) => meter.countSent(bytes))));
    await meter.chargeAsync("client", () => {
      connection.client = new Client({ ...own, clock: connection.clock, dial: () => memoryLink(down, up) });
      connection.client.on("error", fail);
      connection.client.ready.then(() => {
        ready = true;
      }, fail);
    });
    for (let tick = 0; !ready; tick++) {
      if (tick === MAX_JOIN_TICKS) throw new Error(`The client is not ready after ${tick} ticks`);
      // The handshake needs no ticks, and running them would charge the join for comparing every object again.
      do {
        await meter.chargeAsync("server", receive);
        await meter.chargeAsync("client", () => down.deliver());
      } while (up.waiting.length > 0);
      await meter.chargeAsync("server", runServer);
      await meter.chargeAsync("client", runClients);
    }
    return {
      objects: () => ownKinds.flatMap((kind) => [...(connection.client?.all(kind) ?? [])]),
      leave(): void {
        connection.client?.close();
        up.deliver();
        connections.delete(connection);
      },
      abandon(): void {
        connection.client = connection.clock = down.handlers = undefined;
      },
    };
  }

  return {
    objects,
    join,
    tick(): void {
      meter.charge("server", runServer);
      meter.charge("client", runClients);
    },
  };
}

/** Throwing would not do: the library contains what its listeners throw. */
function fail(error: unknown): never {
  console.error(error);
  process.exit(1);
}

await respond((trial: Trial, longer) => measure(ours, trial, longer));
