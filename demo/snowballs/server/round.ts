import type { World } from "synchronisable";
import { type Player, Round } from "../shared/objects.js";
import { BREAK_TIME, ROUND_TIME } from "../shared/rules.js";
import { placeOnPond, ServerPlayer } from "./player.js";

export class ServerRound extends Round {
  private timeLeft = ROUND_TIME;

  step(world: World, dt: number): void {
    this.timeLeft -= dt;
    if (this.timeLeft <= 0) {
      if (this.over) this.begin(world);
      else this.end(world);
    }
    // Assigned every tick, but sent once a second: only changes travel.
    this.secondsLeft = Math.ceil(this.timeLeft);
  }

  private begin(world: World): void {
    this.over = false;
    this.timeLeft = ROUND_TIME;
    for (const player of world.all(ServerPlayer)) {
      player.score = 0;
      player.refresh(world.time);
      if (player.isBot) continue;
      Object.assign(player, placeOnPond());
      world.teleport(player);
    }
  }

  private end(world: World): void {
    this.over = true;
    const winner = soleLeader([...world.all(ServerPlayer)]);
    this.winnerName = winner?.name ?? "";
    this.winnerID = winner?.objectID ?? 0;
    this.timeLeft = BREAK_TIME;
  }
}

function soleLeader(players: Player[]): Player | null {
  const [first, second] = players.sort((a, b) => b.score - a.score);
  return first && first.score > (second?.score ?? 0) ? first : null;
}
