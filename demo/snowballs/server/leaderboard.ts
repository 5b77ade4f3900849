import type { World } from "synchronisable";
import { type Leader, Leaderboard, Player } from "../shared/objects.js";

const LEADERS = 5;
/** The best people are listed wherever they stand, or the bots would crowd them out. */
const PEOPLE = 5;

export class ServerLeaderboard extends Leaderboard {
  /** The list is made anew, but only what differs from the last one travels. */
  refresh(world: World): void {
    const players = [...world.all(Player)].sort((a, b) => b.score - a.score || a.objectID - b.objectID);
    this.playerCount = players.length;
    const people = players.filter(({ isBot }) => !isBot).slice(0, PEOPLE);
    this.leaders = players
      .filter((player, rank) => rank < LEADERS || people.includes(player))
      .map(
        ({ objectID, name, colour, score, isBot, away }): Leader => ({ objectID, name, colour, score, isBot, away }),
      );
  }
}
