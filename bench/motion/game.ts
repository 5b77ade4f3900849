import { bidirectional, predicted, type Step, Synchronisable, sync, t, toClient } from "synchronisable";
import { POSITION_MAX, POSITION_STEP } from "../scene/scene.js";

export interface Mode {
  smooth: "interpolate" | "reckon-linear" | "reckon-bezier";
  /** For positions. An angle gets a sixteenth of it, in radians. */
  tolerance?: number;
  /** How the client moves the objects that it owns. */
  owner?: "writes" | "predicts";
}

export interface Mover extends Synchronisable {
  x: number;
  y: number;
  angle: number;
}

/** The fields of the scene that change. */
export function moverClass({ smooth, tolerance, owner }: Mode): new () => Mover {
  const direction = owner === "writes" ? bidirectional : toClient;
  const position = t.fixed(POSITION_STEP, { min: 0, max: POSITION_MAX });
  class Moved extends Synchronisable {
    @sync(direction, position, { smooth, tolerance }) x = 0;
    @sync(direction, position, { smooth, tolerance }) y = 0;
    @sync(toClient, t.angle(8), { smooth, tolerance: tolerance && tolerance / 16 }) angle = 0;
  }
  class Steered extends Moved {
    @predicted(t.boolean())
    step(forward: boolean, { dt }: Step): void {
      if (forward) this.x = (this.x + 100 * dt) % POSITION_MAX;
    }
  }
  return owner === "predicts" ? Steered : Moved;
}
