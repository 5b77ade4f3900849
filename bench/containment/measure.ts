import { setImmediate } from "node:timers/promises";
import {
  type Classes,
  grid,
  group,
  type Link,
  type Peer,
  Synchronisable,
  sync,
  t,
  toClient,
  World,
} from "synchronisable";
import { runBots, VirtualClock } from "synchronisable/testing";
import { respond } from "../harness/child.js";
import { Inbox, memoryLink } from "../harness/memory-link.js";
import { median } from "../harness/meter.js";
import { seededRandom } from "../harness/random.js";
import type { Figures } from "../harness/suite.js";
import { TICK_RATE } from "../scene/scene.js";
import { fail } from "../views/our-world.js";

export type Options = { items: "none" | "unseen" | "inside" } | { audience: "group" | "function"; edits: number };

const SIDE = 4096;
const SPEED = 4;
const TICK_MS = 1000 / TICK_RATE;

interface Game {
  world: World;
  classes: Classes;
  peers: number;
  step(): void;
}

class Chest extends Synchronisable {
  @sync(toClient, t.fixed(0.1)) x = 0;
  @sync(toClient, t.fixed(0.1)) y = 0;
}
class Walker extends Chest {
  heading = 0;
}
class Item extends Synchronisable {
  @sync(toClient, t.int()) kind = 0;
  @sync(toClient, t.int()) count = 0;
}

function chests(clock: VirtualClock, items: string): Game {
  const [random, classes] = [seededRandom(1), { Chest, Walker, Item }];
  const world = new World({ classes, clock, interest: grid({ x: "x", y: "y", cell: 150, contained: [Item] }) });
  const somewhere = (): object => ({ x: random() * SIDE, y: random() * SIDE });
  for (let i = 0; i < 500; i++) {
    const chest = world.spawn(Object.assign(new Chest(), somewhere()));
    for (let kind = 0; items !== "none" && kind < 20; kind++)
      world.spawn(Object.assign(new Item(), { kind, count: i % 64 }), { parent: items === "inside" ? chest : null });
  }
  world.on("join", (peer) => {
    peer.view = {
      follow: world.spawn(Object.assign(new Walker(), somewhere(), { heading: random() * 7 })),
      radius: 300,
    };
  });
  const step = (): void => {
    for (const walker of world.all(Walker)) {
      walker.heading += 0.002;
      walker.x = (walker.x + SPEED * Math.cos(walker.heading) + SIDE) % SIDE;
      walker.y = (walker.y + SPEED * Math.sin(walker.heading) + SIDE) % SIDE;
    }
  };
  return { world, classes, peers: 100, step };
}

function teams(clock: VirtualClock, kind: string, edits: number): Game {
  type Sided = { team: number };
  const audience =
    kind === "group"
      ? group((unit: Sided) => unit.team)
      : (peer: Peer, unit: Sided): boolean => peer.id % 2 === unit.team;
  class Unit extends Synchronisable {
    @sync(toClient, t.int()) team = 0;
    @sync(toClient, t.int(), { audience }) target = 0;
  }
  const [random, classes] = [seededRandom(1), { Unit }];
  const world = new World({ classes, clock });
  const units = Array.from({ length: 2000 }, (_, i) =>
    world.spawn(Object.assign(new Unit(), { team: i % 2, target: i })),
  );
  world.on("join", (peer) => peer.groups.add(peer.id % 2));
  const step = (): void => {
    for (let i = 0; i < edits; i++) units[Math.floor(random() * units.length)].target++;
  };
  return { world, classes, peers: 200, step };
}

async function measure(options: Options, longer: number): Promise<Figures> {
  const [clock, botClock] = [new VirtualClock(), new VirtualClock()];
  const game = "items" in options ? chests(clock, options.items) : teams(clock, options.audience, options.edits);
  const { world, classes, peers } = game;
  const [ups, downs]: Inbox[][] = [[], []];
  let bytes = 0;
  const dial = (): Link => {
    const [up, down] = [new Inbox(), new Inbox()];
    ups.push(up);
    downs.push(down);
    world.accept(memoryLink(up, down, ({ length }) => (bytes += length)));
    return memoryLink(down, up);
  };
  const bots = runBots({ dial, classes, count: peers, replicas: 1, joinsPerSecond: Infinity, clock: botClock });
  world.on("error", fail);
  bots.on("error", fail);
  const tick = (): number => {
    const startedAt = performance.now();
    for (const up of ups) up.deliver();
    clock.advance(TICK_MS);
    game.step();
    world.tick();
    const ms = performance.now() - startedAt;
    for (const down of downs) down.deliver();
    botClock.advance(TICK_MS);
    return ms;
  };
  while (bots.stats.connected < peers) {
    await setImmediate();
    tick();
  }
  const samples = Math.ceil(("audience" in options && options.audience === "function" ? 30 : 1000) * longer);
  for (let i = 0; i < samples; i++) tick();
  bytes = 0;
  return { server: median(Array.from({ length: samples }, tick)), bytes: bytes / samples / peers };
}

await respond(measure);
