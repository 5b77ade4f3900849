import { Refusal } from "synchronisable";
import { bearing, type Point } from "../shared/geometry.js";
import type { Player } from "../shared/objects.js";
import { THROW_TIME } from "../shared/rules.js";
import { FLIGHT_HEIGHT } from "./art/snowball.js";
import type { Camera } from "./camera.js";
import { showNotice } from "./hud/notice.js";

// Physical keys, so that the cluster is in the same place on every keyboard layout.
const LEFT = ["KeyA", "ArrowLeft"];
const RIGHT = ["KeyD", "ArrowRight"];
const UP = ["KeyW", "ArrowUp"];
const DOWN = ["KeyS", "ArrowDown"];
const THROW = ["Space", "Pointer"];
const SCOOP = "KeyE";

/** Turns keys and the pointer into plain assignments to the player's fields. The library sends them. */
export class Controls {
  player: Player | null = null;
  private readonly held = new Set<string>();
  private pointer: Point | null = null;
  private untilRepeat = 0;

  constructor(
    canvas: HTMLCanvasElement,
    private readonly camera: Camera,
  ) {
    addEventListener("keydown", (event) => {
      const meantForBrowser = event.target instanceof HTMLInputElement || event.ctrlKey || event.metaKey;
      if (!meantForBrowser && !event.repeat) this.press(event.code);
    });
    addEventListener("keyup", (event) => this.release(event.code));
    addEventListener("pointermove", ({ x, y }) => {
      this.pointer = { x, y };
    });
    canvas.addEventListener("pointerdown", ({ x, y, button }) => {
      this.pointer = { x, y };
      if (button === 0) this.press("Pointer");
    });
    addEventListener("pointerup", () => this.release("Pointer"));
    addEventListener("pointercancel", () => this.release("Pointer"));
    // A key let go in another tab sends no "keyup" here.
    addEventListener("blur", () => this.release(...this.held));
  }

  update(dt: number): void {
    this.steer();
    this.untilRepeat -= dt;
    if (this.untilRepeat <= 0 && this.holds(THROW)) this.askToThrow();
  }

  private press(code: string): void {
    this.held.add(code);
    this.steer();
    if (THROW.includes(code)) this.askToThrow();
    if (code === SCOOP) this.scoop();
  }

  private release(...codes: string[]): void {
    for (const code of codes) this.held.delete(code);
    this.steer();
  }

  private holds(codes: string[]): number {
    return Number(codes.some((code) => this.held.has(code)));
  }

  private steer(): void {
    const { player, camera } = this;
    if (!player) return;
    player.walkX = this.holds(RIGHT) - this.holds(LEFT);
    player.walkY = this.holds(DOWN) - this.holds(UP);
    if (this.pointer) {
      // Snowballs are drawn above their place on the ground, and should pass through the pointer as drawn.
      const { x, y } = camera.toArena(this.pointer);
      player.aim = bearing(camera, { x, y: y + FLIGHT_HEIGHT });
    } else if (player.walkX || player.walkY) {
      player.aim = Math.atan2(player.walkY, player.walkX);
    }
  }

  private scoop(): void {
    this.player?.scoop().then(
      (count) => showNotice(`You scooped up ${count} ${count === 1 ? "snowball" : "snowballs"}`),
      (error: unknown) => showNotice(error instanceof Refusal ? error.message : "The server did not answer"),
    );
  }

  private askToThrow(): void {
    if (this.player) this.player.throwsAsked++;
    this.untilRepeat = THROW_TIME;
  }
}
