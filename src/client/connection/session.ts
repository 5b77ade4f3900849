import { BitReader } from "../../codec/bit-reader.js";
import type { Unfit } from "../../codec/codec.js";
import { malformed, type SyncError } from "../../errors.js";
import type { Handlers } from "../../protocol/handlers.js";
import { Section, type Welcome } from "../../protocol/handshake.js";
import { DEFAULT_LIMITS, type Limits } from "../../protocol/limits.js";
import { readMessage, type WireMessage } from "../../protocol/message.js";
import { Channel, type ChannelHandlers, openFrame } from "../../transport/channel.js";
import { RemoteTime } from "../../transport/remote-time.js";
import type { Meter } from "../../transport/traffic.js";
import { type Clock, soon, Timer } from "../../util/clock.js";
import type { Lifecycle } from "../callbacks/lifecycle.js";
import { ClientMessages } from "../messages/messages.js";
import { OwnerWrites } from "../ownership/owner-writes.js";
import type { ClientObject } from "../state/client-object.js";
import { FrameReader } from "../state/frame-reader.js";
import { IllegalWrites } from "../state/illegal-writes.js";
import type { Replica } from "../state/replica.js";
import { Outbox } from "./outbox.js";

/** How many promises may lie between an answer and the code that awaits it, for its writes to leave at once. */
const AWAIT_TURNS = 8;

export interface SessionHost {
  readonly clock: Clock;
  readonly replica: Replica;
  readonly lifecycle: Lifecycle;
  readonly handlers: Handlers;
  readonly meter: Meter;
  /** A frame has been applied. `first` is set for the one that completes the first state. */
  updated(first: boolean): void;
  /** Runs `run` with nothing else let in until it is done. */
  inTurn(run: () => void): void;
}

/** Where `Motion` plugs in, so that a game without it carries none of it. */
export interface SessionExtension {
  /** A frame's values are in, and none of its callbacks has run. */
  applied(tick: number): void;
  /** They all have. */
  finished(): void;
  /** Writes, inputs or calls are about to be queued. */
  sending(): void;
  interrupted(): void;
  end(): void;
}

/** One login's worth of a client: its channel, and the order in which a frame is applied. */
export class Session {
  readonly channel: Channel;
  readonly limits: Limits;
  readonly tickRate: number;
  readonly ticksPerSend: number;
  readonly rewinds: boolean;
  resumes: number;
  readonly time: RemoteTime;
  extension: SessionExtension | undefined;
  /** By ObjectID: the last input that the frame being applied includes. */
  readonly stepped = new Map<number, number>();
  readonly outbox: Outbox;
  readonly mail: ClientMessages;
  /** Sends writes and audits the replica. */
  readonly ticker: Timer;
  /** Whether the first state is in. */
  hasState = false;
  private messages: WireMessage[] = [];
  private flushQueued = false;
  readonly ownerWrites: OwnerWrites;
  private readonly frames: FrameReader;
  private readonly reader = new BitReader();
  private readonly common: ClientObject[] = [];
  private readonly personal: ClientObject[] = [];
  /** While a frame's values are going in, the instances are not fit to be read for writes. */
  private applying = false;

