import type { BitWriter } from "../../codec/bit-writer.js";
import { SyncError } from "../../errors.js";
import type { Limits } from "../../protocol/limits.js";
import type { Traffic } from "../../transport/traffic.js";
import type { ChangeLog } from "../state/change-log.js";
import type { ServerObject } from "../state/server-object.js";

/** How long a peer may go on asking at its full rate without taking the answers. */
const UNREAD_SECONDS = 30;

/** An encoded post. One letter may be in many bags. */
export interface QueuedMessage {
  readonly bytes: Uint8Array;
  /** Its place among all that the world has sent. */
  readonly serial: number;
  /** The object of a call, which the client must have for the letter to be delivered. */
  readonly target: ServerObject | null;
  /** Whether it means anything to a client that logs in afresh. A request or an answer does not. */
  readonly plain: boolean;
  /** The IDs of the objects that it refers to. */
  readonly refs: readonly number[];
  /** Tells the caller that a call could not be delivered. */
  readonly undelivered?: () => void;
}

/** The posts that wait for one peer's next frame. They cannot be skipped as state can, so their size is capped. */
export class MessageQueue {
  letters: QueuedMessage[] = [];
  /** Whether any letter has a target. */
  hasCalls = false;
  /** The IDs of the objects that the next frame's posts are about, which therefore do not wait for a budget. */
  readonly urgent = new Set<number>();
  private bytes = 0;
  /** Requests and answers. Unlike broadcasts and calls, each takes far more memory for this peer than its bytes. */
  private personal = 0;

  constructor(
    private readonly limits: Limits,
    private readonly log: ChangeLog,
  ) {}

  /** Returns the reason to close the connection, if the bag is full. */
  add(letter: QueuedMessage): SyncError | undefined {
    const { queuedBytes, pendingCalls, perSecond } = this.limits;
    this.bytes += letter.bytes.length;
    if (this.bytes > queuedBytes) {
      return new SyncError("queue-full", `Over ${queuedBytes} bytes of messages were waiting (limits.queuedBytes)`);
    }
    if (!letter.plain && !letter.target && ++this.personal > 2 * pendingCalls + UNREAD_SECONDS * perSecond) {
      return new SyncError("queue-full", "Requests kept coming while their answers went unread");
    }
    this.letters.push(letter);
    for (const id of letter.refs) this.urgent.add(id);
    if (!letter.target) return undefined;
    this.urgent.add(letter.target.id);
    this.log.hold(letter.target.index);
    this.hasCalls = true;
    return undefined;
  }

  /** Writes the letters in order, leaving out calls on objects that the client will not have. */
  write(writer: BitWriter, traffic: Traffic, has: (target: ServerObject) => boolean): void {
    for (const { bytes, target, undelivered } of this.take()) {
      if (target && !has(target)) {
        undelivered?.();
        continue;
      }
      writer.bytes(bytes);
      if (bytes.length > 0) traffic.messagesSent++;
    }
  }

  take(): QueuedMessage[] {
    const { letters } = this;
    if (this.hasCalls) {
      // Calls find their recipients at the send, after the messages of the same tick.
      letters.sort((a, b) => a.serial - b.serial);
      for (const { target } of letters) if (target) this.log.release(target.index);
    }
    if (this.urgent.size > 0) this.urgent.clear();
    this.letters = [];
    this.hasCalls = false;
    this.bytes = this.personal = 0;
    return letters;
  }
}
