import type { World } from "synchronisable";
import { HALF_HEIGHT } from "../shared/arena.js";
import { bearing, distance } from "../shared/geometry.js";
import { Player } from "../shared/objects.js";
import { SNOWBALL_RANGE } from "../shared/rules.js";
import { newPlayer } from "./player.js";

const NAMES = ["Icicle", "Slush", "Flurry", "Sleet", "Snowdrift", "Hailstone", "Glacier", "Tundra"];

/** Plays through the same fields that a page writes, so it is bound by the same rules. */
export class Bot {
  private readonly player: Player;
  private target: Player | null = null;
  private untilDecision = 0;
  private circling = 1;

  constructor(
    private readonly world: World,
    index: number,
  ) {
    const lap = Math.floor(index / NAMES.length);
    const name = NAMES[index % NAMES.length] + (lap ? ` ${lap + 1}` : "");
    this.player = world.spawn(Object.assign(newPlayer(world, name, HALF_HEIGHT * 0.7), { isBot: true }));
  }

  think(dt: number): void {
    if (this.player.frozen) return;
    if (this.target) this.player.aim = bearing(this.player, this.target);
    // Slow reactions and a shaky arm give people a chance.
    this.untilDecision -= dt;
    if (this.untilDecision > 0) return;
    this.untilDecision = 0.35 + Math.random() * 0.5;
    this.target = this.nearestOpponent();
    this.steer();
    if (this.target && distance(this.player, this.target) < SNOWBALL_RANGE && Math.random() < 0.5) {
      this.player.aim = bearing(this.player, this.target) + (Math.random() - 0.5) * 0.4;
      this.player.throwsAsked++;
    }
  }

  /** Closes in, circles at a distance, and drifts back to the middle so that the fight is easy to find. */
  private steer(): void {
    const { player, target } = this;
    const middle = { x: 0, y: 0 };
    if (Math.random() < 0.25) this.circling *= -1;
    let heading = bearing(player, middle) + this.circling * 0.5;
    if (target && distance(player, middle) < HALF_HEIGHT * 0.85) {
      const gap = distance(player, target);
      heading = bearing(player, target) + this.circling * (gap > 320 ? 0.4 : gap > 190 ? 1.5 : 2.5);
    }
    const pace = Math.random() < 0.2 ? 0 : 0.7;
    player.walkX = Math.cos(heading) * pace;
    player.walkY = Math.sin(heading) * pace;
  }

  private nearestOpponent(): Player | null {
    let nearest: Player | null = null;
    for (const other of this.world.all(Player)) {
      if (other === this.player || other.frozen || other.shielded) continue;
      if (!nearest || distance(this.player, other) < distance(this.player, nearest)) nearest = other;
    }
    return nearest;
  }
}
