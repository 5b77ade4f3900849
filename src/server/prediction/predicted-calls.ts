import { writeDealtWith } from "../../protocol/prediction.js";
import type { Recipient } from "../state/baseline.js";
import type { Send } from "../state/send.js";

/**
 * Tells a caller which of its optimistic calls a frame includes. An answer would not do: it may wait for storage, and
 * the call would be applied twice meanwhile.
 */
export class PredictedCalls {
  private readonly untold = new WeakMap<Recipient, number>();

  constructor(private readonly send: Send) {
    send.writer.sections.add((writer, { recipient }) => {
      const requestID = this.untold.get(recipient);
      if (requestID !== undefined && this.untold.delete(recipient)) writeDealtWith(writer, requestID);
    });
  }

  add(recipient: Recipient, requestID: number): void {
    // A call that an error listener makes during another goes first, with the higher number.
    this.untold.set(recipient, Math.max(requestID, this.untold.get(recipient) ?? 0));
    this.send.wake();
  }
}
