import { Capture, type Codec, type References, Unfit, wrongType } from "../codec/codec.js";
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
    const cell = row * table.width + slot;
    const { field, label, codec } = table.schema.slots[slot];
    const before = table.get(cell, slot) as Snapshot;
    const snapshot = this.value(field, label, codec, value, before);
    if (snapshot === ABSENT || Object.is(snapshot, before)) return false;
    table.next[slot] = table.numberFor(slot, snapshot);
    table.nextCells[slot] = snapshot;
    return true;
  }

  /** Compares one row without generated code, and returns how many slots it put in `changed`. */
  row(table: Table, row: number): number {
    const { slots } = table.schema;
    let count = 0;
    for (let slot = 0; slot < slots.length; slot++) {
      try {
        if (this.slot(table, row, slot, read(table.objects[row], slots[slot].path))) table.changed[count++] = slot;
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
function compareSlot({ path, codec }: Slot, slot: number, kind: number): string {
  const old = `numbers[base + ${slot}]`;
  const take = (value: string): string => `{ next[${slot}] = ${value}; changed[count++] = ${slot}; }`;
  const ask = `if (comparer.slot(table, row, ${slot}, value)) changed[count++] = ${slot};`;
  let compare = `if (value !== cells[base + ${slot}] || value === 0) { ${ask} }`;
  if (codec.steps) {
    const { scale, min, max, wrap } = codec.steps;
    const [low, high] = wrap ? [-(2 ** 53), 2 ** 53] : [min, max];
    compare = `if (typeof value === "number" && (number = Math.round(value * ${scale})) >= ${low} && number <= ${high}) {
      ${wrap ? `number = 0 - (((0 - (number | 0)) << ${wrap}) >> ${wrap});` : ""}
      if (number !== ${old}) ${take("number")}
    } else ${ask}`;
  } else if (kind === DOUBLE || kind === SINGLE) {
    compare = `if (typeof value === "number" && value === value) {
      number = ${kind === SINGLE ? "Math.fround(value)" : "value"};
      if (number !== ${old} || (number === 0 && !Object.is(number, ${old}))) ${take("number")}
    } else ${compare}`;
  }
  return `{ const value = ${access(path)}; let number; ${compare} }`;
}

/** A loop of its own for each class keeps every property access monomorphic and every double off the heap. */
export function scanFor(table: Table): Scan {
  const body = `
    const { objects, states, numbers, cells, changed, next, rows } = table;
    for (let row = first; row < rows; row += stride) {
      if (states[row] !== state) continue;
      const object = objects[row], base = row * ${table.width};
      let count = 0;
      try {
        ${table.schema.slots.map((slot, i) => compareSlot(slot, i, table.kinds[i])).join("\n")}
      } catch {
        count = comparer.row(table, row);
      }
      if (count > 0) table.commit(row, count);
    }
    // ${table.schema.classID}: engines share what they learn between functions of the same source.`;
  return generate<Scan>("table, comparer, first, stride, state", body) ?? plainScan;
}
