import { SyncError } from "../../errors.js";
import type { Limits } from "../../transport/limits.js";
import { asProtocolError } from "../../transport/packet.js";
import type { Clock } from "../../util/clock.js";
import { StateMap } from "../../util/state-map.js";
import type { Settings } from "../options.js";
import type { Problems } from "../problems.js";
import type { Action, FrameReader } from "./frame-reader.js";
import type { Session } from "./session.js";
import { Share, type Shares } from "./share.js";

/** What a queued frame costs in memory beyond its bytes, roughly. */
const FRAME_OVERHEAD = 256;
/** More joins and resumes than this wait for the next tick, unless that would take them half of `limits.loginMs`. */
const ENTRIES_PER_TICK = 16;

/** A frame up to this size holds too few items to make others of its kind wait. */
const SMALL_FRAME_BYTES = 256;

/** What one session has in the queue. */
class Backlog {
  frames = 0;
  bytes = 0;
  /** The round in which something of its own had to wait, which nothing later may overtake. */
  blockedIn = -1;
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
  readonly shares: Shares;
  private readonly backlogs = new StateMap<Session, Backlog>(() => new Backlog());
  /** What has arrived, and what has had to wait for the next tick. */
  private arrived: Item[] = [];
  private waiting: Item[] = [];
  private round = 0;
  /** The items that larger frames have brought in this round, from all peers. */
  private items = 0;
  /** Joins and resumes: in this round, still to be dealt with, and the most of those since there were none. */
  private readonly entries = { now: 0, waiting: 0, most: 0 };
  private readonly entryTicks: number;
  private readonly clock: Clock;
  private readonly limits: Limits;
  private readonly messagesPerTick: number;
  private draining = false;
  private hasItems = false;

  constructor(
    private readonly reader: FrameReader,
    { clock, limits, tickRate }: Settings,
    private readonly problems: Problems,
    /** Whether to apply everything as it arrives, as a world without classes has no state to keep still. */
    private readonly immediate: boolean,
  ) {
    this.clock = clock;
    this.limits = limits;
    this.entryTicks = (Math.min(limits.loginMs, 10_000) * tickRate) / 2000;
    this.shares = new StateMap(() => new Share(limits, clock));
    this.messagesPerTick = immediate ? Infinity : Math.ceil((4 * limits.perSecond) / tickRate) + 1;
  }

  /** Whether anything has been made to wait. */
  get isBehind(): boolean {
    return this.waiting.length > 0;
  }

  add(run: () => void): void {
    const { entries } = this;
    entries.most = entries.waiting++ === 0 ? 1 : Math.max(entries.most, entries.waiting);
    this.push({ session: null, frame: null, run, actions: null, done: 0 });
  }

  addFrame(session: Session, bytes: Uint8Array): void {
    const backlog = this.backlogs.of(session);
    const { unackedBytes, messageBytes, perSecond } = this.limits;
    backlog.bytes += bytes.length;
    const cost = backlog.bytes + ++backlog.frames * FRAME_OVERHEAD;
    if (cost > unackedBytes + messageBytes + 10 * perSecond * FRAME_OVERHEAD) {
      throw new SyncError("rate-exceeded", "Frames kept coming with limits.unackedBytes still unacknowledged");
    }
    const item = { session, frame: bytes, run: null, actions: null, done: 0 };
    if (this.immediate && !this.draining) this.push(item);
    else this.arrived.push(item);
    this.hasItems ||= !item.actions;
    // The link may reuse the bytes.
    if (!item.actions) item.frame = new Uint8Array(bytes);
  }

  afterFrames(session: Session, run: () => void): void {
    if (this.backlogs.of(session).frames > 0) this.push({ session, frame: null, run, actions: null, done: 0 });
    else run();
  }

  /** Call it at the start of a tick. Returns whether there was anything. */
  drain(): boolean {
    if (this.draining || !this.hasItems) return false;
    this.round++;
    this.entries.now = this.items = 0;
    if (this.waiting.length > 0) this.arrived = this.waiting.splice(0).concat(this.arrived);
    this.applyArrived();
    return true;
  }

  private push(item: Item): void {
    this.arrived.push(item);
    this.hasItems = true;
    if (this.immediate && !this.draining) this.applyArrived();
  }

  private applyArrived(): void {
    this.draining = true;
    // What a handler sets off through a link that delivers at once is taken in the same round.
    for (const item of this.arrived) if (!this.apply(item)) this.waiting.push(item);
    this.arrived = [];
    this.hasItems = this.waiting.length > 0;
    this.draining = false;
  }

  /** Returns false if the item has to wait. */
  private apply(item: Item): boolean {
    const { session } = item;
    if (session) {
      const backlog = this.backlogs.of(session);
      if (!session.open) return true;
      if (backlog.blockedIn === this.round) return false;
      try {
        if (item.frame && !this.applyFrame(session, backlog, item, item.frame)) backlog.blockedIn = this.round;
      } catch (problem) {
        session.end(asProtocolError(problem));
      }
      if (backlog.blockedIn === this.round) return false;
    } else {
      const { entries } = this;
      if (!this.immediate && ++entries.now > Math.max(ENTRIES_PER_TICK, entries.most / this.entryTicks)) return false;
      entries.waiting--;
    }
    item.run?.();
    return true;
  }

  /** Applies as much of a frame as the peer's share allows. Returns whether that was all of it. */
  private applyFrame(session: Session, backlog: Backlog, item: Item, frame: Uint8Array): boolean {
    const share = this.shares.of(session.peer);
    share.enter(this.round);
    const isLarge = frame.length > SMALL_FRAME_BYTES && !this.immediate;
    const tickIsFull = (): boolean => isLarge && this.items > this.limits.items / 2;
    if (!item.actions) {
      share.bytes += frame.length;
      if (tickIsFull() || this.isHeldBack(session, share)) return false;
      if (!this.immediate && (share.bytes > this.limits.messageBytes || share.count() > this.messagesPerTick))
        return false;
      item.actions = this.read(session, frame, share, isLarge);
    }
    for (; item.done < item.actions.length && session.open; item.done++) {
      const { run, isMessage } = item.actions[item.done];
      if (share.hasEditedEnough || tickIsFull() || this.isHeldBack(session, share)) return false;
      if ((isMessage ? share.count() : share.messages) > this.messagesPerTick) return false;
      const { itemsInAll } = share;
      run();
      if (isLarge) this.items += share.itemsInAll - itemsInAll;
    }
    backlog.frames--;
    backlog.bytes -= frame.length;
    session.channel.consume(this.clock.now());
    return true;
  }

  private read(session: Session, frame: Uint8Array, share: Share, isLarge: boolean): Action[] {
    try {
      return this.reader.read(session, frame, share);
    } finally {
      // Decoding is about a quarter of the work, and is done even for what is then refused.
      if (isLarge) this.items += Math.min(this.reader.items, this.limits.items) / 4;
    }
  }

  private isHeldBack({ peer }: Session, { overdrawn }: Share): boolean {
    if (!overdrawn) return false;
    this.problems.once(this, overdrawn, () => {
      const limit = `limits.${overdrawn} of ${this.limits[overdrawn]}`;
      return new SyncError("held-back", `Peer ${peer.id} is over ${limit}, so what it sends is being made to wait`);
    });
    return true;
  }
}
