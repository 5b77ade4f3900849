import { grid, type Peer, World } from "synchronisable";
import { messages } from "../shared/messages.js";
import { Leaderboard, Round } from "../shared/objects.js";
import { Bot } from "./bot.js";
import { relayChat } from "./chat.js";
import { ServerLeaderboard } from "./leaderboard.js";
import { login } from "./login.js";
import { newPlayer, placeOnPond, ServerPlayer } from "./player.js";
import { ServerRound } from "./round.js";
import { ServerSnowball } from "./snowball.js";

export function createGame(botCount: number, awaySeconds: number): World {
  // The subclasses add the rules, and state that no page needs.
  const world = new World({
    classes: { Player: ServerPlayer, Snowball: ServerSnowball, Leaderboard: ServerLeaderboard, Round: ServerRound },
    messages,
    ...login,
    tickRate: 30,
    interest: grid({ x: "x", y: "y", cell: 256, global: [Leaderboard, Round] }),
    limits: { resumeMs: awaySeconds * 1000 },
  });
  relayChat(world);
  const round = world.spawn(new ServerRound());
  const leaderboard = world.spawn(new ServerLeaderboard());
  const bots = Array.from({ length: botCount }, (_, index) => new Bot(world, index));

  // Nothing to do on "leave": what is spawned for a peer goes with it.
  let guests = 0;
  world.on("join", (peer) => {
    world.spawn(newPlayer(world, `Player ${++guests}`, placeOnPond()), { owner: peer });
  });

  const markAway = (peer: Peer): void => {
    for (const player of world.ownedBy(peer, ServerPlayer)) player.away = !peer.connected;
  };
  world.on("drop", markAway);
  world.on("resume", markAway);

  world.on("tick", (dt) => {
    round.step(world, dt);
    if (!round.over) {
      for (const bot of bots) bot.think(dt);
      for (const player of world.all(ServerPlayer)) player.step(world, dt);
    }
    for (const snowball of world.all(ServerSnowball)) snowball.step(world, dt);
    if (world.tickNumber % 10 === 0) leaderboard.refresh(world);
    for (const peer of world.peers) {
      const [player] = world.ownedBy(peer, ServerPlayer);
      peer.view = { follow: player, halfWidth: player.sightX, halfHeight: player.sightY, margin: 40 };
    }
  });
  return world;
}
