import type { World } from "synchronisable";
import { HALF_HEIGHT, HALF_WIDTH } from "../shared/arena.js";
import { ahead, bearing, distance, type Point, TURN } from "../shared/geometry.js";
import { type Input, Player } from "../shared/objects.js";
import { SNOWBALL_RANGE, TICK_RATE } from "../shared/rules.js";
import { newPlayer } from "./player.js";

const NAMES = ["Icicle", "Slush", "Flurry", "Sleet", "Snowdrift", "Hailstone", "Glacier", "Tundra"];
/** How far a bot looks for a target, and how far it follows one from home. */
const SIGHT = 520;
const ROAMING = 400;
/** This many live round the pond, so that a newcomer has company. */
const LOCALS = 4;

function homeOf(index: number): Point {
  if (index < LOCALS) return ahead({ x: 0, y: 0 }, (index / LOCALS) * TURN, 280);
  return { x: (Math.random() * 2 - 1) * (HALF_WIDTH - 200), y: (Math.random() * 2 - 1) * (HALF_HEIGHT - 200) };
}

/** Plays through the same step that a page predicts, so it is bound by the same rules. */
export class Bot {
  private readonly player: Player;
  private readonly home: Point;
  private readonly input: Input = { walkX: 0, walkY: 0, aim: 0, throwing: false };
  private target: Player | null = null;
  private untilDecision = 0;
  private circling = 1;

  constructor(
    private readonly world: World,
    index: number,
  ) {
    const lap = Math.floor(index / NAMES.length);
    const name = NAMES[index % NAMES.length] + (lap ? ` ${lap + 1}` : "");
    this.home = homeOf(index);
    this.player = world.spawn(Object.assign(newPlayer(world, name, this.home), { isBot: true }));
    world.control(this.player, () => {
      this.think(1 / TICK_RATE);
      return this.input;
    });
  }

  private think(dt: number): void {
    this.input.throwing = false;
    if (this.player.frozen) return;
    if (this.target) this.input.aim = bearing(this.player, this.target);
    // Slow reactions and a shaky arm give people a chance.
    this.untilDecision -= dt;
    if (this.untilDecision > 0) return;
    this.untilDecision = 0.35 + Math.random() * 0.5;
    this.target = this.nearestOpponent();
    this.steer();
    if (this.target && distance(this.player, this.target) < SNOWBALL_RANGE && Math.random() < 0.5) {
      this.input.aim = bearing(this.player, this.target) + (Math.random() - 0.5) * 0.4;
      this.input.throwing = true;
    }
  }

  /** Closes in, circles at a distance, and drifts back home so that the arena stays evenly filled. */
  private steer(): void {
    const { player, target, home } = this;
    if (Math.random() < 0.25) this.circling *= -1;
    let heading = bearing(player, home) + this.circling * 0.5;
    if (target && distance(player, home) < ROAMING) {
      const gap = distance(player, target);
      heading = bearing(player, target) + this.circling * (gap > 320 ? 0.4 : gap > 190 ? 1.5 : 2.5);
    }
    const pace = Math.random() < 0.2 ? 0 : 0.7;
    this.input.walkX = Math.cos(heading) * pace;
    this.input.walkY = Math.sin(heading) * pace;
    if (!target) this.input.aim = heading;
  }

  private nearestOpponent(): Player | null {
    let nearest: Player | null = null;
    for (const other of this.world.near(Player, { follow: this.player, radius: SIGHT })) {
      if (other === this.player || other.frozen || other.shielded || other.away) continue;
      if (!nearest || distance(this.player, other) < distance(this.player, nearest)) nearest = other;
    }
    return nearest;
  }
}
