import { SyncError } from "../../errors.js";
import type { Limits } from "../../transport/limits.js";
import { asProtocolError } from "../../transport/packet.js";
import type { Clock } from "../../util/clock.js";
import { StateMap } from "../../util/state-map.js";
import type { Action, FrameReader } from "./frame-reader.js";
import type { Session } from "./session.js";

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
  messages = 0;
  /** Whether something of its own is waiting, which nothing later may overtake. */
  blocked = false;
  /** Its frames in the queue, and their size. */
  queuedFrames = 0;
  queuedBytes = 0;
  /** Names its present run of writes, in which each field comes once. No two peers have the same. */
  turn = 0;

  /** Counts a frame, a message, a call or a further run of writes, and returns how many it has had. */
  count(): number {
    this.turn = ++lastTurn;
    return ++this.messages;
  }
}

interface Item {
  session: Session | null;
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
export class FrameQueue {
  readonly shares = new StateMap<Session, Share>(() => new Share());
  private queue: Item[] = [];
  private round = 0;
  private readonly messagesPerTick: number;
  private draining = false;

  constructor(
    private readonly reader: FrameReader,
    private readonly clock: Clock,
    private readonly limits: Limits,
    tickRate: number,
    /** Whether to apply everything as it arrives, as a world without classes has no state to keep still. */
    private readonly immediate: boolean,
  ) {
    this.messagesPerTick = immediate ? Infinity : Math.ceil((4 * limits.perSecond) / tickRate) + 1;
  }

  add(run: () => void): void {
    this.push({ session: null, frame: null, run, actions: null, done: 0 });
  }

  addFrame(session: Session, bytes: Uint8Array): void {
    const share = this.shares.of(session);
    const { unackedBytes, messageBytes, perSecond } = this.limits;
    share.queuedBytes += bytes.length;
    const cost = share.queuedBytes + ++share.queuedFrames * FRAME_OVERHEAD;
    if (cost > unackedBytes + messageBytes + 10 * perSecond * FRAME_OVERHEAD) {
      throw new SyncError("rate-exceeded", "Frames kept coming with limits.unackedBytes still unacknowledged");
    }
    const frame = this.immediate && !this.draining ? bytes : new Uint8Array(bytes);
    this.push({ session, frame, run: null, actions: null, done: 0 });
  }

  afterFrames(session: Session, run: () => void): void {
    if (this.shares.of(session).queuedFrames > 0) this.push({ session, frame: null, run, actions: null, done: 0 });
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
    const { session } = item;
    if (session) {
      const share = this.shares.of(session);
      if (!session.open) return true;
      if (share.round !== this.round) {
        share.round = this.round;
        share.bytes = share.work = share.messages = 0;
        share.blocked = false;
      }
      try {
        share.blocked ||= !!item.frame && !this.applyFrame(session, share, item, item.frame);
      } catch (problem) {
        session.end(asProtocolError(problem));
      }
      if (share.blocked) return false;
    }
    item.run?.();
    return true;
  }

  /** Applies as much of a frame as the peer's share allows. Returns whether that was all of it. */
  private applyFrame(session: Session, share: Share, item: Item, frame: Uint8Array): boolean {
    if (!item.actions) {
      share.bytes += frame.length;
      if (!this.immediate && (share.bytes > this.limits.messageBytes || share.count() > this.messagesPerTick))
        return false;
      item.actions = this.reader.read(session, frame);
    }
    for (; item.done < item.actions.length && session.open; item.done++) {
      const { run, isMessage } = item.actions[item.done];
      if (share.work > WORK_PER_BYTE * this.limits.messageBytes) return false;
      if ((isMessage ? share.count() : share.messages) > this.messagesPerTick) return false;
      run();
    }
    share.queuedFrames--;
    share.queuedBytes -= frame.length;
    session.channel.consume(this.clock.now());
    return true;
  }
}
