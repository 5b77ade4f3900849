import type { Client } from "synchronisable";
import { Player, Snowball } from "../shared/objects.js";
import { drawGround } from "./art/ground.js";
import type { Drawable } from "./art/pen.js";
import { scenery } from "./art/scenery.js";
import { drawSnowfall } from "./art/snowfall.js";
import type { Camera } from "./camera.js";
import { Effects } from "./effects.js";
import { PlayerView } from "./player-view.js";
import { SnowballView } from "./snowball-view.js";

/** The tallest tree reaches this far above its foot. */
const OVERHANG = 170;

/** Keeps a view for every object that the server shows us, and draws them among the scenery. */
export class Scene {
  private readonly views = new Set<PlayerView | SnowballView>();
  private readonly effects = new Effects();
  private followed = { x: 0, y: 0 };
  private time = 0;

  constructor(
    client: Client,
    private readonly camera: Camera,
  ) {
    client.each(Player, (player) => {
      const view = new PlayerView(client, player, this.effects, camera);
      if (player.isOwner) this.followed = view.position;
      return this.show(view);
    });
    client.each(Snowball, (snowball) => this.show(new SnowballView(snowball, this.effects)));
  }

  draw(dt: number): void {
    const { camera, effects } = this;
    this.time += dt;
    for (const view of this.views) view.advance(dt);
    effects.advance(dt);
    camera.lookAt(this.followed);

    drawGround(camera);
    effects.drawMarks(camera.pen);
    const standing: Drawable[] = [...scenery, ...this.views].filter((thing) => camera.sees(thing.position, OVERHANG));
    // Back to front, so that a player can hide behind a tree.
    for (const thing of standing.sort((a, b) => a.position.y - b.position.y)) thing.draw(camera.pen);
    effects.drawSpray(camera.pen);
    drawSnowfall(camera, this.time);
    for (const view of this.views) if (view instanceof PlayerView) view.placeTag();
  }

  private show(view: PlayerView | SnowballView): () => void {
    this.views.add(view);
    return (): void => {
      this.views.delete(view);
      view.remove();
    };
  }
}
