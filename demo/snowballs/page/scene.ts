import type { Client, Motion } from "synchronisable";
import { distance, type Point } from "../shared/geometry.js";
import { Ghost, Player, Snowball } from "../shared/objects.js";
import { drawGround } from "./art/ground.js";
import type { Drawable } from "./art/pen.js";
import { drawGhost } from "./art/player.js";
import { scenery } from "./art/scenery.js";
import { drawSnowfall } from "./art/snowfall.js";
import type { Camera } from "./camera.js";
import { Effects } from "./effects.js";
import { PlayerView } from "./player-view.js";
import { settings } from "./settings.js";
import { SnowballView } from "./snowball-view.js";

/** The tallest tree reaches this far above its foot. */
const OVERHANG = 170;

/** Keeps a view for every object that the server shows us, and draws them among the scenery. */
export class Scene {
  private readonly players = new Set<PlayerView>();
  private readonly snowballs = new Set<SnowballView>();
  private readonly effects = new Effects();
  private followed = { x: 0, y: 0 };
  private time = 0;

  constructor(
    private readonly client: Client,
    motion: Motion,
    private readonly camera: Camera,
  ) {
    // Players are drawn a little in the past, so they come and go on that timeline too.
    motion.each(Player, (player) => {
      const view = new PlayerView(client, motion, player, this.effects, camera);
      this.players.add(view);
      if (player.isOwner) this.followed = view.position;
      return (): void => {
        this.players.delete(view);
        view.remove();
      };
    });
    // Snowballs are drawn in the present, so they do not wait.
    client.each(Snowball, (snowball) => {
      const view = new SnowballView(motion, snowball, this.effects, () => this.opponents());
      this.snowballs.add(view);
      return (): void => {
        this.snowballs.delete(view);
        view.remove();
      };
    });
  }

  draw(dt: number): void {
    const { camera, effects } = this;
    this.time += dt;
    for (const view of [...this.players, ...this.snowballs]) view.advance(dt);
    effects.advance(dt);
    camera.lookAt(this.followed);

    drawGround(camera);
    effects.drawMarks(camera.pen);
    const ghost = settings.ghost && this.client.one(Ghost);
    if (ghost && distance(ghost, this.followed) > 2) drawGhost(camera.pen, ghost.x, ghost.y);
    const standing: Drawable[] = [...scenery, ...this.players, ...this.snowballs].filter((thing) =>
      camera.sees(thing.position, OVERHANG),
    );
    // Back to front, so that a player can hide behind a tree.
    for (const thing of standing.sort((a, b) => a.position.y - b.position.y)) thing.draw(camera.pen);
    effects.drawSpray(camera.pen);
    drawSnowfall(camera, this.time);
    for (const view of this.players) view.placeTag();
  }

  private opponents(): Point[] {
    return [...this.players].filter(({ player }) => !player.isOwner && !player.away).map(({ position }) => position);
  }
}
