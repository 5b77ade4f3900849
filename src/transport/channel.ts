import { BitReader } from "../codec/bit-reader.js";
import { BitWriter } from "../codec/bit-writer.js";
import { malformed, SyncError } from "../errors.js";
import { type Clock, Timer } from "../util/clock.js";
import type { Limits } from "./limits.js";
import type { Line } from "./line.js";
import { tooLarge } from "./link.js";
import { Packet } from "./packet.js";
import { cutFrame, PART_BYTES, PartialFrame } from "./parts.js";
import { checkTime, TIME_SAMPLES } from "./remote-time.js";
import { SendWindow } from "./send-window.js";
import type { Meter } from "./traffic.js";

const ACK_MS = 100;
/** A client pings this often while frames flow, and otherwise a little more often than the server looks for a sign of life. */
const PING_MS = 1000;
const IDLE_PING_MS = 2400;
const SERVER_BEAT_MS = 2500;
/** While an idle client's pings come, the server need not ask as well. */
const SERVER_IDLE_PING_MS = 20_000;
/** After this long without a frame either way, a game is no longer active. */
const ACTIVE_MS = 3000;
const QUICK_PING_MS = 40;
/** For so many times `silenceMs`, a side that sends frames need not answer pings. */
const PATIENCE = 5;
/** No header is longer. */
export const HEADER_BYTES = 24;

const headerReader = new BitReader();
const controlWriter = new BitWriter();

export interface ChannelHandlers {
  /** A frame, from its first byte. Call `consume` when it has been dealt with. */
  frame(bytes: Uint8Array): void;
  silent(error: SyncError): void;
  /** A server's time in milliseconds, which goes in its pongs, and whether a client finds that it has jumped. */
  time?(): number;
  timed?(sentAt: number, time: number, now: number): boolean;
}

/** Starts reading a frame, and returns its tick. */
export function openFrame(reader: BitReader, bytes: Uint8Array): number {
  reader.reset(bytes).bits(8);
  reader.uint();
  const tick = reader.uint();
  reader.align();
  return tick;
}

/**
 * Numbers and acknowledges frames in both directions, and watches for silence. It outlives its line.
 *
 *   frame  kind, frames consumed, tick, then sections. Links are ordered, so a frame's own number is its place in line
 *   ack    kind, frames consumed
 *   ping   kind, 16 random bits, which the pong repeats: only a side that really reads can answer. A server adds its time
 */
export class Channel {
  line: Line | null = null;
  /** Frames that have arrived whole. */
  received = 0;
  /** The one after them. It is kept when the line is lost. */
  readonly partial = new PartialFrame();
  /** When the other side last showed a sign of life. */
  heardAt = 0;
  private consumed = 0;
  private consumedTold = 0;
  private ackedAt = -Infinity;
  /** Frames that the other side has acknowledged. `unacked` holds those after them. */
  private acked = 0;
  private readonly unacked: {
    packets: Uint8Array | Uint8Array[];
    length: number;
    shared: number;
    ahead: number;
    sentAt: number;
  }[] = [];
  private unackedBytes = 0;
  private sharedBytes = 0;
  private window: SendWindow;
  private pings: { nonce: number; sentAt: number }[] = [];
  private bytesSincePing = 0;
  /** Whether a frame, or a part of one, has come since the last beat. */
  private hasSent = false;
  private hasPinged = false;
  /** When the last frame went either way, or the server's clock jumped. */
  private activeAt = -Infinity;
  private pingedAt = 0;
  private beatAt = 0;
  private beats = 0;
  private readonly ackTimer: Timer;
  private readonly pulse: Timer;

  constructor(
    private readonly side: "server" | "client",
    private readonly clock: Clock,
    private readonly limits: Limits,
    private readonly meter: Meter,
    private readonly handlers: ChannelHandlers,
  ) {
    this.window = new SendWindow(limits);
    this.ackTimer = new Timer(clock, () => this.ackIfDue(clock.now()));
    this.pulse = new Timer(clock, () => this.beat());
  }

  /** Frames that have been sent and not acknowledged. */
  get inFlight(): number {
    return this.unacked.length;
  }

  /** Its part of the memory that they take. */
  get keptBytes(): number {
    return this.unackedBytes - this.sharedBytes;
  }

  /** Whether the next frame should be skipped. One frame may always be in flight. */
  congested(now: number): boolean {
    if (!this.line) return true;
    const { limits, unacked } = this;
    return (
      unacked.length > 0 && (this.unackedBytes >= this.window.bytes || now - unacked[0].sentAt >= limits.unackedMs)
    );
  }

