import { writeStepped } from "../../protocol/motion.js";
import { StateMap } from "../../util/state-map.js";
import type { Recipient } from "../state/baseline.js";
import type { Send } from "../state/send.js";

/** Tells each client the last of its inputs to each object that has been dealt with, whether it was run or not. */
export class Acknowledgements {
  /** By ObjectID: what the client has yet to hear of. */
  private readonly untold = new StateMap<Recipient, Map<number, number>>(() => new Map());

  constructor(private readonly send: Send) {
    send.writer.sections.add((writer, { recipient }) => {
      const untold = this.untold.get(recipient);
      if (!untold?.size) return;
      for (const [objectID, serial] of untold) writeStepped(writer, objectID, serial);
      untold.clear();
    });
  }

  add(recipient: Recipient, objectID: number, serial: number): void {
    const untold = this.untold.of(recipient);
    this.send.wake();
    untold.set(objectID, Math.max(serial, untold.get(objectID) ?? 0));
  }
}
