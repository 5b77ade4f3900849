import { BitReader } from "../codec/bit-reader.js";
import { malformed, SyncError } from "../errors.js";
import { openFrame } from "../protocol/channel.js";
import type { Clock } from "../protocol/clock.js";
import type { Limits } from "../protocol/limits.js";
import { asProtocolError } from "../protocol/packets.js";
import type { Connection } from "./connection.js";

/** Reads one section of a client's frame, and returns what to do about it once the whole frame has proved sound. */
export type SectionReader = (reader: BitReader, connection: Connection, seenTick: number) => () => void;

/** What a queued frame costs in memory beyond its bytes, roughly. */
const FRAME_OVERHEAD = 256;

/** How much of the present tick one peer has used. */
export class Share {
  round = 0;
  bytes = 0;
  frames = 0;
  /** Whether something of its own is waiting, which nothing later may overtake. */
  blocked = false;
  /** Its frames in the inbox, and their size. */
  queuedFrames = 0;
  queuedBytes = 0;
}

interface Item {
  connection: Connection | null;
  frame: Uint8Array | null;
  run: (() => void) | null;
}

/**
 * Holds writes, calls and joins until the start of a tick, and applies them in arrival order. A peer that sends more than
 * its share waits for later ticks, and as frames are acknowledged only once applied, an honest one slows down.
 */
export class Inbox {
  readonly sections = new Map<number, SectionReader>();
  private queue: Item[] = [];
  private round = 0;
  private readonly reader: BitReader;
  private readonly framesPerTick: number;

  constructor(
    private readonly clock: Clock,
    private readonly limits: Limits,
    tickRate: number,
  ) {
    this.reader = new BitReader({ length: limits.length, depth: limits.depth, finite: true });
    this.framesPerTick = Math.ceil((4 * limits.perSecond) / tickRate);
  }

  add(run: () => void): void {
    this.queue.push({ connection: null, frame: null, run });
  }

  addFrame(connection: Connection, bytes: Uint8Array): void {
    const { share } = connection;
    const { unackedBytes, messageBytes, perSecond } = this.limits;
    share.queuedBytes += bytes.length;
    const cost = share.queuedBytes + ++share.queuedFrames * FRAME_OVERHEAD;
    if (cost > unackedBytes + messageBytes + 10 * perSecond * FRAME_OVERHEAD) {
      throw new SyncError("rate-exceeded", "Frames kept coming with limits.unackedBytes still unacknowledged");
    }
    this.queue.push({ connection, frame: new Uint8Array(bytes), run: null });
  }

  afterFrames(connection: Connection, run: () => void): void {
    if (connection.share.queuedFrames > 0) this.queue.push({ connection, frame: null, run });
    else run();
  }

  drain(): void {
    if (this.queue.length === 0) return;
    const { queue } = this;
    this.queue = [];
    this.round++;
    const waiting = queue.filter((item) => !this.apply(item));
    if (waiting.length > 0) this.queue = waiting.concat(this.queue);
  }

  /** Returns false if the item has to wait. */
  private apply({ connection, frame, run }: Item): boolean {
    if (connection) {
      const { share } = connection;
      if (!connection.open) return true;
      if (share.round !== this.round) Object.assign(share, { round: this.round, bytes: 0, frames: 0, blocked: false });
      if (frame) {
        share.bytes += frame.length;
        share.blocked ||= share.bytes > this.limits.messageBytes || ++share.frames > this.framesPerTick;
      }
      if (share.blocked) return false;
      if (frame) this.applyFrame(connection, frame);
    }
    run?.();
    return true;
  }

  private applyFrame(connection: Connection, frame: Uint8Array): void {
    const { reader } = this;
    connection.share.queuedFrames--;
    connection.share.queuedBytes -= frame.length;
    try {
      const seenTick = openFrame(reader, frame);
      if (seenTick > connection.knowledge.sentTick) malformed("a frame names a tick that was never sent");
      const actions: (() => void)[] = [];
      while (reader.remaining > 0) {
        const read = this.sections.get(reader.bits(8)) ?? malformed("an unknown section");
        actions.push(read(reader, connection, seenTick));
        reader.align();
      }
      for (const action of actions) if (connection.open) action();
      connection.channel.consume(this.clock.now());
    } catch (problem) {
      connection.end(asProtocolError(problem));
    }
  }
}
