import type { BitWriter } from "../../codec/bit-writer.js";
import { Section } from "../../protocol/sections.js";
import type { Limits } from "../../transport/limits.js";
import type { Traffic } from "../../transport/traffic.js";
import type { ServerObject } from "../state/server-object.js";
import type { Visibility } from "../visibility/visibility.js";

/** How long a peer may go on asking at its full rate without taking the answers. */
const UNREAD_SECONDS = 30;

/** What a message in a queue takes beyond its bytes, and one peer's part of the object that a call keeps alive. */
const MESSAGE_OVERHEAD = 32;
const TARGET_OVERHEAD = 256;

/** An encoded message, call or answer. One may be in many queues. */
export interface QueuedMessage {
  readonly bytes: Uint8Array;
  /** Its place among all that the world has sent. */
  readonly serial: number;
  /** The object of a call, which the client must have for it to be delivered. */
  readonly target: ServerObject | null;
  /** Whether it means anything to a client that logs in afresh. A request or an answer does not. */
  readonly plain: boolean;
  /** The IDs of the objects that it refers to. */
  readonly refs: readonly number[];
  /** Tells the caller that a call could not be delivered. */
  readonly undelivered?: () => void;
}

/** The messages that wait for one peer's next frame. They cannot be skipped as state can, so their size is capped. */
export class MessageQueue {
  messages: QueuedMessage[] = [];
  /** The objects of its calls, each with whether the peer had it before the frame at hand. */
  readonly targets = new Map<ServerObject, boolean>();
  /** The IDs of the objects that the next frame's messages are about, which therefore do not wait for a budget. */
  readonly urgent = new Set<number>();
  private bytes = 0;
  /** Requests and answers. Unlike broadcasts and calls, each takes far more memory for this peer than its bytes. */
  private personal = 0;

  constructor(
    private readonly limits: Limits,
    private readonly visibility: Visibility,
    /** Whether its client is of a version without messages. */
    private readonly deaf: boolean,
  ) {}

  get isFull(): boolean {
    return this.bytes > this.limits.queuedBytes;
  }

  /** For a queue that has missed a send, and so keeps things in memory that would have gone. */
  get holdsTooMuch(): boolean {
    const { bytes, messages, targets, limits } = this;
    return bytes + messages.length * MESSAGE_OVERHEAD + targets.size * TARGET_OVERHEAD > limits.queuedBytes;
  }

  /** Whether its peer goes on asking without taking the answers. */
  get isUnread(): boolean {
    return this.personal > 2 * this.limits.pendingCalls + UNREAD_SECONDS * this.limits.perSecond;
  }

  add(message: QueuedMessage): void {
    if (this.deaf && message.bytes[0] === Section.message) return;
    const { target } = message;
    this.bytes += message.bytes.length;
    if (!message.plain && !target) this.personal++;
    this.messages.push(message);
    for (const id of message.refs) this.urgent.add(id);
    if (!target || this.targets.has(target)) return;
    this.urgent.add(target.id);
    this.targets.set(target, false);
    this.visibility.retain(target);
  }

  /** Writes the messages in order, leaving out calls on objects that the client does not have during this frame. */
  write(writer: BitWriter, traffic: Traffic, has: (target: ServerObject) => boolean): void {
    const missing = this.targets.size > 0 ? new Set([...this.targets.keys()].filter((target) => !has(target))) : null;
    for (const { bytes, target, undelivered } of this.take()) {
      if (target && missing?.has(target)) {
        undelivered?.();
        continue;
      }
      writer.bytes(bytes);
      if (bytes.length > 0) traffic.messagesSent++;
    }
  }

  take(): QueuedMessage[] {
    const { messages, targets } = this;
    if (targets.size > 0) {
      // Calls find their recipients at the send, after the messages of the same tick.
      messages.sort((a, b) => a.serial - b.serial);
      for (const target of targets.keys()) this.visibility.release(target);
      targets.clear();
    }
    if (this.urgent.size > 0) this.urgent.clear();
    this.messages = [];
    this.bytes = this.personal = 0;
    return messages;
  }
}
