import { type Clock, Timer } from "../../util/clock.js";
import { RATE_WINDOW_SECONDS, RateLimit } from "../../util/rate-limit.js";
import type { DatagramStats, Link, LinkHandlers, LinkInfo } from "../link.js";
import { Packet } from "../packet.js";
import { decodeDatagram, encodeDatagram, LENGTH_BYTES, ROOM_BYTES, unwrap } from "./datagram.js";
import { FrameOrder } from "./frame-order.js";
import type { Lane } from "./lane.js";
import { LossMeter } from "./loss-meter.js";

/** A datagram holds the newest frame, and up to so many in all. */
const FRAMES_PER_DATAGRAM = 3;
/** A side that has sent nothing for this long sends a datagram anyway, and one that has heard none for `QUIET_MS` is down. */
const BEAT_MS = 400;
const QUIET_MS = 2000;
/** While the socket has held a frame for this long, none goes ahead of it, so that the peer is skipped as a slow one is. */
const BACKLOG_MS = 2000;
/** From this much loss on, a frame that has no room beside the next is repeated in a datagram of its own. */
const REPEAT_LOSS = 0.01;

function isFrame(bytes: Uint8Array): boolean {
  return bytes[0] === Packet.frame || bytes[0] === Packet.firstPart || bytes[0] === Packet.part;
}

/** What each side does about the packets that open a lane. */
export interface Signalling {
  /** The server has sent its welcome; the client has had it. */
  welcoming?(): void;
  welcomed?(): void;
  /** Returns whether the packet should go on to the session, which counts it against the peer's rate. */
  signal(text: string): boolean;
  closed?(): void;
}

/**
 * Sends each frame over the socket, and again as a datagram. Both sides number the frames by their place on the socket,
 * so whoever uses this link finds it as reliable and ordered as that.
 */
export class RacingLink implements Link {
  signalling!: Signalling;
  private lane: Lane | null = null;
  private handlers!: LinkHandlers;
  private open = true;
  private readonly order = new FrameOrder((frame) => this.open && this.handlers.message(frame));
  private sent = 0;
  /** The last frames sent, and how many of all the other side has taken. */
  private readonly recent: Uint8Array[] = [];
  private taken = 0;
  /** One frame at a time is watched until the other side says that it has had it from the socket. `sent` stands for none. */
  private watched = 0;
  private watchedAt = 0;
  private serial = 0;
  private sentAt = -Infinity;
  private heardAt = -Infinity;
  private isHeard = false;
  private isLost = false;
  private readonly lossMeter = new LossMeter();
  private readonly bytes = { bytesSent: 0, bytesReceived: 0 };
  private readonly rateLimit: RateLimit | null;
  private readonly beat: Timer;

  constructor(
    private readonly socket: Link,
    private readonly clock: Clock,
    /** Datagrams beyond this many a second are dropped unread. */
    perSecond?: number,
  ) {
    this.rateLimit = perSecond ? new RateLimit(perSecond, perSecond * RATE_WINDOW_SECONDS, clock.now()) : null;
    this.beat = new Timer(clock, () => {
      const now = clock.now();
      if (now - this.sentAt >= BEAT_MS / 2) this.sendDatagram(now);
      this.beat.start(this.isUp(now) ? BEAT_MS : BEAT_MS / 2);
    });
  }

  get info(): LinkInfo | undefined {
    return this.socket.info;
  }

  get waitedMs(): number | undefined {
    return this.socket.waitedMs;
  }

  get datagrams(): DatagramStats {
    const up = this.isUp(this.clock.now());
    return { up, loss: up ? this.lossMeter.loss : 0, ...this.bytes };
  }

  send(bytes: Uint8Array): void {
    if (isFrame(bytes)) this.race(bytes);
    this.socket.send(bytes);
    if (bytes[0] === Packet.welcome) this.signalling.welcoming?.();
  }

  close(): void {
    this.end();
    this.socket.close();
  }

  listen(handlers: LinkHandlers): void {
    this.handlers = handlers;
    this.socket.listen({
      message: (bytes) => this.receive(bytes),
      fail: (error) => handlers.fail?.(error),
      close: () => {
        this.end();
        handlers.close();
      },
    });
  }

