import { Capture, type Codec, type References, type Steps, Unfit, wrongType } from "../codec/codec.js";
import { countOf, QUICK_COUNT, wrapCount } from "../codec/numbers.js";
import type { Snapshot } from "../codec/snapshot.js";
import { callbackFailed } from "../errors.js";
import { ABSENT, DOUBLE, SINGLE } from "../protocol/slots.js";
import type { Field, Members, Slot } from "../schema/field.js";
import { access, generate } from "../schema/generate.js";
import type { Problems } from "./problems.js";
import type { Table } from "./table.js";

/** Compares the rows `first`, `first + stride` … that are in `state` with their objects, and commits what differs. */
export type Scan = (table: Table, comparer: Comparer, first: number, stride: number, state: number) => void;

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
        const { path, codec } = slots[slot];
        const value = read(table.objects[row], path);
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

const plainScan: Scan = (table, comparer, first, stride, state) => {
  for (let row = first; row < table.rows; row += stride) {
    const count = table.states[row] === state ? comparer.row(table, row) : 0;
    if (count > 0) table.commit(row, count);
  }
};

/** Source code that settles the usual cases of one slot on the spot, and asks the comparer about the rest. */
function compareSlot({ path, codec }: Slot, slot: number, { kinds, places, snapshotWidth }: Table): string {
  const old = `numbers[(base + ${slot}) | 0]`;
  const snapshot = `snapshots[row * ${snapshotWidth} + ${places[slot]}]`;
  const take = `{ next[${slot}] = number; changed[count++] = ${slot}; }`;
  const ask = `if (comparer.slot(table, row, ${slot}, value)) changed[count++] = ${slot};`;
  // Spelt out for booleans, as a general comparison is a call.
  let compare = `if (value === true ? ${snapshot} !== true : value === false ? ${snapshot} !== false
    : !Object.is(value, ${snapshot})) { ${ask} }`;
  if (codec.steps) {
    const { scale, min, max, wrap } = codec.steps;
    const low = wrap ? 1 - QUICK_COUNT : Math.max(min, 1 - QUICK_COUNT);
    const high = wrap ? QUICK_COUNT - 1 : Math.min(max, QUICK_COUNT - 1);
    const count = `Math.floor(value * ${scale} + 0.5)`;
    compare = `if (typeof value === "number" && (number = ${count}) >= ${low} && number <= ${high}) {
      ${wrap ? `number = 0 - (((0 - (number | 0)) << ${wrap}) >> ${wrap});` : ""}
      if (number !== ${old}) ${take}
    } else ${ask}`;
    // Most slots have not moved, and that takes no rounding to see.
    const near = scale === 1 ? `value === ${old}` : `Math.abs(value * ${scale} - ${old}) < 0.49`;
    compare = `if (!(typeof value === "number" && ${near})) { ${compare} }`;
  } else if (kinds[slot] === DOUBLE || kinds[slot] === SINGLE) {
    compare = `if (typeof value === "number" && value === value) {
      number = ${kinds[slot] === SINGLE ? "Math.fround(value)" : "value"};
      if (number !== ${old} || (number === 0 && 1 / number !== 1 / ${old})) ${take}
    } else ${compare}`;
  }
  return `{ const value = ${access(path)}; let number; ${compare} }`;
}

/** A loop of its own for each class keeps every property access monomorphic and every double off the heap. */
export function scanFor(table: Table): Scan {
  const body = `
    const { objects, states, numbers, snapshots, changed, next, rows } = table;
    for (let row = first; row < rows; row += stride) {
      if (states[row] !== state) continue;
      const object = objects[row], base = Math.imul(row, ${table.width});
      let count = 0;
      try {
        ${table.schema.slots.map((slot, i) => compareSlot(slot, i, table)).join("\n")}
      } catch {
        count = comparer.row(table, row);
      }
      if (count > 0) table.commit(row, count);
    }
    // ${table.schema.classID}: engines share what they learn between functions of the same source.`;
  return generate<Scan>("table, comparer, first, stride, state", body) ?? plainScan;
}
