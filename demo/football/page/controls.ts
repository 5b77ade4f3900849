import { byID } from "../../common/dom.js";
import { Stick } from "../../common/stick.js";
import { clamp } from "../shared/pitch.js";
import type { Input } from "../shared/rules.js";
import type { Camera } from "./camera.js";

// Physical keys, so that the cluster is in the same place on every keyboard layout.
const LEFT = ["KeyA", "ArrowLeft"];
const RIGHT = ["KeyD", "ArrowRight"];
const UP = ["KeyW", "ArrowUp"];
const DOWN = ["KeyS", "ArrowDown"];
const BOOST = ["Space", "ShiftLeft", "ShiftRight", "Button"];

/** Turns keys and touches into the car's input. */
export class Controls {
  private readonly held = new Set<string>();
  private readonly stick = new Stick(byID("stick"));

  constructor(private readonly camera: Camera) {
    addEventListener("keydown", (event) => {
      const meantForBrowser = document.activeElement !== document.body || event.ctrlKey || event.metaKey;
      if (!meantForBrowser) this.held.add(event.code);
    });
    addEventListener("keyup", (event) => this.held.delete(event.code));
    // A key let go in another tab sends no "keyup" here.
    addEventListener("blur", () => this.held.clear());

    const button = byID("boost");
    button.onpointerdown = (event: PointerEvent): void => {
      event.preventDefault();
      button.setPointerCapture(event.pointerId);
      this.held.add("Button");
    };
    button.onpointerup = button.onpointercancel = (): void => void this.held.delete("Button");
    // A long press would open a menu.
    button.oncontextmenu = (event: Event): void => event.preventDefault();
  }

  /** `Motion` calls this once a tick. */
  read(): Input {
    const x = clamp(this.holds(RIGHT) - this.holds(LEFT) + this.stick.x, 1);
    const y = clamp(this.holds(DOWN) - this.holds(UP) + this.stick.y, 1);
    return { ...this.camera.toPitch({ x, y }), boost: this.holds(BOOST) > 0 };
  }

  private holds(codes: string[]): number {
    return Number(codes.some((code) => this.held.has(code)));
  }
}