  sendSignal(text: string): void {
    if (this.open) this.socket.send(new TextEncoder().encode(String.fromCharCode(Packet.lane) + text));
  }

  /** Takes a lane in place of any that it has. */
  setLane(lane: Lane | null): void {
    const before = this.lane;
    this.lane = this.open ? lane : null;
    this.heardAt = -Infinity;
    this.beat.stop();
    before?.close();
    if (!this.open) lane?.close();
    if (!lane || !this.open) return;
    lane.listen({
      message: (bytes) => lane === this.lane && this.receiveDatagram(bytes),
      close: () => lane === this.lane && this.setLane(null),
    });
    this.beat.start(0);
  }

  private isUp(now: number): boolean {
    return this.isHeard && now - this.heardAt < QUIET_MS;
  }

  private end(): void {
    if (!this.open) return;
    this.open = false;
    this.setLane(null);
    this.signalling.closed?.();
  }

  private receive(bytes: Uint8Array): void {
    if (isFrame(bytes)) {
      this.order.addFromSocket(bytes);
    } else if (bytes[0] !== Packet.lane || this.signalling.signal(new TextDecoder().decode(bytes.subarray(1)))) {
      const isWelcome = bytes[0] === Packet.welcome;
      this.handlers.message(bytes);
      if (isWelcome && this.open) this.signalling.welcomed?.();
    }
  }

  private race(frame: Uint8Array): void {
    const { recent } = this;
    if (recent.push(frame) > FRAMES_PER_DATAGRAM) recent.shift();
    const number = this.sent++;
    if (!this.lane) return;
    const now = this.clock.now();
    if (number === this.watched) this.watchedAt = now;
    if (!this.isUp(now) || LENGTH_BYTES + frame.length > ROOM_BYTES) return;
    const count = this.sendDatagram(now);
    if (count === 1 && this.isLost && this.framesThatFit(now, 1) > 0) this.sendDatagram(now, 1);
  }

  /** How many frames a datagram would hold, going back from the newest less `skipped`. */
  private framesThatFit(now: number, skipped: number): number {
    const { recent } = this;
    const races = this.isUp(now) && (this.watched === this.sent || now - this.watchedAt < BACKLOG_MS);
    const most = races ? Math.min(recent.length, this.sent - this.taken) - skipped : 0;
    let count = 0;
    for (let room = ROOM_BYTES; count < most; count++) {
      room -= LENGTH_BYTES + recent[recent.length - 1 - skipped - count].length;
      if (room < 0) break;
    }
    return count;
  }

  /** Returns how many frames it holds. */
  private sendDatagram(now: number, skipped = 0): number {
    const { recent, order } = this;
    const count = this.framesThatFit(now, skipped);
    const end = recent.length - skipped;
    const bytes = encodeDatagram({
      serial: this.serial++,
      taken: order.taken,
      fromSocket: order.fromSocket,
      hears: now - this.heardAt < QUIET_MS,
      loses: this.lossMeter.loss >= REPEAT_LOSS,
      first: this.sent - skipped - count,
      frames: recent.slice(end - count, end),
    });
    this.sentAt = now;
    this.bytes.bytesSent += bytes.length;
    this.lane?.send(bytes);
    return count;
  }

  private receiveDatagram(bytes: Uint8Array): void {
    const now = this.clock.now();
    if (this.rateLimit?.take(1, now) === false) return;
    this.bytes.bytesReceived += bytes.length;
    const datagram = decodeDatagram(bytes);
    if (!datagram) return;
    const wasQuiet = now - this.heardAt >= QUIET_MS;
    if (wasQuiet) this.lossMeter.reset();
    this.lossMeter.add(datagram.serial);
    this.heardAt = now;
    this.isHeard = datagram.hears;
    this.isLost = datagram.loses;
    this.taken = Math.max(this.taken, Math.min(unwrap(datagram.taken, this.sent), this.sent));
    if (wasQuiet || unwrap(datagram.fromSocket, this.sent) > this.watched) this.watched = this.sent;
    // The other side is waiting to hear that it is heard.
    if (wasQuiet) this.sendDatagram(now);
    const first = unwrap(datagram.first, this.order.taken);
    datagram.frames.forEach((frame, i) => void (isFrame(frame) && this.order.add(first + i, frame)));
  }
}
