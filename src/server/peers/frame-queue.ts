import { BitReader } from "../../codec/bit-reader.js";
import { malformed, SyncError } from "../../errors.js";
import { asProtocolError, Section } from "../../protocol/handshake.js";
import type { Limits } from "../../protocol/limits.js";
import { valueLimitsOf } from "../../protocol/write.js";
import { openFrame } from "../../transport/channel.js";
import type { Clock } from "../../util/clock.js";
import type { Connection } from "./session.js";

/** Reads one section of a client's frame, and returns what to do about it once the whole frame has proved sound. */
export type SectionReader = (reader: BitReader, connection: Connection, seenTick: number) => () => void;

/** What a queued frame costs in memory beyond its bytes, roughly. */
const FRAME_OVERHEAD = 256;

/** Edits may be to values of this many times the bytes that a peer may send in a tick. */
const WORK_PER_BYTE = 2;

let lastTurn = 0;

/** How much of the present tick one peer has used. */
export class Share {
  round = 0;
  bytes = 0;
  /** The whole size of the values that its writes have edited. */
  work = 0;
  /** Frames, messages and calls. */
  posts = 0;
  /** Whether something of its own is waiting, which nothing later may overtake. */
  blocked = false;
  /** Its frames in the inbox, and their size. */
  queuedFrames = 0;
  queuedBytes = 0;
  /** Names its present run of writes, in which each field comes once. No two peers have the same. */
  turn = 0;

  /** Counts a frame, a message, a call or a further run of writes, and returns how many it has had. */
  count(): number {
    this.turn = ++lastTurn;
    return ++this.posts;
  }
}

interface Action {
  run(): void;
  isPost: boolean;
}

interface Item {
  connection: Connection | null;
  frame: Uint8Array | null;
  run: (() => void) | null;
  /** What the frame asks for, once it has been read, and how much of that is done. */
  actions: Action[] | null;
  done: number;
}

/**
 * Holds writes, calls and joins until the start of a tick, and applies them in arrival order. A peer that sends more than
 * its share waits for later ticks, and as frames are acknowledged only once applied, an honest one slows down.
 */
export class Inbox {
  readonly sections = new Map<number, SectionReader>();
  /** Told of each frame before its sections. */
  opened: ((connection: Connection, seenTick: number) => void) | undefined;
  private queue: Item[] = [];
  private round = 0;
  private readonly reader: BitReader;
  private readonly postsPerTick: number;
  private draining = false;

  constructor(
    private readonly clock: Clock,
    private readonly limits: Limits,
    tickRate: number,
    /** Whether to apply everything as it arrives, as a world without classes has no state to keep still. */
    private readonly immediate: boolean,
  ) {
    this.reader = new BitReader(valueLimitsOf(limits));
    this.postsPerTick = immediate ? Infinity : Math.ceil((4 * limits.perSecond) / tickRate) + 1;
  }

  add(run: () => void): void {
    this.push({ connection: null, frame: null, run, actions: null, done: 0 });
  }

  addFrame(connection: Connection, bytes: Uint8Array): void {
    const { share } = connection;
    const { unackedBytes, messageBytes, perSecond } = this.limits;
    share.queuedBytes += bytes.length;
    const cost = share.queuedBytes + ++share.queuedFrames * FRAME_OVERHEAD;
    if (cost > unackedBytes + messageBytes + 10 * perSecond * FRAME_OVERHEAD) {
      throw new SyncError("rate-exceeded", "Frames kept coming with limits.unackedBytes still unacknowledged");
    }
    const frame = this.immediate && !this.draining ? bytes : new Uint8Array(bytes);
    this.push({ connection, frame, run: null, actions: null, done: 0 });
  }

  afterFrames(connection: Connection, run: () => void): void {
    if (connection.share.queuedFrames > 0) this.push({ connection, frame: null, run, actions: null, done: 0 });
    else run();
  }

  drain(): void {
    if (this.draining) return;
    this.draining = true;
    this.round++;
    const waiting: Item[] = [];
    // What a handler sets off through a link that delivers at once is taken in the same round.
    for (const item of this.queue) if (!this.apply(item)) waiting.push(item);
    this.queue = waiting;
    this.draining = false;
  }

  private push(item: Item): void {
    this.queue.push(item);
    if (this.immediate) this.drain();
  }

  /** Returns false if the item has to wait. */
  private apply(item: Item): boolean {
    const { connection } = item;
    if (connection) {
      const { share } = connection;
      if (!connection.open) return true;
      if (share.round !== this.round) {
        share.round = this.round;
        share.bytes = share.work = share.posts = 0;
        share.blocked = false;
      }
      try {
        share.blocked ||= !!item.frame && !this.applyFrame(connection, item, item.frame);
      } catch (problem) {
        connection.end(asProtocolError(problem));
      }
      if (share.blocked) return false;
    }
    item.run?.();
    return true;
  }

  /** Applies as much of a frame as the peer's share allows. Returns whether that was all of it. */
  private applyFrame(connection: Connection, item: Item, frame: Uint8Array): boolean {
    const { share } = connection;
    if (!item.actions) {
      share.bytes += frame.length;
      if (!this.immediate && (share.bytes > this.limits.messageBytes || share.count() > this.postsPerTick))
        return false;
      item.actions = this.read(connection, frame);
    }
    for (; item.done < item.actions.length && connection.open; item.done++) {
      const { run, isPost } = item.actions[item.done];
      if (share.work > WORK_PER_BYTE * this.limits.messageBytes) return false;
      if ((isPost ? share.count() : share.posts) > this.postsPerTick) return false;
      run();
    }
    share.queuedFrames--;
    share.queuedBytes -= frame.length;
    connection.channel.consume(this.clock.now());
    return true;
  }

  private read(connection: Connection, frame: Uint8Array): Action[] {
    const { reader } = this;
    const seenTick = openFrame(reader, frame);
    if (seenTick > connection.knowledge.sentTick) malformed("a frame names a tick that was never sent");
    const actions: Action[] = [{ run: () => this.opened?.(connection, seenTick), isPost: false }];
    while (reader.remaining > 0) {
      const tag = reader.bits(8);
      const read = this.sections.get(tag) ?? malformed("an unknown section");
      const isPost = tag === Section.post;
      if (isPost) connection.charge();
      actions.push({ run: read(reader, connection, seenTick), isPost });
      reader.align();
    }
    return actions;
  }
}
