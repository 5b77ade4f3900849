import { setImmediate } from "node:timers/promises";
import { Client, Synchronisable, sync, t, toClient, World } from "synchronisable";
import { VirtualClock } from "synchronisable/testing";
import { respond } from "../harness/child.js";
import { Inbox, memoryLink } from "../harness/memory-link.js";
import { TICK_RATE } from "../scene/scene.js";
import { type Game, measure, type Stack } from "./measure.js";

class Chest extends Synchronisable {
  @sync(toClient, t.array(t.struct({ item: t.int(), count: t.int() }))) stacks: Stack[] = [];
}

async function ours(chests: Stack[][]): Promise<Game> {
  const classes = { Chest };
  const [up, down, serverClock, clientClock] = [new Inbox(), new Inbox(), new VirtualClock(), new VirtualClock()];
  const world = new World({ classes, clock: serverClock, tickRate: TICK_RATE });
  for (const stacks of chests) world.spawn(Object.assign(new Chest(), { stacks }));
  world.accept(memoryLink(up, down));
  const client = new Client({ classes, clock: clientClock, dial: () => memoryLink(down, up) });
  const game = {
    tick(): void {
      up.deliver();
      serverClock.advance(1000 / TICK_RATE);
      world.tick();
    },
    deliver(): void {
      down.deliver();
      clientClock.advance(1000 / TICK_RATE);
    },
    replica: () => Array.from(client.all(Chest), ({ stacks }) => stacks),
  };
  while (client.status === "connecting") {
    await setImmediate();
    game.tick();
    game.deliver();
  }
  return game;
}

await respond((_, longer) => measure(ours, longer));
