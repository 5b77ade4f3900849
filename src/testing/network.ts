import { checkOption, SyncError } from "../errors.js";
import { acceptingLane, offeringLane } from "../transport/datagrams/signalling.js";
import { DEFAULT_LIMITS } from "../transport/limits.js";
import type { Link, LinkHandlers } from "../transport/link.js";
import { Packet } from "../transport/packet.js";
import type { Clock } from "../util/clock.js";
import { simulatedLanes } from "./lanes.js";

export interface Conditions {
  /** Milliseconds each way. */
  delay?: number;
  /** Up to this many milliseconds more, at random. Order is kept. */
  jitter?: number;
  /** Bytes a second each way. */
  bandwidth?: number;
  /** The part of the packets that is lost each way, below 1. The socket sends those again, which delays all behind them. */
  loss?: number;
  /** The part that is overtaken, by taking up to 50 ms longer. On the socket those behind it wait. */
  reorder?: number;
  /** Of datagrams alone: the parts that arrive twice, and with a wrong byte. */
  duplicate?: number;
  damage?: number;
  /** Whether the link has a second lane for datagrams, from the next dial on. */
  datagrams?: boolean;
}

export const CONDITIONS = [
  "delay",
  "jitter",
  "bandwidth",
  "loss",
  "reorder",
  "duplicate",
  "damage",
  "datagrams",
] as const;

/** What one packet of TCP carries, and how long beyond a round trip it takes to notice a loss. */
const SEGMENT_BYTES = 1400;
const NOTICE_MS = 40;
/** A seeded test should not hang on one run of bad luck. */
const MOST_RESENDS = 3;
const OVERTAKEN_MS = 50;

export type Way = "up" | "down";

const HEARTBEATS: number[] = [Packet.ping, Packet.pong];

/** One direction of one link. `null` in the queue stands for the close. */
class Pipe {
  private receiver: LinkHandlers | null = null;
  readonly queue: { bytes: Uint8Array | null; at: number }[] = [];
  closed = false;
  discarding = false;
  private busyUntil = 0;
  private lastAt = 0;

  constructor(
    private readonly network: Network,
    private readonly way: Way,
  ) {}

  send(bytes: Uint8Array | null): void {
    const { network } = this;
    const { clock } = network;
    if (this.closed || this.discarding) return;
    if (bytes) network.noteSent(this.way, bytes);
    // A tap may have cut the link.
    if (this.discarding) return;
    this.closed ||= !bytes;
    const now = clock.now();
    this.busyUntil = Math.max(this.busyUntil, now) + ((bytes?.length ?? 0) * 1000) / network.bandwidth;
    this.lastAt = Math.max(this.lastAt, this.busyUntil + network.travelMs() + this.resendMs(bytes?.length ?? 0));
    this.queue.push({ bytes, at: this.lastAt });
    clock.after(this.lastAt - now, () => this.deliver());
  }

  /** How much later the last of a packet's segments arrives for having been lost. Each further loss doubles the wait. */
  private resendMs(length: number): number {
    const { network } = this;
    let most = 0;
    for (let at = 0; at < length; at += SEGMENT_BYTES) {
      let waited = 0;
      for (let lost = 0; lost < MOST_RESENDS && network.happens(network.loss); lost++)
        waited += waited + 2 * network.delay + NOTICE_MS;
      most = Math.max(most, waited);
    }
    return most;
  }

  /** Loses what is in flight. */
  clear(): void {
    this.queue.length = this.busyUntil = this.lastAt = 0;
    this.closed = false;
  }

  listen(receiver: LinkHandlers): void {
    this.receiver = receiver;
    // A server may refuse a link before the client has started to listen.
    if (this.queue.length > 0) this.network.clock.after(0, () => this.deliver());
  }

  deliver(): void {
    if (!this.receiver) return;
    const due = this.network.clock.now() + 1e-6;
    while (this.queue.length > 0 && this.queue[0].at <= due && !this.network.isStalled(this.way)) {
      const { bytes } = this.queue.shift() as Pipe["queue"][0];
      if (bytes) this.receiver.message(bytes);
      else this.receiver.close();
    }
  }
}

/** What lies between one simulated client and the server. Its conditions can be changed at any time. */
export class Network implements Required<Conditions> {
  delay: number;
  jitter: number;
  bandwidth: number;
  loss: number;
  reorder: number;
  duplicate: number;
  damage: number;
  datagrams: boolean;
  /** While set, every datagram is lost, as on a network without UDP. */
  udpBlocked = false;
  /** While set, dialling fails. */
  offline = false;
  /** @internal When it last carried anything but a heartbeat. */
  activeAt = 0;
  private pipes: Record<Way, Pipe> | null = null;
  private readonly allPipes = new Set<Pipe>();
  private readonly stalled = new Set<Way>();
  private stallsDatagrams = true;
  private readonly taps = new Set<(way: Way, bytes: Uint8Array) => void>();

