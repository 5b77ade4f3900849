import { BitReader } from "../codec/bit-reader.js";
import type { Slot } from "../schema/field.js";
import type { Capturer } from "./state/capture.js";
import type { FrameWriter } from "./state/frame-writer.js";
import type { Roster, RosterRules } from "./state/roster.js";

/** Counts the bits that each slot costs, by reading again the records that peers get. Switched off, it costs nothing. */
export class FieldMeter {
  readonly bits = new Map<Slot, number>();
  private on = false;
  /** How many peers get what is being written. */
  private recipients = 1;
  private readonly reader = new BitReader();

  constructor(
    private readonly capturer: Capturer,
    writer: FrameWriter,
  ) {
    writer.measuring.add((roster, recipients, rules) => this.on && this.countShared(roster, recipients, rules));
  }

  measure(on: boolean): void {
    const { bits } = this;
    this.on = on;
    for (const { records, schema } of this.capturer.tables) {
      const count = (index: number, length: number): void => {
        const slot = schema.slots[index];
        bits.set(slot, (bits.get(slot) ?? 0) + length * this.recipients);
      };
      records.meter = on ? count : undefined;
    }
  }

  private countShared(roster: Roster, recipients: number, { holds }: RosterRules): void {
    const { log } = this.capturer;
    const leaving = new Set(roster.leaving.items.subarray(0, roster.leaving.count));
    this.recipients = recipients;
    this.reader.reset(log.records.peek());
    for (let place = 0; place < roster.count; place++) {
      const index = roster.indexes[place];
      if (leaving.has(place) || holds?.(index) || !roster.sharesAt(place)) continue;
      const { table, row } = log.object(index);
      this.reader.seek(log.starts[index]);
      table.records.measureShared(this.reader, row);
    }
  }
}
