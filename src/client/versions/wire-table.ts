import type { Codec } from "../../codec/codec.js";
import { inherit } from "../../codec/diff.js";
import { type Composite, type Snapshot, unlinked } from "../../codec/snapshot.js";
import { countOf, QUICK_COUNT, valueOfCount, wrapCount } from "../../codec/types/numbers.js";
import { MASK_SLOTS } from "../../protocol/record.js";
import { ABSENT, SINGLE } from "../../protocol/state-table.js";
import { type Field, isFlat } from "../../schema/field.js";
import type { Schema } from "../../schema/schema.js";
import type { ClientObject } from "../state/client-object.js";
import type { DecodedFrame } from "../state/decoded-frame.js";
import type { Replica } from "../state/replica.js";
import { ClientTable } from "../state/table.js";
import { type Conversion, SAME, UNKNOWN } from "./conversion.js";
import { reportUnknown, slotSources } from "./fields.js";
import type { ClassPair, FieldPair } from "./pairing.js";

export interface Route extends FieldPair {
  /** For each of the own field's slots, the wire's that fills it, or −1. Without them the field is converted whole. */
  readonly sources: number[] | undefined;
  readonly conversions: Conversion[];
}

/** The server's values for one of its classes, as it lays them out, and their way into this client's own table. */
export class WireTable extends ClientTable {
  readonly own: ClientTable | undefined;
  /** By row: the row of the own table. */
  readonly ownRows: number[] = [];
  /** By the index of the wire's field. */
  readonly routes: (Route | undefined)[] = [];
  /** By slot: the own slot that takes its numbers as they come, or −1. */
  private readonly targets: Int32Array;
  /** As bits: the slots that this client has any use for, and those whose numbers need no converting. */
  private wanted = 0;
  private alike = 0;
  /** By slot, for one whose own type has steps and is no angle: `times`, `over` and the own `scale`. Otherwise NaN. */
  private readonly factors: Float64Array;

  constructor(
    schema: Schema,
    pair: ClassPair | undefined,
    private readonly replica: Replica,
  ) {
    super(schema);
    this.own = pair && replica.tables[pair.own.classID - 1];
    this.targets = new Int32Array(this.width).fill(-1);
    this.factors = new Float64Array(3 * MASK_SLOTS).fill(NaN);
    for (const field of pair?.fields ?? []) this.addRoute(field, (pair as ClassPair).own);
  }

  override ownsSnapshots(row: number): boolean {
    return !!this.own && this.ownRows[row] >= 0 && this.own.ownsSnapshots(this.ownRows[row]);
  }

  /** Turns the frame's records into the own table's. Those that name no slots are left to `copyStanding`. */
  copyUpdates(frame: DecodedFrame, copyStanding: (row: number) => void): void {
    const { own, updates, updatesEnd, targets, numbers, width, wanted, alike, factors, ownRows } = this;
    this.updatesEnd = 0;
    if (!own) return;
    for (let at = 0; at < updatesEnd; at += 3) {
      const row = updates[at];
      const ownRow = ownRows[row];
      if (updates[at + 1] === 0) copyStanding(row);
      const ownNumbers = own.numbers;
      let changed = 0;
      for (let rest = updates[at + 1] & wanted; rest !== 0; rest &= rest - 1) {
        const bit = rest & -rest;
        const slot = 31 - Math.clz32(bit);
        const target = targets[slot];
        const cell = ownRow * own.width + target;
        let number = NaN;
        if (target >= 0 && (updates[at + 2] & bit) !== 0 && !Number.isNaN(ownNumbers[cell])) {
          number = numbers[row * width + slot];
          if ((alike & bit) === 0) {
            const scaled = ((number * factors[3 * slot]) / factors[3 * slot + 1]) * factors[3 * slot + 2];
            number =
              Math.abs(scaled) < QUICK_COUNT ? Math.floor(scaled + 0.5) : this.convertNumber(number, slot, own, target);
          }
        }
        if (Number.isNaN(number)) {
          this.copyField(row, this.schema.slots[slot].field, own.objectAt(ownRow), frame);
        } else {
          ownNumbers[cell] = number;
          changed |= 1 << target;
        }
      }
      own.addUpdate(ownRow, changed, changed);
    }
  }

