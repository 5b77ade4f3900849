import { Capture, type Codec, type References, type Steps, Unfit, wrongType } from "../codec/codec.js";
import { countOf, wrapCount } from "../codec/numbers.js";
import type { Snapshot } from "../codec/snapshot.js";
import { callbackFailed } from "../errors.js";
import { ABSENT } from "../protocol/slots.js";
import type { Field, Members } from "../schema/field.js";
import type { Problems } from "./problems.js";
import type { Table } from "./table.js";

/** Captures single values. A bad one is reported once and keeps its last good value. */
export class Comparer {
  private readonly capture: Capture;

  constructor(
    references: References,
    private readonly problems: Problems,
  ) {
    this.capture = new Capture(references);
  }

  /** Returns `ABSENT` for a value that cannot travel. */
  value(field: Field, label: string, codec: Codec, value: unknown, before: Snapshot): Snapshot | typeof ABSENT {
    try {
      const snapshot = this.capture.run(codec, value, before, field.writable);
      if (this.capture.repair) this.report(field, label, this.capture.repair);
      return snapshot;
    } catch (problem) {
      this.report(field, label, problem);
      return ABSENT;
    }
  }

  field(object: object, field: Field, before: Snapshot): Snapshot {
    try {
      const snapshot = this.value(field, field.label, field.codec, (object as Members)[field.name], before);
      return snapshot === ABSENT ? before : snapshot;
    } catch (problem) {
      this.report(field, field.label, problem);
      return before;
    }
  }

  /** Puts a slot's value in the table's `next` if it has changed, and says whether it has. */
  slot(table: Table, row: number, slot: number, value: unknown): boolean {
    const { field, label, codec } = table.schema.slots[slot];
    const before = table.get(row, slot) as Snapshot;
    const snapshot = this.value(field, label, codec, value, before);
    if (snapshot === ABSENT || Object.is(snapshot, before)) return false;
    table.next[slot] = table.numberFor(slot, snapshot);
    table.nextSnapshots[slot] = snapshot;
    return true;
  }

  /** Compares one row without generated code, and returns how many slots it put in `changed`. */
  row(table: Table, row: number): number {
    const { slots } = table.schema;
    let count = 0;
    for (let slot = 0; slot < slots.length; slot++) {
      try {
        const { path, codec, field } = slots[slot];
        const stated = field.reckoned ? table.reckoned[row * table.width + slot] : NaN;
        const value = Number.isNaN(stated) ? read(table.objects[row], path) : stated;
        const number = codec.steps && typeof value === "number" ? countWithin(value, codec.steps) : NaN;
        if (Number.isNaN(number)) {
          if (Object.is(value, table.snapshot(row, slot)) || !this.slot(table, row, slot, value)) continue;
        } else {
          if (number === table.numbers[row * table.width + slot]) continue;
          table.next[slot] = number;
        }
        table.changed[count++] = slot;
      } catch (problem) {
        this.report(slots[slot].field, slots[slot].field.label, problem);
      }
    }
    return count;
  }

  private report(field: Field, label: string, problem: unknown): void {
    if (problem instanceof Unfit) this.problems.once(field, problem.code, () => problem.toError(label));
    else this.problems.once(field, "getter", () => callbackFailed(`Reading ${label}`, problem));
  }
}

/** A number's count of steps, or NaN if it needs the codec's attention. */
function countWithin(value: number, steps: Steps): number {
  const count = countOf(value, steps);
  if (steps.wrap !== 0) return Number.isFinite(count) ? wrapCount(count, steps.wrap) : NaN;
  return count >= steps.min && count <= steps.max ? count : NaN;
}

function read(object: unknown, path: string[]): unknown {
  let value = object;
  for (let i = 0; i < path.length; i++) {
    if (typeof value !== "object" || value === null) wrongType(value, `an object with ${path[i]}`);
    value = (value as Members)[path[i]];
  }
  return value;
}
