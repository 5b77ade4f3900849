import { World } from "synchronisable";
import { POND_RADIUS } from "../shared/arena.js";
import { classes } from "../shared/objects.js";
import { Bot } from "./bot.js";
import { newPlayer, ServerPlayer } from "./player.js";
import { ServerRound } from "./round.js";
import { ServerSnowball } from "./snowball.js";

export function createGame(botCount: number): World {
  // The subclasses add the rules, and state that no page needs.
  const world = new World({
    classes: { ...classes, Player: ServerPlayer, Snowball: ServerSnowball, Round: ServerRound },
    tickRate: 30,
  });
  const round = world.spawn(new ServerRound());
  const bots = Array.from({ length: botCount }, (_, index) => new Bot(world, index));

  // Nothing to do on "leave": what is spawned for a peer goes with it.
  let guests = 0;
  world.on("join", (peer) => {
    world.spawn(newPlayer(world, `Player ${++guests}`, POND_RADIUS * 0.7), { owner: peer });
  });

  world.on("tick", (dt) => {
    round.step(world, dt);
    if (!round.over) {
      for (const bot of bots) bot.think(dt);
      for (const player of world.all(ServerPlayer)) player.step(world, dt);
    }
    for (const snowball of world.all(ServerSnowball)) snowball.step(world, dt);
  });
  return world;
}
