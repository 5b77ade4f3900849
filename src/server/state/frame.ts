import type { Baseline, Recipient } from "./baseline.js";
import type { ServerObject } from "./server-object.js";

/** One peer's frame of one send, on its way through the phases. Features add to it through the hooks of `Send`. */
export class Frame {
  /** Set while selecting: it cannot share its common section with other peers, and its objects' distances are wanted. */
  ranked = false;
  /** Despawned objects that it carries whole, and for this frame alone. */
  passing: Set<ServerObject> | null = null;
  /** For objects that it has yet to be sent, and whose fields functions decide on: which it may see. */
  selectedFields: Map<ServerObject, boolean[]> | null = null;
  /** Set before writing: which objects have to wait, and how many of the first state are still to come. */
  holds: ((index: number) => boolean) | null = null;
  remaining = 0;
  /** After the state has been written: the objects whose private state was looked at, and those that it has no more of. */
  reviewed: ServerObject[] | null = null;
  gone: ServerObject[] | null = null;

  constructor(
    readonly recipient: Recipient,
    readonly baseline: Baseline,
  ) {}
}
