import { grid, type Messages, type Synchronisable, World, type WorldOptions } from "synchronisable";
import { unitClasses } from "../scene/our-classes.js";
import { type Scene, TICK_RATE, type Unit } from "../scene/scene.js";
import { CELL, HALF_WIDTH } from "./view.js";

export const classes = { Unit: unitClasses({ objects: 0, moving: 1 })[0] };

/** Throwing would not do: the library contains what its listeners throw. */
export function fail(error: unknown): never {
  console.error(error);
  process.exit(1);
}

/** The scene in a world whose peers each follow the mover that their `auth` names. */
export function viewedWorld<M extends Messages>(
  scene: Scene,
  options: Pick<WorldOptions<M>, "clock" | "messages">,
): { world: World<M, { mover: number }>; objects: (Synchronisable & Unit)[] } {
  const interest = grid({ x: "x", y: "y", cell: CELL });
  const world = new World({
    ...options,
    classes,
    interest,
    tickRate: TICK_RATE,
    authenticate: (auth) => ({ mover: Number(auth) }),
  });
  const objects = scene.units.map((unit) => world.spawn(Object.assign(new classes.Unit(), unit)));
  world.on("error", fail);
  world.on("join", (peer) => {
    peer.view = { follow: objects[peer.auth.mover], halfWidth: HALF_WIDTH, halfHeight: HALF_WIDTH, margin: 0 };
  });
  return { world, objects };
}
