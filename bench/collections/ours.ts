import { setImmediate } from "node:timers/promises";
import { Client, decorate, Synchronisable, sync, type Type, t, toClient, World } from "synchronisable";
import { VirtualClock } from "synchronisable/testing";
import { respond } from "../harness/child.js";
import { Inbox, memoryLink } from "../harness/memory-link.js";
import { type Game, type Kind, measure, type Trial } from "./measure.js";

const TICK_RATE = 20;
const uint16 = t.int({ min: 0, max: 65_535 });
const item = t.struct({ x: t.float32(), y: t.float32(), hp: t.int({ min: 0, max: 255 }) });

const TYPES: Record<Kind, Type> = {
  structs: t.map(t.string(), item),
  queue: t.array(uint16),
  tiles: t.bytes(),
  numbers: t.array(uint16),
  fractions: t.array(t.number()),
  points: t.array(item),
  set: t.set(uint16),
  scores: t.map(t.string(), t.fixed(0.125)),
  large: t.map(t.string(), t.fixed(0.125)),
};

async function ours(kind: Kind, collection: unknown): Promise<Game> {
  class State extends Synchronisable {
    collection: unknown;
  }
  decorate(State, { collection: sync(toClient, TYPES[kind]) });
  const classes = { State };
  const [up, down, serverClock, clientClock] = [new Inbox(), new Inbox(), new VirtualClock(), new VirtualClock()];
  const world = new World({ classes, clock: serverClock, tickRate: TICK_RATE });
  world.spawn(Object.assign(new State(), { collection }));
  world.accept(memoryLink(up, down));
  const client = new Client({ classes, clock: clientClock, dial: () => memoryLink(down, up) });
  const game: Game = {
    collection,
    replica: () => client.one(State)?.collection,
    runServer(): void {
      up.deliver();
      serverClock.advance(1000 / TICK_RATE);
      world.tick();
    },
    runClient(): number {
      const bytes = down.waiting.reduce((sum, message) => sum + (message?.length ?? 0), 0);
      down.deliver();
      clientClock.advance(1000 / TICK_RATE);
      return bytes;
    },
  };
  while (client.status === "connecting") {
    await setImmediate();
    game.runServer();
    game.runClient();
  }
  return game;
}

await respond((trial: Trial, longer) => measure(ours, trial, longer));
