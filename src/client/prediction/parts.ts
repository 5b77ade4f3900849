import type { Stepper } from "../../motion/stepper.js";
import { bidirectional } from "../../schema/direction.js";
import type { Stage } from "../motion/predictor.js";
import type { ClientObject } from "../state/client-object.js";
import type { InputSender } from "./input-sender.js";
import type { PredictedSpawns } from "./predicted-spawns.js";
import type { Presence } from "./presence.js";

/** What lone objects and a set are both predicted with. */
export interface PredictionParts {
  readonly stage: Stage;
  readonly stepper: Stepper;
  readonly sender: InputSender;
  readonly spawns: PredictedSpawns;
  readonly presence: Presence;
  /** The objects that the game controls. `read` is null once it has stopped, and until what is in flight has run. */
  readonly controls: Map<ClientObject, { read: (() => unknown) | null }>;
  /** By ObjectID: the last input, or a member's last press, that the frame being applied includes. */
  readonly stepped: Map<number, number>;
  /** Runs steps, unless some are running already. */
  exclusively(run: () => void): void;
}

/** Whether the server takes this client's inputs to an object. */
export function takesInputs({ isSpawned, rosters, ownerID, objectMode, claimed, replica }: ClientObject): boolean {
  return isSpawned && rosters > 0 && ownerID === replica.peerID && objectMode === bidirectional && !claimed;
}