  copyField(row: number, field: Field, object: ClientObject, frame: DecodedFrame, kept = false): void {
    const route = this.routes[field.index];
    if (!route) return;
    const { own, sources } = route;
    const { table } = object;
    if (object.created) frame.changed.add(object, own);
    if (this.get(row, field.firstSlot) === ABSENT) {
      table.clear(object.row, own.firstSlot, own.endSlot);
      return;
    }
    const whole = sources ? [] : this.convertWhole(row, route, object);
    for (let slot = own.firstSlot, i = 0; slot < own.endSlot; slot++, i++) {
      const had = table.get(object.row, slot);
      const { initial } = table.schema.slots[slot];
      const before = had === ABSENT ? unlinked(initial) : had;
      const source = sources?.[i] ?? -1;
      let value = i >= own.valueSlots ? 0 : sources ? UNKNOWN : whole[i];
      if (source >= 0) {
        // So that the edits which follow a restart find the instances from before it.
        if (kept && route.conversions[i] === SAME)
          this.set(row, source, inherit(before, this.get(row, source) as Snapshot));
        value = route.conversions[i].toOwn(this.get(row, source) as Snapshot, before, false);
      }
      table.set(object.row, slot, value === UNKNOWN ? before : (value as Snapshot));
    }
    reportUnknown(route.converter, own, this.replica);
  }

  private convertWhole(row: number, { wire, own, conversion }: Route, object: ClientObject): Snapshot[] {
    const had = object.table.gather(object.row, own);
    const before = had === ABSENT ? unlinked(own.initial) : had;
    const value = conversion.toOwn(unlinked(this.gather(row, wire) as Snapshot), before, false);
    const scatter = (codec: Codec, part: Snapshot): Snapshot[] =>
      isFlat(codec) ? codec.parts.flatMap((member, i) => scatter(member, (part as Composite).items[i])) : [part];
    return scatter(own.codec, value === UNKNOWN ? before : value);
  }

  /** NaN where that takes the general way. */
  private convertNumber(number: number, slot: number, own: ClientTable, target: number): number {
    const from = this.schema.slots[slot].codec.steps;
    const to = own.schema.slots[target].codec.steps;
    const value = from ? valueOfCount(number, from) : number;
    if (!to) return own.kinds[target] === SINGLE ? Math.fround(value) : value;
    const count = countOf(value, to);
    return !Number.isFinite(count) ? NaN : to.wrap ? wrapCount(count, to.wrap) : count + 0;
  }

  private addRoute(pair: FieldPair, ownSchema: Schema): void {
    const { wire, own, converter, conversion } = pair;
    const sources = slotSources(pair, this.schema, ownSchema);
    const conversions = (sources ?? []).map((slot, i) => {
      if (slot < 0) return SAME;
      const target = own.firstSlot + i;
      const [from, to] = [this.schema.slots[slot].codec, ownSchema.slots[target].codec];
      if (slot < MASK_SLOTS) this.wanted |= 1 << slot;
      if (slot < MASK_SLOTS && target < MASK_SLOTS) {
        this.targets[slot] = target;
        const isAlike =
          from.float === to.float && from.steps?.scale === to.steps?.scale && from.steps?.wrap === to.steps?.wrap;
        if (isAlike) this.alike |= 1 << slot;
        if (to.steps?.wrap === 0)
          this.factors.set([from.steps?.times ?? 1, from.steps?.over ?? 1, to.steps.scale], 3 * slot);
      }
      return to === own.codec ? conversion : converter.of(from, to);
    });
    if (!sources)
      for (let slot = wire.firstSlot; slot < Math.min(wire.endSlot, MASK_SLOTS); slot++) this.wanted |= 1 << slot;
    this.routes[wire.index] = { ...pair, sources, conversions };
  }
}
