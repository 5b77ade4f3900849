import { Refusal } from "synchronisable";
import { byID, meantForControl, notify } from "../../common/dom.js";
import { Stick } from "../../common/stick.js";
import { bearing, clamp, type Point } from "../shared/geometry.js";
import type { Input, Player } from "../shared/objects.js";
import { FLIGHT_HEIGHT } from "./art/snowball.js";
import type { Camera } from "./camera.js";

// Physical keys, so that the cluster is in the same place on every keyboard layout.
const LEFT = ["KeyA", "ArrowLeft"];
const RIGHT = ["KeyD", "ArrowRight"];
const UP = ["KeyW", "ArrowUp"];
const DOWN = ["KeyS", "ArrowDown"];
const THROW = ["Space", "Pointer"];
const SCOOP = "KeyE";

/** Turns keys, the pointer and touches into the player's input. */
export class Controls {
  player: Player | null = null;
  private readonly held = new Set<string>();
  private readonly stick = new Stick(byID("stick"));
  private pointer: Point | null = null;
  private aim = 0;
  /** A press that may have ended before the next tick. */
  private tapped = false;

  constructor(
    canvas: HTMLCanvasElement,
    private readonly camera: Camera,
  ) {
    addEventListener("keydown", (event) => {
      const meantForBrowser = meantForControl(event) || event.ctrlKey || event.metaKey;
      if (!meantForBrowser && !event.repeat) this.press(event.code);
    });
    addEventListener("keyup", (event) => this.held.delete(event.code));
    canvas.onpointermove = ({ x, y }: PointerEvent): void => {
      this.pointer = { x, y };
    };
    canvas.onpointerdown = ({ x, y, button, pointerId }: PointerEvent): void => {
      canvas.setPointerCapture(pointerId);
      this.pointer = { x, y };
      if (button === 0) this.press("Pointer");
    };
    canvas.onpointerup = canvas.onpointercancel = (): void => void this.held.delete("Pointer");
    // Not "click", which does not fire while the other thumb is on the stick.
    byID("scoop").onpointerdown = (event: PointerEvent): void => {
      event.preventDefault();
      this.scoop();
    };
    // A key let go in another tab sends no "keyup" here.
    addEventListener("blur", () => this.held.clear());
  }

  /** `Motion` calls this once a tick. */
  read(): Input {
    const { camera, stick } = this;
    const walkX = clamp(this.holds(RIGHT) - this.holds(LEFT) + stick.x, -1, 1);
    const walkY = clamp(this.holds(DOWN) - this.holds(UP) + stick.y, -1, 1);
    const throwing = this.tapped || this.holds(THROW) > 0;
    // A tap during the wait between two throws is kept for the end of it.
    if ((this.player?.untilThrow ?? 0) <= 1 || this.player?.frozen) this.tapped = false;
    if (!throwing && (stick.x || stick.y)) this.pointer = null;
    if (this.pointer) {
      // Snowballs are drawn above their place on the ground, and should pass through the pointer as drawn.
      const { x, y } = camera.toArena(this.pointer);
      this.aim = bearing(camera, { x, y: y + FLIGHT_HEIGHT });
    } else if (walkX || walkY) {
      this.aim = Math.atan2(walkY, walkX);
    }
    return { walkX, walkY, aim: this.aim, throwing };
  }

  private press(code: string): void {
    this.held.add(code);
    if (THROW.includes(code)) this.tapped = true;
    if (code === SCOOP) this.scoop();
  }

  private holds(codes: string[]): number {
    return Number(codes.some((code) => this.held.has(code)));
  }

  private scoop(): void {
    this.player?.scoop().then(
      (count) => notify(`You scooped up ${count} ${count === 1 ? "snowball" : "snowballs"}`),
      (error: unknown) => notify(error instanceof Refusal ? error.message : "The server did not answer"),
    );
  }
}
