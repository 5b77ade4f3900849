import type { Snapshot } from "../../codec/snapshot.js";
import { ABSENT, type SlotValue } from "../../protocol/state-table.js";
import { Loss } from "../../protocol/write.js";

/** A write may have waited in its client while later frames were acknowledged, so this many more values are kept. */
const SPARE_VALUES = 32;

/** One peer's right to write one field, and the values that its edits may start from. */
export class Grant {
  /** Its last write as it made it, whatever became of that. */
  written: SlotValue = ABSENT;
  /** The `Loss` that it has yet to be told of. */
  loss: number = Loss.none;
  /** The stamp of the moment when an edit's start was no longer known. It has to begin again from the server's value. */
  brokenAt = 0;
  /** The values that it has been sent, oldest first. */
  private sent: { tick: number; value: Snapshot }[] = [];

  /** `tick` is that of the frame which gave it. */
  constructor(readonly tick: number) {}

  get lastSent(): { tick: number; value: Snapshot } | undefined {
    return this.sent.at(-1);
  }

  /** With `afresh`, its writes in flight are dropped, and so need nothing to start from. */
  noteSent(tick: number, value: Snapshot, afresh: boolean, framesInFlight: number): void {
    if (afresh) this.sent = [];
    if (afresh) this.written = ABSENT;
    if (this.sent.push({ tick, value }) > framesInFlight + SPARE_VALUES) this.sent.shift();
  }

  /** The last value that it had been sent by `seenTick`. Its later writes cannot start from any before that. */
  sentBy(seenTick: number): SlotValue {
    const { sent } = this;
    while (sent.length > 1 && sent[1].tick <= seenTick) sent.shift();
    return sent[0].tick <= seenTick ? sent[0].value : ABSENT;
  }
}