  constructor(
    welcome: Welcome,
    private readonly host: SessionHost,
    silent: ChannelHandlers["silent"],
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
    this.resumes = welcome.resumes;
    this.time = new RemoteTime(welcome.time, clock.now());
    this.channel = new Channel("client", clock, this.limits, host.meter, {
      frame: (bytes) => this.applyFrame(bytes),
      silent,
      timed: (sentAt, time, now) => this.time.add(sentAt, time, now),
    });
    this.outbox = new Outbox(this.channel, clock, this.limits);
    this.ownerWrites = new OwnerWrites(replica, this.outbox, this.limits, clock);
    this.frames = new FrameReader(replica, this.ownerWrites);
    this.mail = new ClientMessages(this, host);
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

  /** With `exact`, fields with a tolerance are sent as they are. With `last`, there will be no other chance. */
  flush(exact = false, last = false): void {
    const { outbox, ownerWrites } = this;
    if (!this.collect(exact)) return;
    if (!outbox.clear) outbox.flush();
    if (ownerWrites.hasUnsent && (last || outbox.clear)) {
      this.extension?.sending();
      ownerWrites.queue();
    }
    outbox.flush(last);
  }

  /** Queues a message, call or answer behind the writes made before it. Those of one turn of the game share a frame. */
  message(bytes: Uint8Array, label: string): void {
    try {
      this.outbox.checkRoom(bytes);
    } catch (problem) {
      throw (problem as Unfit).toError(label);
    }
    this.enqueue(bytes, 1);
    this.host.meter.traffic.messagesSent++;
    if (this.flushQueued) return;
    this.flushQueued = true;
    soon(() => {
      this.flushQueued = false;
      this.outbox.flush();
    });
  }

  /** Queues a section behind the writes made before it. `cost` is what it counts against the rate. */
  enqueue(bytes: Uint8Array, cost: number): void {
    this.collect(cost > 0);
    this.extension?.sending();
    this.ownerWrites.queue();
    this.outbox.add(bytes, cost);
  }

  /** Stops everything, and destroys every object. */
  end(reason: SyncError): void {
    const { replica } = this.host;
    this.mail.end(reason);
    this.ticker.stop();
    this.channel.detach();
    const copies = [...replica.copies.values()];
    for (const object of copies.filter(({ alive }) => alive)) {
      replica.withdraw(object);
      replica.references.noteFlip(object);
    }
    this.remove(copies);
    this.extension?.end();
  }

  private collect(exact: boolean): boolean {
    if (this.applying) return false;
    this.applying = true;
    this.ownerWrites.collect(exact);
    this.applying = false;
    return true;
  }

  private applyFrame(bytes: Uint8Array): void {
    const { frames, host } = this;
    const { lifecycle } = host;
    if (this.hasState) this.mail.held.release();
    this.flush();
    this.applying = true;
    const first = this.readSections(bytes);
    frames.apply();
    this.mail.spawns.restoreInterimWrites();
    this.extension?.applied(this.outbox.seenTick);
    if (this.stepped.size > 0) this.stepped.clear();
    this.applying = false;
    const { arrivals, departures } = frames;
    frames.arrivals = [];
    frames.departures = [];
    this.channel.consume(host.clock.now());

    this.ownerWrites.reportLosses();
    lifecycle.create(arrivals);
    lifecycle.notify(arrivals);
    const hasPosts = this.messages.length > 0 || first;
    if (hasPosts) this.mail.deliver(this.messages.splice(0), first);
    this.remove(departures);
    this.hasState ||= first;
    this.extension?.finished();
    host.updated(first);
    // What the callbacks wrote must not wait for a timer, which a hidden tab holds back for up to a minute.
    this.flush();
    if (hasPosts && this.ownerWrites.grants.size > 0) this.flushSoon(AWAIT_TURNS);
  }

  private flushSoon(turns: number): void {
    soon(() => (turns > 0 ? this.flushSoon(turns - 1) : this.host.inTurn(() => this.flush())));
  }

  private readSections(bytes: Uint8Array): boolean {
    const { reader, frames } = this;
    let first = false;
    const tick = openFrame(reader, bytes);
    this.outbox.seenTick = tick;
    while (reader.remaining > 0) {
      const tag = reader.bits(8);
      if (tag === Section.common) frames.readRoster(reader, this.common, tick);
      else if (tag === Section.personal) frames.readRoster(reader, this.personal, tick);
      else if (tag === Section.processed) this.ownerWrites.processed += reader.uint();
      else if (tag === Section.details) frames.readDetails(reader, tick);
      else if (tag === Section.message) this.messages.push(readMessage(reader, this.host.replica.registry.procedures));
      else if (tag === Section.visitors) frames.readVisitors(reader);
      else if (tag === Section.adoption) this.readAdoption();
      else if (tag === Section.stepped) this.stepped.set(reader.uint(), reader.uint());
      else if (tag === Section.ready) first = true;
      else malformed("an unknown section");
      reader.align();
    }
    return first;
  }

  private readAdoption(): void {
    const instance = this.mail.spawns.adopt(this.reader.uint());
    this.frames.adopted.set(this.reader.uint(), instance);
  }

  private remove(copies: ClientObject[]): void {
    this.host.lifecycle.destroy(copies);
    this.host.replica.references.forgetFlips();
    for (const object of copies) {
      for (const grant of object.grants ?? []) this.ownerWrites.release(grant);
      this.host.replica.discard(object);
    }
  }
}
