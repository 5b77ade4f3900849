import { grid, message, rpc, Synchronisable, sync, t, toClient, World } from "synchronisable";
import type { VirtualClock } from "synchronisable/testing";

export const TICK_RATE = 30;
const MAP = 4096;
const MOVERS = 10_000;

export class Mover extends Synchronisable {
  @sync(toClient, t.fixed(1 / 16)) x = Math.random() * MAP;
  @sync(toClient, t.fixed(1 / 16)) y = Math.random() * MAP;
  heading = Math.random() * 2 * Math.PI;
}

export class Bullet extends Synchronisable {
  @sync(toClient, t.fixed(1 / 16)) x = Math.random() * MAP;
  @sync(toClient, t.fixed(1 / 16)) y = Math.random() * MAP;

  @rpc(toClient)
  explode(): void {}
}

/** These are global: every player has them. */
export class Tree extends Synchronisable {
  @sync(toClient, t.int()) height = Math.floor(Math.random() * 1000);
  @sync(toClient, t.string()) kind = "a common oak";
}

export class Chest extends Synchronisable {
  @sync(toClient, t.int(), { audience: "owner" }) gold = 0;
}

export class Flare extends Synchronisable {
  @rpc(toClient)
  explode(): void {}
}

export class Ledger extends Synchronisable {
  @sync(toClient, t.map(t.int(), t.int())) scores = new Map<number, number>();
}

export class Drawing extends Synchronisable {
  @sync(toClient, t.array(t.array(t.struct({ x: t.int(), y: t.int() })))) strokes: { x: number; y: number }[][] = [];
}

export const shared = {
  classes: { Mover, Bullet, Tree, Chest, Flare, Ledger, Drawing },
  messages: { steer: message(t.angle()), chat: message(t.string({ max: 200 })) },
};
export type Game = World<typeof shared.messages>;

/** 10,000 movers, of which each player steers one and sees those around it. Chat goes to everyone. */
export function makeGame(clock: VirtualClock): Game {
  const interest = grid({ x: "x", y: "y", cell: 128, global: [Tree, Chest, Flare, Ledger, Drawing] });
  const world = new World({ ...shared, clock, tickRate: TICK_RATE, interest });
  const movers = Array.from({ length: MOVERS }, () => world.spawn(new Mover()));
  world.on("join", (peer) => {
    peer.view = { follow: movers[peer.id % MOVERS], radius: 300 };
  });
  world.handle("steer", (heading, peer) => {
    movers[peer.id % MOVERS].heading = heading;
  });
  world.handle("chat", (text) => world.broadcast("chat", text));
  world.allowSpawn(Drawing, { fields: ["strokes"] });
  world.on("tick", () => {
    for (const mover of movers) {
      mover.x = (mover.x + 4 * Math.cos(mover.heading) + MAP) % MAP;
      mover.y = (mover.y + 4 * Math.sin(mover.heading) + MAP) % MAP;
    }
  });
  // Being held back is what some scenes are about.
  world.on("error", (error) => error.code === "held-back" || console.error(error));
  return world;
}
