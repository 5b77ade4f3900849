import type { ValueLimits } from "../codec/bit-reader.js";
import { BitWriter } from "../codec/bit-writer.js";
import { Unfit } from "../codec/codec.js";
import { Allowance, RATE_WINDOW_SECONDS } from "../protocol/allowance.js";
import { type Channel, HEADER_BYTES } from "../protocol/channel.js";
import type { Clock } from "../protocol/clock.js";
import type { Limits } from "../protocol/limits.js";

/** Packs sections into frames, within the server's limits, so that an honest client is never thrown out. */
export class Outbox {
  /** The tick of the last frame applied. The server judges each section by what its sender had seen. */
  seenTick = 0;
  readonly valueLimits: ValueLimits;
  private readonly sections: { bytes: Uint8Array; seenTick: number }[] = [];
  private readonly writer = new BitWriter();
  private readonly allowance: Allowance;

  constructor(
    private readonly channel: Channel,
    private readonly clock: Clock,
    private readonly limits: Limits,
  ) {
    this.valueLimits = { length: limits.length, depth: limits.depth, finite: true };
    // Stricter than the server, as a stalled link delivers seconds of frames at once.
    const { perSecond } = limits;
    this.allowance = new Allowance(0.8 * perSecond, Math.max(2, 0.4 * perSecond * RATE_WINDOW_SECONDS), clock.now());
  }

  /** Whether a section added now would leave at once. */
  get clear(): boolean {
    const now = this.clock.now();
    return this.sections.length === 0 && !this.channel.congested(now) && this.allowance.has(1, now);
  }

  checkSize(section: BitWriter): void {
    const { messageBytes } = this.limits;
    if (section.length / 8 + HEADER_BYTES <= messageBytes) return;
    throw new Unfit(
      "message-too-large",
      `takes ${section.length / 8} bytes, over limits.messageBytes of ${messageBytes}`,
    );
  }

  add(bytes: Uint8Array): void {
    this.sections.push({ bytes, seenTick: this.seenTick });
  }

  flush(): void {
    const { sections, writer, channel } = this;
    if (sections.length === 0) return;
    const now = this.clock.now();
    while (sections.length > 0 && !channel.congested(now) && this.allowance.take(1, now)) {
      const { seenTick } = sections[0];
      channel.begin(writer, seenTick);
      let count = 0;
      for (; sections[count]?.seenTick === seenTick; count++) {
        if (writer.length / 8 + sections[count].bytes.length > this.limits.messageBytes) break;
        writer.bytes(sections[count].bytes);
      }
      sections.splice(0, count);
      channel.send(writer, now);
    }
  }
}
