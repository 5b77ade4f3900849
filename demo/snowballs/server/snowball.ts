import type { World } from "synchronisable";
import { obstacleAt } from "../shared/arena.js";
import { ahead } from "../shared/geometry.js";
import { type Player, Snowball } from "../shared/objects.js";
import { PLAYER_RADIUS, SNOWBALL_RADIUS, SNOWBALL_RANGE, SNOWBALL_SPEED } from "../shared/rules.js";
import { ServerPlayer } from "./player.js";

export class ServerSnowball extends Snowball {
  thrower: Player | null = null;
  private flown = 0;

  step(world: World, dt: number): void {
    Object.assign(this, ahead(this, this.heading, SNOWBALL_SPEED * dt));
    this.flown += SNOWBALL_SPEED * dt;
    const victim = this.touchedPlayer(world);
    if (victim && !victim.frozen) victim.takeHit(this.thrower, world.time);
    // A despawned object brings its last values, so pages draw the splat where it happened.
    if (victim || this.flown >= SNOWBALL_RANGE || obstacleAt(this, SNOWBALL_RADIUS)) world.despawn(this);
  }

  private touchedPlayer(world: World): ServerPlayer | undefined {
    const area = { x: this.x, y: this.y, radius: PLAYER_RADIUS + SNOWBALL_RADIUS };
    return world.near(ServerPlayer, area).find((player) => player !== this.thrower);
  }
}

export function throwSnowball(world: World, thrower: Player): void {
  const { x, y, aim, colour } = thrower;
  world.spawn(Object.assign(new ServerSnowball(), { x, y, heading: aim, colour, thrower }));
}