  /** Carries on over a new line, sending again whatever came after the frames and parts that the other side has. */
  attach(line: Line, greeting: Uint8Array | null, otherReceived = 0, otherParts = 0): void {
    this.detach();
    if (otherReceived < this.acked) malformed("frames that were acknowledged are asked for again");
    this.acknowledge(otherReceived);
    // The time without a line says nothing of the new one.
    this.window = new SendWindow(this.limits);
    for (const frame of this.unacked) frame.ahead = 0;
    this.line = line;
    this.meter.link = line.link;
    this.heardAt = this.beatAt = this.clock.now();
    this.pulse.start(this.pulseMs);
    const again = this.unacked.flatMap(({ packets }, i) => [packets].flat().slice(i === 0 ? otherParts : 0));
    if (greeting) this.transmit(greeting);
    for (const packet of again) this.transmit(packet);
    this.ping();
  }

  detach(): void {
    // The meter may have passed to the next login by now.
    if (this.meter.link === this.line?.link) this.meter.link = undefined;
    this.line = null;
    this.pings = [];
    this.ackTimer.stop();
    this.pulse.stop();
  }

  /** Writes a frame's header. Sections follow, and then `send`. */
  begin(writer: BitWriter, tick: number): void {
    writer.reset().bits(Packet.frame, 8);
    writer.uint(this.consumed);
    writer.uint(tick);
    writer.align();
  }

  send(writer: BitWriter, now: number): void {
    if (writer.length > 8 * PART_BYTES) {
      this.sendParts(cutFrame(writer.peek(), 0, []), now);
      return;
    }
    const bytes = writer.finish();
    this.noteSent(bytes, bytes.length, now);
    this.transmit(bytes);
  }

  /** Sends a frame as the packets that `cutFrame` has made of it. `shared` of its bytes are other peers' part. */
  sendParts(parts: Uint8Array[], now: number, shared = 0): void {
    this.noteSent(
      parts,
      parts.reduce((sum, part) => sum + part.length, 0),
      now,
      shared,
    );
    for (const part of parts) this.transmit(part);
  }

  /** Counts a frame as dealt with. Arrivals drive the acknowledgement, as background tabs throttle timers. */
  consume(now: number): void {
    this.consumed++;
    this.noteActive(now);
    if (this.side === "client" && now - this.ackedAt >= ACK_MS) this.sendAck();
    else if (!this.ackTimer.running && this.line) this.ackTimer.start(ACK_MS);
  }

  /** For a client: by when something should have come, over a link that works. */
  get expectedBy(): number {
    return Math.max(this.heardAt + PING_MS, (this.pings[0]?.sentAt ?? Infinity) + this.meter.roundTripMs);
  }

  /** Takes a packet from the line. Returns whether the other side sent it unasked, which counts against its rate. */
  receive(bytes: Uint8Array): boolean {
    this.meter.traffic.bytesReceived += bytes.length;
    this.meter.traffic.packetsReceived++;
    if (this.side === "client") this.heardAt = this.clock.now();
    return this.dispatch(bytes);
  }

  private dispatch(bytes: Uint8Array): boolean {
    const reader = headerReader.reset(bytes, Math.min(bytes.length, HEADER_BYTES));
    const kind = reader.bits(8);
    if (kind === Packet.frame) {
      this.acknowledge(reader.uint());
      this.received++;
      this.hasSent = true;
      this.handlers.frame(bytes);
    } else if (kind === Packet.ack) {
      return !this.acknowledge(reader.uint());
    } else if (kind === Packet.ping) {
      this.hasPinged = true;
      controlWriter.reset().bits(Packet.pong | (reader.bits(16) << 8), 24);
      // The client takes the time for that of the middle of the round trip.
      if (this.handlers.time) controlWriter.float64(Math.max(0, this.handlers.time() - this.waitedMs / 2));
      this.transmit(controlWriter.finish());
    } else if (kind === Packet.pong) {
      const ping = this.pings.shift();
      if (ping?.nonce !== reader.bits(16)) return malformed("a pong answers no ping");
      this.heardAt = this.clock.now();
      this.meter.roundTripMs = Math.max(0, this.heardAt - ping.sentAt - this.waitedMs);
      if (this.handlers.timed?.(ping.sentAt, checkTime(reader.float64()), this.heardAt)) this.noteActive(this.heardAt);
      return false;
    } else if (kind === Packet.part || kind === Packet.firstPart) {
      const whole = this.partial.add(bytes);
      if (this.side === "server" && this.partial.total > this.limits.messageBytes)
        throw tooLarge(this.limits.messageBytes);
      this.hasSent = true;
      if (whole) this.dispatch(whole);
    } else if (kind !== Packet.lane) {
      // An offer of datagrams is for the link, and one that takes none says nothing.
      malformed("a packet is out of turn");
    }
    return true;
  }

