import type { Unfit } from "../../codec/codec.js";
import { malformed, type SyncError } from "../../errors.js";
import type { Welcome } from "../../protocol/handshake.js";
import type { WireMessage } from "../../protocol/message.js";
import type { Encoded } from "../../protocol/sections.js";
import { Channel, type ChannelHandlers } from "../../transport/channel.js";
import { DEFAULT_LIMITS, type Limits } from "../../transport/limits.js";
import { RemoteTime } from "../../transport/remote-time.js";
import type { Meter } from "../../transport/traffic.js";
import { type Clock, soon, Timer } from "../../util/clock.js";
import { Hook } from "../../util/hook.js";
import type { Lifecycle } from "../callbacks/lifecycle.js";
import type { Families } from "../containment/families.js";
import { FrameApplier } from "../state/apply.js";
import type { ClientObject } from "../state/client-object.js";
import { FrameReader } from "../state/frame-reader.js";
import { IllegalWrites } from "../state/illegal-writes.js";
import type { Replica } from "../state/replica.js";
import { TranslatingReader } from "../versions/translating-reader.js";
import type { Translation } from "../versions/translation.js";
import { Outbox } from "./outbox.js";

export interface SessionHost {
  readonly clock: Clock;
  readonly replica: Replica;
  readonly families: Families;
  readonly lifecycle: Lifecycle;
  readonly meter: Meter;
  /** A frame has been applied. `first` is set for the one that completes the first state. */
  updated(first: boolean): void;
  /** Runs `run` with nothing else let in until it is done. */
  inTurn(run: () => void): void;
}

/** One login's worth of a client: its channel, and the order in which a frame is applied. Features plug into it. */
export class Session {
  readonly channel: Channel;
  readonly limits: Limits;
  readonly tickRate: number;
  readonly ticksPerSend: number;
  readonly rewinds: boolean;
  /** The ClassIDs, as the server has them, of the members of its predicted set. */
  readonly members: readonly number[];
  resumes: number;
  readonly time: RemoteTime;
  readonly outbox: Outbox;
  readonly frames: FrameReader;
  readonly applier: FrameApplier;
  /** The life of a frame, in order. Before it is decoded; once its values are in, and no callback has run. */
  readonly receiving = new Hook();
  readonly applied = new Hook<[tick: number]>();
  /** Optimistic calls have changed what some objects should hold. */
  readonly expectationChanged = new Hook();
  /** Its arrivals and changes have been announced, and what leaves is still here. `first` completes the first state. */
  readonly delivering = new Hook<[first: boolean]>();
  /** A message or an answer of it has reached the game, which may go on after an `await`. */
  readonly delivered = new Hook();
  /** An object has been destroyed; all of the frame's callbacks have run. */
  readonly removed = new Hook<[ClientObject]>();
  readonly finished = new Hook();
  /** Sending: look for the game's writes, and queue them if there is room. */
  readonly collecting = new Hook<[exact: boolean]>();
  readonly flushing = new Hook<[last: boolean]>();
  /** Something that the server may judge by the screen is about to be queued; and then, whatever must go ahead of it. */
  readonly sending = new Hook();
  readonly enqueuing = new Hook();
  /** The link is gone; the login is over, and its objects are about to be destroyed; they have been. */
  readonly interrupted = new Hook();
  readonly ending = new Hook<[reason: SyncError]>();
  readonly ended = new Hook();
  /** Sends writes and audits the replica. */
  readonly ticker: Timer;
  /** Set while an inspector is open: told of each message, call and answer that is sent or has come. */
  messageTap: ((way: "sent" | "received", label: string, content: Uint8Array | WireMessage) => void) | null = null;
  /** Whether the first state is in. */
  hasState = false;
  /** Until then, under a budget: how many of its objects are still to come. */
  private remaining = 0;
  private flushQueued = false;
  /** While a frame's values are going in, or writes are being collected, the instances are not fit to be read for writes. */
  applying = false;

