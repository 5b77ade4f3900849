import type { Client, Motion } from "synchronisable";
import { byID, element } from "../../common/dom.js";
import { distance, type Point } from "../shared/geometry.js";
import { Ghost, type Player } from "../shared/objects.js";
import { COLOURS } from "../shared/rules.js";
import type { Drawable, Pen } from "./art/pen.js";
import { drawAim, drawPlayer, drawShield, drawSnowman, drawWarmth } from "./art/player.js";
import type { Camera } from "./camera.js";
import type { Effects } from "./effects.js";
import { settings } from "./settings.js";

const STEP_LENGTH = 20;
const TAG_HEIGHT = 68;

export class PlayerView implements Drawable {
  readonly position: Point;
  /** The player as this frame draws them. */
  private shown: Readonly<Player>;
  private readonly tag = byID("tags").appendChild(element("bdi"));
  private warmth: number;
  private steps = 0;
  private speed = 0;
  private flinch = 0;

  constructor(
    private readonly client: Client,
    private readonly motion: Motion,
    readonly player: Player,
    private readonly effects: Effects,
    private readonly camera: Camera,
  ) {
    this.shown = motion.display(player);
    this.position = { x: this.shown.x, y: this.shown.y };
    this.warmth = this.shown.warmth;
    this.tag.className = player.isOwner ? "tag mine" : "tag";
  }

  advance(dt: number): void {
    const { position, player } = this;
    this.shown = this.smoothed(player, settings.interpolation || player.isOwner);
    // Without prediction a player sees themselves as others do: where the server last had them.
    const ghost = player.isOwner && !settings.prediction && this.client.one(Ghost);
    const { x, y } = ghost ? this.smoothed(ghost, settings.interpolation) : this.shown;
    const moved = distance(position, { x, y });
    Object.assign(position, { x, y });
    // Averaged, or legs would flicker when positions come in steps.
    if (dt > 0) this.speed += (moved / dt - this.speed) * Math.min(1, dt * 12);

    const { warmth } = this.shown;
    if (warmth < this.warmth) this.flinch = 1;
    if ((warmth === 0) !== (this.warmth === 0)) this.effects.burst(position, 26);
    this.warmth = warmth;
    this.flinch = Math.max(0, this.flinch - dt * 4);
    const step = Math.floor(this.steps);
    this.steps += moved / STEP_LENGTH;
    if (Math.floor(this.steps) > step) {
      const side = step % 2 ? 1 : -1;
      this.effects.footprint({ x: position.x + side * 5, y: position.y + side * 3 });
    }
  }

  draw(pen: Pen): void {
    const { shown: player, position, flinch } = this;
    const colour = COLOURS[player.colour];
    pen.save();
    pen.translate(position.x, position.y);
    if (player.away) pen.globalAlpha = 0.35;
    if (!player.frozen) {
      if (player.isOwner) drawAim(pen, colour, player.aim);
      drawWarmth(pen, colour, player.warmth);
    }
    pen.scale(1 + flinch * 0.25, 1 - flinch * 0.2);
    const stride = Math.sin(this.steps * Math.PI) * Math.min(1, this.speed / 80);
    if (player.frozen) drawSnowman(pen, colour);
    else drawPlayer(pen, colour, player.aim, stride);
    if (player.shielded) drawShield(pen);
    pen.restore();
  }

  /** The name is an element over the canvas, where text stays sharp and shows above the trees. */
  placeTag(): void {
    const { x, y } = this.camera.toScreen({ x: this.position.x, y: this.position.y - TAG_HEIGHT });
    if (this.tag.textContent !== this.shown.name) this.tag.textContent = this.shown.name;
    this.tag.classList.toggle("away", this.shown.away);
    this.tag.style.transform = `translate(${x}px, ${y}px)`;
  }

  remove(): void {
    this.tag.remove();
    this.effects.burst(this.position, 26);
  }

  private smoothed<T extends Player | Ghost>(object: T, smooth: boolean): Readonly<T> {
    return smooth ? this.motion.display(object) : object;
  }
}