  private noteSent(packets: Uint8Array | Uint8Array[], length: number, now: number, shared = 0): void {
    this.noteActive(now);
    this.consumedTold = this.consumed;
    this.ackedAt = now;
    this.unacked.push({ packets, length, shared, ahead: this.unackedBytes + length, sentAt: now });
    this.sharedBytes += shared;
    this.unackedBytes += length;
  }

  /** Returns whether that was news. A frame that is sent again carries an old count. */
  private acknowledge(count: number): boolean {
    if (count > this.acked + this.unacked.length) malformed("a frame is acknowledged that was never sent");
    if (count <= this.acked) return false;
    for (const now = this.clock.now(); this.acked < count; this.acked++) {
      const { length, shared, ahead, sentAt } = this.unacked.shift() as Channel["unacked"][0];
      this.unackedBytes -= length;
      this.sharedBytes -= shared;
      if (ahead > 0) this.window.measure(length, ahead, now - sentAt);
    }
    return true;
  }

  private noteActive(now: number): void {
    const wasIdle = this.side === "client" && this.beats >= TIME_SAMPLES && now - this.activeAt > ACTIVE_MS;
    this.activeAt = now;
    if (wasIdle && this.line) this.pulse.start(0);
  }

  /** Frames of this side's own carry the count, and while they flow no acknowledgement is needed. */
  private ackIfDue(now: number): void {
    const leftMs = this.ackedAt + ACK_MS - now;
    if (leftMs < 1) this.sendAck();
    else if (this.consumedTold !== this.consumed) this.ackTimer.start(leftMs);
  }

  private sendAck(): void {
    if (this.consumedTold === this.consumed || !this.line) return;
    this.consumedTold = this.consumed;
    this.ackedAt = this.clock.now();
    controlWriter.reset().bits(Packet.ack, 8);
    controlWriter.uint(this.consumed);
    this.transmit(controlWriter.finish());
  }

  private transmit(bytes: Uint8Array): void {
    this.meter.traffic.bytesSent += bytes.length;
    this.meter.traffic.packetsSent++;
    this.bytesSincePing += bytes.length;
    this.line?.send(bytes);
    if (this.side === "server" && this.bytesSincePing >= PART_BYTES) this.ping();
  }

  private ping(): void {
    const nonce = Math.floor(Math.random() * 0x10000);
    this.bytesSincePing = 0;
    this.pingedAt = this.clock.now();
    this.pings.push({ nonce, sentAt: this.pingedAt });
    this.transmit(new Uint8Array([Packet.ping, nonce, nonce >> 8]));
  }

  private get waitedMs(): number {
    return this.line?.link.waitedMs ?? 0;
  }

  private get isIdle(): boolean {
    return this.beatAt - this.activeAt > ACTIVE_MS;
  }

  private get pulseMs(): number {
    const { silenceMs, perSecond } = this.limits;
    // A client's first pings come quickly, to set its clock, but take no more than a tenth of its rate.
    const quick = this.side === "client" && this.beats < TIME_SAMPLES;
    const usualMs = this.side === "server" ? SERVER_BEAT_MS : this.isIdle ? IDLE_PING_MS : PING_MS;
    return Math.min(quick ? Math.max(QUICK_PING_MS, 10_000 / perSecond) : usualMs, usualMs, silenceMs / 4);
  }

  private beat(): void {
    const { silenceMs } = this.limits;
    // A pong may be waiting behind what a slow link is still carrying, but not for ever.
    const waitedMs = this.beatAt - (this.pings[0]?.sentAt ?? this.beatAt);
    const vouches = this.side === "server" && this.hasPinged && this.pings.length === 0;
    if (vouches || (this.hasSent && waitedMs < PATIENCE * silenceMs))
      this.heardAt = Math.max(this.heardAt, this.beatAt);
    this.hasSent = this.hasPinged = false;
    // Judged as of when this beat was due: this process may itself have been asleep, with an answer waiting to be read.
    if (this.beatAt + this.pulseMs - this.heardAt >= silenceMs) {
      this.handlers.silent(new SyncError("silence", `No sign of life for ${silenceMs} ms (limits.silenceMs)`));
      return;
    }
    this.beatAt = this.clock.now();
    this.beats++;
    this.pulse.start(this.pulseMs);
    if (!vouches || !this.isIdle || this.beatAt - this.pingedAt >= SERVER_IDLE_PING_MS) this.ping();
  }
}