  constructor(
    welcome: Welcome,
    readonly host: SessionHost,
    silent: ChannelHandlers["silent"],
    /** For a server whose description differs. */
    readonly translation: Translation | undefined,
  ) {
    const { clock, replica } = host;
    this.limits = { ...DEFAULT_LIMITS };
    for (const name of Object.keys(this.limits) as (keyof Limits)[])
      this.limits[name] = welcome.limits[name] ?? Infinity;
    this.tickRate = welcome.tickRate;
    if (!(this.tickRate > 0 && Object.values(this.limits).every((limit) => limit >= 0)))
      malformed("a welcome makes no sense");
    replica.peerID = welcome.peerID;
    this.ticksPerSend = welcome.ticksPerSend;
    this.rewinds = welcome.rewinds;
    this.members = welcome.members ?? [];
    this.resumes = welcome.resumes;
    this.time = new RemoteTime(welcome.time, clock.now());
    this.channel = new Channel("client", clock, this.limits, host.meter, {
      frame: (bytes) => this.applyFrame(bytes),
      silent,
      timed: (sentAt, time, now) => this.time.add(sentAt, time, now),
    });
    this.outbox = new Outbox(this.channel, clock, this.limits);
    this.frames = translation ? new TranslatingReader(replica, translation) : new FrameReader(replica);
    for (const table of replica.tables) table.unpaired = translation?.unpairedFields(table.schema) ?? null;
    this.applier = new FrameApplier(replica);
    const audit = new IllegalWrites(replica);
    this.ticker = new Timer(clock, () => {
      this.ticker.start(1000 / this.tickRate);
      host.inTurn(() => {
        this.flush();
        audit.step(1 / this.tickRate);
      });
    });
    this.ticker.start(1000 / this.tickRate);
  }

  get progress(): number {
    if (this.hasState) return 1;
    const { size } = this.host.replica.objects;
    return this.remaining > 0 ? size / (size + this.remaining) : this.channel.partial.progress;
  }

  /** With `exact`, fields with a tolerance are sent as they are. With `last`, there will be no other chance. */
  flush(exact = false, last = false): void {
    if (!this.collect(exact)) return;
    this.flushing.emit(last);
    this.outbox.flush(last);
  }

  /** Queues a message, call or answer behind the writes made before it. Those of one turn of the game share a frame. */
  message(section: Encoded, label: string): void {
    try {
      this.outbox.checkRoom(section);
    } catch (problem) {
      throw (problem as Unfit).toError(label);
    }
    this.enqueue(section, 1);
    this.host.meter.traffic.messagesSent++;
    this.messageTap?.("sent", label, section.bytes);
    if (this.flushQueued) return;
    this.flushQueued = true;
    soon(() => {
      this.flushQueued = false;
      this.outbox.flush();
    });
  }

  /** Queues a section behind the writes made before it. `cost` is what it counts against the rate. */
  enqueue(section: Encoded, cost: number): void {
    this.collect(cost > 0);
    this.sending.emit();
    this.enqueuing.emit();
    this.outbox.add(section, cost);
  }

  /** The link is gone. */
  interrupt(): void {
    this.channel.detach();
    this.interrupted.emit();
  }

  /** Stops everything, and destroys every object, unless it `keeps` them for the next login. */
  end(reason: SyncError, keeps = false): void {
    const { replica } = this.host;
    this.ending.emit(reason);
    this.ticker.stop();
    this.channel.detach();
    const objects = keeps ? [] : [...replica.objects.values()];
    for (const object of objects.filter(({ alive }) => alive)) {
      replica.withdraw(object);
      replica.references.noteFlip(object);
    }
    this.remove(objects);
    this.ended.emit();
  }

  private collect(exact: boolean): boolean {
    if (this.applying) return false;
    this.applying = true;
    this.collecting.emit(exact);
    this.applying = false;
    return true;
  }

  private applyFrame(bytes: Uint8Array): void {
    const { host } = this;
    const { lifecycle } = host;
    this.receiving.emit();
    this.flush();
    this.applying = true;
    const frame = this.frames.read(bytes);
    const { tick, first } = frame;
    this.outbox.seenTick = tick;
    this.remaining = frame.remaining;
    this.applier.apply(frame);
    host.families.update(frame);
    this.applied.emit(tick);
    this.applying = false;
    const { arrivals, departures } = frame;
    this.channel.consume(host.clock.now());

    lifecycle.create(arrivals);
    lifecycle.notify(arrivals);
    this.delivering.emit(first);
    this.remove(departures);
    this.hasState ||= first;
    this.finished.emit();
    host.updated(first);
    // What the callbacks wrote must not wait for a timer, which a hidden tab holds back for up to a minute.
    this.flush();
    if (first) this.delivered.emit();
  }

  /** Destroys objects that have been withdrawn. */
  remove(objects: ClientObject[]): void {
    const { lifecycle, replica, families } = this.host;
    lifecycle.destroy(objects);
    replica.references.forgetFlips();
    for (const object of objects) {
      this.removed.emit(object);
      families.remove(object);
      replica.discard(object);
    }
  }
}
