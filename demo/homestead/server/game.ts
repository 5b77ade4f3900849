import type { World, WorldOptions } from "synchronisable";
import { classes } from "../shared/classes.js";
import { Farmer } from "../shared/farmer.js";
import { mayOpen } from "../shared/rights.js";
import { logIn } from "./accounts.js";
import { newValley } from "./layout.js";
import { Valley } from "./valley.js";

/** Takes a function, as the login needs the world that these options are about to make. */
export function worldOptions(world: () => World): WorldOptions<Record<never, never>, string> {
  return {
    classes: { ...classes, Land: Valley },
    audiences: { mayOpen },
    authenticate: (credentials: unknown): string => logIn(world(), credentials),
    identify: (identity: string): string => identity,
  };
}

export function runGame(world: World): void {
  world.on("create", () => world.spawn(newValley()));
  world.on("tick", (dt) => {
    for (const valley of world.all(Valley)) valley.grow(dt);
    for (const farmer of world.all(Farmer)) farmer.present = farmer.owner?.connected ?? false;
  });
}
