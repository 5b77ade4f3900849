import { Capture, type Codec, type References, type Steps, Unfit, wrongType } from "../../codec/codec.js";
import { type Holder, noteValue, SENDER } from "../../codec/holders.js";
import { isObject, type Snapshot } from "../../codec/snapshot.js";
import { countOf, wrapCount } from "../../codec/types/numbers.js";
import { callbackFailed } from "../../errors.js";
import { ABSENT } from "../../protocol/state-table.js";
import { type Field, isFlat, type Members } from "../../schema/field.js";
import { holderOf } from "../../schema/own-values.js";
import type { Problems } from "../problems.js";
import type { ServerObject } from "./server-object.js";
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
  value(
    field: Field,
    label: string,
    codec: Codec,
    value: unknown,
    before: Snapshot,
    object?: ServerObject,
  ): Snapshot | typeof ABSENT {
    try {
      const snapshot = this.capture.run(
        codec,
        value,
        before,
        field,
        object && isObject(value) ? holderFor(object, field) : undefined,
      );
      if (this.capture.repair) this.report(field, label, this.capture.repair);
      return snapshot;
    } catch (problem) {
      this.report(field, label, problem);
      return ABSENT;
    }
  }

  /** Notes which values an object's fields have, without waiting for the next send. */
  noteValues(object: ServerObject): void {
    for (const field of object.schema.fields) {
      try {
        const value = field.holdsComposites && (object.instance as unknown as Members)[field.name];
        const before = isFlat(field.codec) ? undefined : (object.table.gather(object.row, field) as Snapshot);
        if (isObject(value)) this.capture.run(field.codec, value, before, field, holderFor(object, field));
      } catch {
        // It is reported if it is still there at the send.
      }
    }
  }

  field(object: ServerObject, field: Field, before: Snapshot): Snapshot {
    try {
      const snapshot = this.value(
        field,
        field.label,
        field.codec,
        (object.instance as unknown as Members)[field.name],
        before,
        object,
      );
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
    const snapshot = this.value(field, label, codec, value, before, table.objectAt(row));
    if (snapshot === ABSENT || Object.is(snapshot, before)) return false;
    table.next[slot] = table.numberFor(slot, snapshot);
    table.nextSnapshots[slot] = snapshot;
    return true;
  }

  /** `slot` for a collection whose suspects have been found already. */
  collection(table: Table, row: number, slot: number, value: unknown, suspects: unknown[] | undefined): boolean {
    this.capture.suspects = suspects;
    const changed = this.slot(table, row, slot, value);
    this.capture.suspects = undefined;
    return changed;
  }

  /** Looks at a struct whose members have slots of their own, for what those cannot show. */
  struct(table: Table, row: number, index: number, value: unknown): void {
    if (!isObject(value)) return;
    const { structs } = table.schema;
    const { field, label, codec } = structs[index];
    let problem = codec.closed && table.hasExtraMember[index] === 0 ? codec.findExtraMember(value) : null;
    if (problem) table.hasExtraMember[index] = 1;
    if (value !== table.structs[row * structs.length + index]) {
      table.structs[row * structs.length + index] = value;
      noteValue(value, holderFor(table.objectAt(row), field), false);
      problem = codec.findOtherClass(value) ?? problem;
    }
    if (problem) this.report(field, label, problem);
  }

  /** Compares one row without generated code, and returns how many slots it put in `changed`. */
  row(table: Table, row: number): number {
    const { slots, structs } = table.schema;
    for (let i = 0; i < structs.length; i++) {
      try {
        this.struct(table, row, i, read(table.instances[row], structs[i].path));
      } catch (problem) {
        this.report(structs[i].field, structs[i].field.label, problem);
      }
    }
    let count = 0;
    for (let slot = 0; slot < slots.length; slot++) {
      try {
        const { path, codec, field } = slots[slot];
        const stated = field.reckoned ? table.substitutes[row * table.width + slot] : NaN;
        const value = Number.isNaN(stated) ? read(table.instances[row], path) : stated;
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

/** Only writes, predicted steps and clients' spawns put values into the server's fields. */
function holderFor(object: ServerObject, field: Field): Holder {
  return field.writable || object.schema.step ? holderOf(object, field) : (object.holders?.[field.index] ?? SENDER);
}

/** A number's count of steps, or NaN if it needs the codec's attention. */
function countWithin(value: number, steps: Steps): number {
  const count = countOf(value, steps);
  if (steps.wrap !== 0) return Number.isFinite(count) ? wrapCount(count, steps.wrap) : NaN;
  return count >= steps.min && count <= steps.max ? count : NaN;
}

function read(instance: unknown, path: string[]): unknown {
  let value = instance;
  for (let i = 0; i < path.length; i++) {
    if (typeof value !== "object" || value === null) wrongType(value, `an object with ${path[i]}`);
    value = (value as Members)[path[i]];
  }
  return value;
}