  /** @internal */
  constructor(
    readonly clock: Clock,
    readonly random: () => number,
    private readonly accept: (link: Link) => void,
    {
      delay = 0,
      jitter = 0,
      bandwidth = Infinity,
      loss = 0,
      reorder = 0,
      duplicate = 0,
      damage = 0,
      datagrams = false,
    }: Conditions,
    private readonly perSecond = DEFAULT_LIMITS.perSecond,
  ) {
    for (const [name, ms] of Object.entries({ delay, jitter })) {
      checkOption(Number.isFinite(ms) && ms >= 0, `${name} must be a number of milliseconds, 0 or more`);
    }
    checkOption(typeof bandwidth === "number" && bandwidth > 0, "bandwidth must be bytes a second, more than 0");
    for (const [name, part] of Object.entries({ loss, reorder, duplicate, damage }))
      checkOption(part >= 0 && part < 1, `${name} must be at least 0 and below 1, such as 0.05`);
    this.loss = loss;
    this.reorder = reorder;
    this.duplicate = duplicate;
    this.damage = damage;
    this.datagrams = datagrams;
    this.delay = delay;
    this.jitter = jitter;
    this.bandwidth = bandwidth;
  }

  /** Holds back everything in one direction, or both, until `unstall`. Datagrams are lost meanwhile, unless it is `socketOnly`. */
  stall(way?: Way, { socketOnly = false } = {}): void {
    this.stallsDatagrams = !socketOnly;
    for (const each of way ? [way] : (["up", "down"] as const)) this.stalled.add(each);
  }

  unstall(): void {
    this.stalled.clear();
    for (const pipe of this.allPipes) this.clock.after(0, () => pipe.deliver());
  }

  /** Breaks the present link: what is in flight is lost, and both ends hear of it, unless the cut is `silent`. */
  cut({ silent = false } = {}): void {
    for (const pipe of Object.values(this.pipes ?? {})) {
      if (pipe.discarding) continue;
      pipe.clear();
      if (!silent) pipe.send(null);
      pipe.discarding = true;
    }
  }

  /** Calls `listener` with every packet as it is sent. Returns the function that stops it. */
  tap(listener: (way: Way, bytes: Uint8Array) => void): () => void {
    this.taps.add(listener);
    return () => this.taps.delete(listener);
  }

  /** @internal Whether the client can be expected to hear from the server. */
  get passable(): boolean {
    return this.stalled.size === 0 && !this.offline;
  }

  /** @internal */
  get busy(): boolean {
    for (const pipe of this.allPipes) {
      if (pipe.queue.some(({ bytes }) => !bytes || !HEARTBEATS.includes(bytes[0]))) return true;
      if (pipe.queue.length === 0 && (pipe.closed || pipe.discarding)) this.allPipes.delete(pipe);
    }
    return false;
  }

  /** @internal Whether the present link loses everything without saying so. */
  get broken(): boolean {
    return !!this.pipes?.up.discarding;
  }

  /** @internal */
  isStalled(way: Way): boolean {
    return this.stalled.has(way);
  }

  /** @internal */
  happens(part: number): boolean {
    return part > 0 && this.random() < part;
  }

  /** @internal How long one packet takes. */
  travelMs(): number {
    return this.delay + this.random() * this.jitter + (this.happens(this.reorder) ? this.random() * OVERTAKEN_MS : 0);
  }

  /** @internal */
  noteSent(way: Way, bytes: Uint8Array): void {
    if (!HEARTBEATS.includes(bytes[0])) this.activeAt = this.clock.now();
    for (const tap of this.taps) tap(way, bytes);
  }

  /** @internal */
  dial(): Link {
    if (this.offline) throw new SyncError("connect-failed", "The simulated network is offline");
    const up = new Pipe(this, "up");
    const down = new Pipe(this, "down");
    this.pipes = { up, down };
    this.allPipes.add(up).add(down);
    const end = (outgoing: Pipe, incoming: Pipe): Link => ({
      info: { address: "simulated" },
      send: (bytes) => outgoing.send(bytes),
      close: () => outgoing.send(null),
      listen: (handlers) => incoming.listen(handlers),
    });
    if (!this.datagrams) {
      this.accept(end(down, up));
      return end(up, down);
    }
    const isBlocked = (way: Way): boolean =>
      this.udpBlocked || up.discarding || (this.stallsDatagrams && this.isStalled(way));
    const { dial, accept } = simulatedLanes(this, isBlocked);
    this.accept(acceptingLane(end(down, up), accept, this.clock, this.perSecond));
    return offeringLane(end(up, down), dial, this.clock);
  }
}
