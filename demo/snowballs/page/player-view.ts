import type { Client } from "synchronisable";
import type { Player } from "../shared/objects.js";
import { COLOURS } from "../shared/rules.js";
import type { Drawable, Pen } from "./art/pen.js";
import { drawAim, drawPlayer, drawShield, drawSnowman, drawWarmth } from "./art/player.js";
import type { Camera } from "./camera.js";
import type { Effects } from "./effects.js";
import { Glide } from "./glide.js";
import { byID, element } from "./hud/dom.js";

const STEP_LENGTH = 20;
const TAG_HEIGHT = 68;

export class PlayerView implements Drawable {
  readonly position: Glide;
  private readonly tag = byID("tags").appendChild(element("bdi"));
  private readonly stops: (() => void)[];
  private steps = 0;
  private flinch = 0;

  constructor(
    client: Client,
    private readonly player: Player,
    private readonly effects: Effects,
    private readonly camera: Camera,
  ) {
    this.position = new Glide(player);
    this.tag.className = player.isOwner ? "tag mine" : "tag";
    this.stops = [
      client.watch(player, "name", (name) => this.tag.replaceChildren(name), { immediate: true }),
      client.watch(player, "warmth", (warmth, before) => {
        if (warmth < before) this.flinch = 1;
        if (warmth === 0 || before === 0) effects.burst(player, 26);
      }),
    ];
  }

  advance(dt: number): void {
    const { position } = this;
    position.advance(dt);
    this.flinch = Math.max(0, this.flinch - dt * 4);
    const step = Math.floor(this.steps);
    this.steps += (position.speed * dt) / STEP_LENGTH;
    if (Math.floor(this.steps) > step) {
      const side = step % 2 ? 1 : -1;
      this.effects.footprint({ x: position.x + side * 5, y: position.y + side * 3 });
    }
  }

  draw(pen: Pen): void {
    const { player, position, flinch } = this;
    const colour = COLOURS[player.colour];
    pen.save();
    pen.translate(position.x, position.y);
    if (!player.frozen) {
      if (player.isOwner) drawAim(pen, colour, player.aim);
      drawWarmth(pen, colour, player.warmth);
    }
    pen.scale(1 + flinch * 0.25, 1 - flinch * 0.2);
    const stride = Math.sin(this.steps * Math.PI) * Math.min(1, position.speed / 80);
    if (player.frozen) drawSnowman(pen, colour);
    else drawPlayer(pen, colour, player.aim, stride);
    if (player.shielded) drawShield(pen);
    pen.restore();
  }

  /** The name is an element over the canvas, where text stays sharp and shows above the trees. */
  placeTag(): void {
    const { x, y } = this.camera.toScreen({ x: this.position.x, y: this.position.y - TAG_HEIGHT });
    this.tag.style.transform = `translate(${x}px, ${y}px)`;
  }

  remove(): void {
    for (const stop of this.stops) stop();
    this.tag.remove();
    this.effects.burst(this.player, 26);
  }
}
