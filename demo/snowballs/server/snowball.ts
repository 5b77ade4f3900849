import type { World } from "synchronisable";
import { obstacleAt } from "../shared/arena.js";
import { ahead, distance } from "../shared/geometry.js";
import { Snowball } from "../shared/objects.js";
import { HIT_RADIUS, SNOWBALL_RADIUS, SNOWBALL_RANGE, SNOWBALL_SPEED, WALK_SPEED } from "../shared/rules.js";
import { ServerPlayer } from "./player.js";

export class ServerSnowball extends Snowball {
  private flown = 0;

  fly(world: World, dt: number, harmless: boolean): void {
    Object.assign(this, ahead(this, this.heading, SNOWBALL_SPEED * dt));
    this.flown += SNOWBALL_SPEED * dt;
    const victim = this.touchedPlayer(world);
    if (victim && !victim.frozen && !harmless) victim.takeHit(this.thrower, world.time);
    // A despawned object brings its last values, so pages draw the splat where it happened.
    if (victim || this.flown >= SNOWBALL_RANGE || obstacleAt(this, SNOWBALL_RADIUS)) world.despawn(this);
  }

  private touchedPlayer(world: World): ServerPlayer | undefined {
    // Lag compensation: the thrower's screen shows opponents a little in the past, and that is what was aimed at.
    const past = this.owner && this.thrower?.compensated ? world.seenBy(this.owner) : null;
    const walkedSince = past ? (world.time - past.time) * WALK_SPEED : 0;
    return world
      .near(ServerPlayer, { x: this.x, y: this.y, radius: HIT_RADIUS + walkedSince })
      .filter((player) => player !== this.thrower && !player.away)
      .find((player) => distance(this, past?.display(player) ?? player) < HIT_RADIUS);
  }
}
