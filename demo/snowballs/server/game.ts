import { grid, type World } from "synchronisable";
import { type GameMessages, messages } from "../shared/messages.js";
import { Ghost, Leaderboard, Round } from "../shared/objects.js";
import { REWIND_TIME, TICK_RATE } from "../shared/rules.js";
import { Bot } from "./bot.js";
import { relayChat } from "./chat.js";
import { ServerLeaderboard } from "./leaderboard.js";
import { newPlayer, placeOnPond, ServerPlayer } from "./player.js";
import { ServerRound } from "./round.js";
import { ServerSnowball } from "./snowball.js";

export const worldOptions = {
  // The subclasses add the rules, and state that no page needs.
  classes: {
    Player: ServerPlayer,
    Ghost,
    Snowball: ServerSnowball,
    Leaderboard: ServerLeaderboard,
    Round: ServerRound,
  },
  messages,
  tickRate: TICK_RATE,
  rewindMs: REWIND_TIME * 1000,
  interest: grid({ x: "x", y: "y", cell: 256, global: [Leaderboard, Round] }),
};

export function runGame(world: World<GameMessages>, botCount: number): void {
  relayChat(world);
  const round = world.spawn(new ServerRound());
  const leaderboard = world.spawn(new ServerLeaderboard());
  for (let index = 0; index < botCount; index++) new Bot(world, index);

  // Nothing to do on "leave": what is spawned for a peer goes with it.
  let guests = 0;
  world.on("join", (peer) => {
    const place = placeOnPond();
    world.spawn(Object.assign(new Ghost(), place), { owner: peer, audience: "owner" });
    world.spawn(newPlayer(world, `Player ${++guests}`, place), { owner: peer });
  });

  world.on("tick", (dt) => {
    round.step(world, dt);
    // The players' steps have been run already, from the inputs of their pages and of the bots.
    for (const player of world.all(ServerPlayer)) player.passTime(world.time);
    for (const snowball of world.all(ServerSnowball)) snowball.fly(world, dt, round.over);
    if (world.tickNumber % 10 === 0) leaderboard.refresh(world);
    for (const peer of world.peers) {
      const [player] = world.ownedBy(peer, ServerPlayer);
      Object.assign(world.ownedBy(peer, Ghost)[0], { x: player.x, y: player.y });
      peer.view = { follow: player, halfWidth: player.sightX, halfHeight: player.sightY, margin: 40 };
    }
  });
}
