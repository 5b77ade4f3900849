import type { ValueLimits } from "../../codec/bit-reader.js";
import { BitWriter } from "../../codec/bit-writer.js";
import { checkItems, Unfit } from "../../codec/codec.js";
import type { Encoded } from "../../protocol/sections.js";
import { valueLimitsOf } from "../../protocol/write.js";
import { type Channel, HEADER_BYTES } from "../../transport/channel.js";
import type { Limits } from "../../transport/limits.js";
import type { Clock } from "../../util/clock.js";
import { RATE_WINDOW_SECONDS, RateLimit } from "../../util/rate-limit.js";

/** Packs sections into frames, within the server's limits, so that an honest client is never thrown out. */
export class Outbox {
  /** The tick of the last frame applied. The server judges each section by what its sender had seen. */
  seenTick = 0;
  readonly valueLimits: ValueLimits;
  private readonly sections: (Encoded & { cost: number; seenTick: number })[] = [];
  private bytes = 0;
  private readonly writer = new BitWriter();
  private readonly rateLimit: RateLimit;
  /** The most that is spent at once, and the most in flight: a stalled link delivers all of that together. */
  private readonly burst: number;
  /** What each frame in flight has cost, oldest first, and the sum. */
  private readonly costs: number[] = [];
  private costInFlight = 0;

  constructor(
    private readonly channel: Channel,
    private readonly clock: Clock,
    private readonly limits: Limits,
  ) {
    this.valueLimits = valueLimitsOf(limits);
    // Under half of the server's burst, as what was in flight can be followed at once by a whole new one.
    const { perSecond } = limits;
    this.burst = Math.max(2, 0.4 * perSecond * RATE_WINDOW_SECONDS);
    this.rateLimit = new RateLimit(0.8 * perSecond, this.burst, clock.now());
  }

  /** Whether a section added now would leave at once. */
  get clear(): boolean {
    const now = this.clock.now();
    return this.sections.length === 0 && !this.channel.congested(now) && this.rateLimit.has(1, now) && this.room >= 1;
  }

  checkSize(section: Encoded): Encoded {
    const { messageBytes } = this.limits;
    const { length } = section.bytes;
    checkItems(section.items, this.limits);
    if (length + HEADER_BYTES <= messageBytes) return section;
    throw new Unfit(
      "message-too-large",
      `takes ${length} bytes, and with its header is over limits.messageBytes of ${messageBytes}`,
    );
  }

  /** Throws unless a message of this size can wait here. */
  checkRoom(section: Encoded): void {
    const { queuedBytes } = this.limits;
    if (this.bytes + this.checkSize(section).bytes.length <= queuedBytes) return;
    throw new Unfit("queue-full", `would make over ${queuedBytes} bytes wait to be sent (limits.queuedBytes)`);
  }

  /** `cost` is what it counts against the rate, beside its frame. */
  add({ bytes, items }: Encoded, cost: number): void {
    this.sections.push({ bytes, items, cost, seenTick: this.seenTick });
    this.bytes += bytes.length;
  }

  /** With `last`, there will be no other chance, so frames go even if the channel is congested. */
  flush(last = false): void {
    const { sections, writer, channel, rateLimit } = this;
    if (sections.length === 0) return;
    const now = this.clock.now();
    while (sections.length > 0 && (last ? channel.line : !channel.congested(now))) {
      const room = last ? Infinity : this.room;
      if (1 + sections[0].cost > room || !rateLimit.has(1 + sections[0].cost, now)) return;
      rateLimit.take(1, now);
      let spent = 1;
      const { seenTick } = sections[0];
      channel.begin(writer, seenTick);
      let count = 0;
      let items = 0;
      for (; count < sections.length && sections[count].seenTick === seenTick; count++) {
        const { bytes, cost } = sections[count];
        items += sections[count].items;
        if (writer.length / 8 + bytes.length > this.limits.messageBytes || items > this.limits.items) break;
        if (spent + cost > room || !rateLimit.take(cost, now)) break;
        spent += cost;
        writer.bytes(bytes);
        this.bytes -= bytes.length;
      }
      sections.splice(0, count);
      this.costs.push(spent);
      this.costInFlight += spent;
      channel.send(writer, now);
    }
  }

  private get room(): number {
    while (this.costs.length > this.channel.inFlight) this.costInFlight -= this.costs.shift() ?? 0;
    return this.burst - this.costInFlight;
  }
}
