import { Refusal, type World } from "synchronisable";
import { POND_RADIUS } from "../shared/arena.js";
import { ahead, type Point, TURN } from "../shared/geometry.js";
import { Player } from "../shared/objects.js";
import {
  COLOURS,
  FROZEN_TIME,
  MAX_AMMO,
  MAX_WARMTH,
  PACK_TIME,
  SCOOP_TIME,
  SHIELD_TIME,
  THROW_TIME,
} from "../shared/rules.js";
import { walk } from "../shared/walk.js";
import { throwSnowball } from "./snowball.js";

export class ServerPlayer extends Player {
  private throwsAnswered = 0;
  // Moments in `world.time`.
  private thawsAt = 0;
  private shieldEndsAt = 0;
  private canThrowAt = 0;
  private packedAt = 0;
  private canScoopAt = 0;

  step(world: World, dt: number): void {
    if (this.frozen) {
      if (world.time >= this.thawsAt) this.refresh(world.time);
      return;
    }
    this.shielded = world.time < this.shieldEndsAt;
    // The keys that were down when the link went would otherwise stay down.
    if (!this.away) walk(this, this.walkX, this.walkY, dt);
    this.packSnowball(world.time);
    this.answerThrow(world);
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
    this.throwsAnswered = this.throwsAsked;
  }

  private packSnowball(now: number): void {
    if (this.ammo === MAX_AMMO || now < this.packedAt) return;
    this.ammo++;
    this.packedAt = now + PACK_TIME;
  }

  /** However far a client raises its count, it gets one snowball, and no sooner than anyone else. */
  private answerThrow(world: World): void {
    if (this.throwsAsked === this.throwsAnswered || world.time < this.canThrowAt) return;
    this.throwsAnswered = this.throwsAsked;
    if (this.ammo === 0) return;
    this.ammo--;
    this.canThrowAt = world.time + THROW_TIME;
    this.packedAt = world.time + PACK_TIME;
    this.shieldEndsAt = 0;
    throwSnowball(world, this);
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
