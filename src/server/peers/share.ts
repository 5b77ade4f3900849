import type { Limits } from "../../transport/limits.js";
import type { Clock } from "../../util/clock.js";
import { RateLimit } from "../../util/rate-limit.js";
import type { StateMap } from "../../util/state-map.js";
import type { Peer } from "../peer.js";

/** Edits may be to values of this many times the bytes that a peer may send in a tick. */
const EDITED_PER_BYTE = 2;
/** `limits.relayedBytesPerSecond` is averaged over this long. */
const RELAY_WINDOW_SECONDS = 10;
/** A write or an input up to this size is the ordinary traffic of a game. */
const ORDINARY_BYTES = 32;

let lastTurn = 0;

/** How much of the server's work one peer has used. A new login does not clear it. */
export class Share {
  /** In the present tick: the bytes of its frames, the whole size of the values that they edit, and frames and messages. */
  bytes = 0;
  editedBytes = 0;
  messages = 0;
  /** All the items that it has been charged. */
  itemsInAll = 0;
  /** Names its present run of writes, in which each field comes once. No two peers have the same. */
  turn = 0;
  private round = 0;
  /** Whether it may be overdrawn. This spares most frames a look at the clock. */
  private charged = false;
  private readonly items: RateLimit;
  /** What it has had sent to everyone, and to single peers. */
  private readonly relayed: RateLimit;
  private readonly relayedTo = new WeakMap<Peer, RateLimit>();
  private readonly overdrawnRelays = new Set<RateLimit>();

  constructor(
    private readonly limits: Limits,
    private readonly clock: Clock,
  ) {
    const { itemsPerSecond } = limits;
    this.items = new RateLimit(itemsPerSecond, itemsPerSecond, clock.now());
    this.relayed = this.newRelay();
  }

  enter(round: number): void {
    if (round === this.round) return;
    this.round = round;
    this.bytes = this.editedBytes = this.messages = 0;
  }

  /** Counts a frame, a message, a call or a further run of writes, and returns how many it has had. */
  count(): number {
    this.turn = ++lastTurn;
    return ++this.messages;
  }

  chargeItems(count: number): void {
    if (count === 0) return;
    this.itemsInAll += count;
    this.items.charge(count, this.clock.now());
    this.charged = true;
  }

  /** For a write or an input, which is passed on to its object's viewers. */
  chargePassedOn(bytes: number): void {
    this.chargeRelayed(bytes - ORDINARY_BYTES);
  }

  chargeRelayed(bytes: number, to?: Peer): void {
    if (bytes <= 0) return;
    const now = this.clock.now();
    const relay = to ? (this.relayedTo.get(to) ?? this.newRelay()) : this.relayed;
    if (to) this.relayedTo.set(to, relay);
    relay.charge(bytes, now);
    if (relay.has(0, now)) return;
    this.overdrawnRelays.add(relay);
    this.charged = true;
  }

  get hasEditedEnough(): boolean {
    return this.editedBytes > EDITED_PER_BYTE * this.limits.messageBytes;
  }

  /** The limit that it has overdrawn, and has to wait for. */
  get overdrawn(): keyof Limits | undefined {
    if (!this.charged) return undefined;
    const now = this.clock.now();
    if (!this.items.has(0, now)) return "itemsPerSecond";
    for (const relay of this.overdrawnRelays) {
      if (!relay.has(0, now)) return "relayedBytesPerSecond";
      this.overdrawnRelays.delete(relay);
    }
    this.charged = false;
    return undefined;
  }

  private newRelay(): RateLimit {
    const { relayedBytesPerSecond } = this.limits;
    return new RateLimit(relayedBytesPerSecond, relayedBytesPerSecond * RELAY_WINDOW_SECONDS, this.clock.now());
  }
}

export type Shares = StateMap<Peer, Share>;
