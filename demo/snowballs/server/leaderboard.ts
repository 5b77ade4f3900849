import type { World } from "synchronisable";
import { type Leader, Leaderboard, Player } from "../shared/objects.js";

const LEADERS = 6;

export class ServerLeaderboard extends Leaderboard {
  /** The list is made anew, but only what differs from the last one travels. */
  refresh(world: World): void {
    const players = [...world.all(Player)].sort((a, b) => b.score - a.score || a.objectID - b.objectID);
    this.playerCount = players.length;
    this.leaders = players
      .slice(0, LEADERS)
      .map(
        ({ objectID, name, colour, score, isBot, away }): Leader => ({ objectID, name, colour, score, isBot, away }),
      );
  }
}
