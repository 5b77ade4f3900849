import { Refusal, type Step, type World } from "synchronisable";
import { POND_RADIUS } from "../shared/arena.js";
import { ahead, type Point, TURN } from "../shared/geometry.js";
import { type Input, Player } from "../shared/objects.js";
import { COLOURS, FROZEN_TIME, MAX_AMMO, MAX_WARMTH, QUIET_TIME, SCOOP_TIME, SHIELD_TIME } from "../shared/rules.js";

export class ServerPlayer extends Player {
  // Moments in `world.time`.
  private thawsAt = 0;
  private shieldEndsAt = 0;
  private canScoopAt = 0;
  private heardAt: number | undefined;

  override step(input: Input, step: Step): void {
    this.heardAt = this.world?.time;
    super.step(input, step);
  }

  /** What happens to a player whatever they press. */
  passTime(now: number): void {
    if (this.frozen && now >= this.thawsAt) this.refresh(now);
    this.shielded &&= now < this.shieldEndsAt;
    this.heardAt ??= now;
    // A link can stall for a long time before the library gives it up.
    if (this.owner) this.away = !this.owner.connected || now - this.heardAt > QUIET_TIME;
  }

  override async scoop(): Promise<number> {
    const now = this.world?.time ?? 0;
    const missing = MAX_AMMO - this.ammo;
    if (this.frozen) throw new Refusal("Snowmen cannot scoop");
    if (now < this.canScoopAt) throw new Refusal(`Your hands are numb for ${Math.ceil(this.canScoopAt - now)} s more`);
    if (missing === 0) throw new Refusal("Your pockets are full");
    this.ammo = MAX_AMMO;
    this.canScoopAt = now + SCOOP_TIME;
    return missing;
  }

  takeHit(thrower: Player | null, now: number): void {
    if (this.shielded || --this.warmth > 0) return;
    this.thawsAt = now + FROZEN_TIME;
    this.frozenBy = thrower;
    if (thrower) thrower.score++;
  }

  /** Back on their feet, with a moment's grace so that nobody can be kept frozen. */
  refresh(now: number): void {
    this.warmth = MAX_WARMTH;
    this.ammo = MAX_AMMO;
    this.frozenBy = null;
    this.shielded = true;
    this.shieldEndsAt = now + SHIELD_TIME;
  }
}

/** Where people start, so that they find each other. */
export function placeOnPond(): Point {
  return ahead({ x: 0, y: 0 }, Math.random() * TURN, POND_RADIUS * 0.7);
}

export function newPlayer(world: World, name: string, { x, y }: Point): ServerPlayer {
  const player = Object.assign(new ServerPlayer(), { x, y });
  player.name = name;
  player.colour = rarestColour(world);
  player.refresh(world.time);
  return player;
}

function rarestColour(world: World): number {
  const wearers = COLOURS.map(() => 0);
  for (const player of world.all(Player)) wearers[player.colour]++;
  return wearers.indexOf(Math.min(...wearers));
}
