import type { PredictedSet } from "../../schema/predicted-set.js";
import type { Connection } from "../connection/connection.js";
import type { Session } from "../connection/session.js";
import type { ClientObject } from "../state/client-object.js";
import type { ClientTicks } from "./client-ticks.js";
import type { DisplayClock } from "./display-clock.js";
import type { DisplayedObject } from "./displayed-object.js";

/** How prediction has been doing, since `Motion` was made. */
export interface PredictionStats {
  /** Frames that came while something was predicted. */
  frames: number;
  /** Times that the ticks since a frame were run again, and how many ticks that took in all. */
  replays: number;
  replayedTicks: number;
  /** Replays that came to another result, and the last field that did, such as `Ball.x`. */
  corrections: number;
  lastCorrected: string;
  /** How far the prediction is ahead of the last frame. */
  ticksAhead: number;
  /** Inputs to a predicted set that reached the server after their tick. */
  lateInputs: number;
}

/** What prediction gets of one login's display. */
export interface Stage {
  readonly connection: Connection;
  readonly session: Session;
  readonly clock: DisplayClock;
  readonly ticks: ClientTicks;
  readonly stats: PredictionStats;
  displayedOf(object: ClientObject): DisplayedObject;
  /** A predicted spawn has been given its ID. */
  renumbered(object: ClientObject, before: number): void;
}

export interface Predictor {
  control(object: ClientObject, readInput: () => unknown): () => void;
  predict(set: PredictedSet): void;
  /** Goes on with the controls from before a restart of the server. */
  takeOver(previous: this): void;
}

/** Set when a game declares a `@predicted` method. Other games carry none of that code. */
export const predictors: { make?: (stage: Stage) => Predictor } = {};

/** The `Motion` of each client that has one. */
export const motions = /* @__PURE__ */ new WeakMap<
  object,
  { readonly stats: PredictionStats; readonly delayMs: number }
>();
