import { owners } from "../../codec/holders.js";
import { isObject } from "../../codec/snapshot.js";
import { MASK_SLOTS } from "../../protocol/record.js";
import { OTHER, STEPPED } from "../../protocol/state-table.js";
import { readPath, type Slot, writePath } from "../../schema/field.js";
import { access, generate } from "../../util/generate.js";
import type { ClientTable } from "./table.js";

/** Puts scalars from a class's table straight into its instances. */
export interface Assigner {
  /** The slots in `mask` of one row. It throws, perhaps halfway, if a struct on the way is not its field's own. */
  one(instance: object, table: ClientTable, row: number, mask: number): void;
  /** All of the table's `updates` that need nothing else. It gives the others to `rest`. */
  all(table: ClientTable, rest: (table: ClientTable, at: number) => void): void;
}

function checkOwn(value: unknown, table: ClientTable, row: number, fieldIndex: number): void {
  const holder = table.objects[row]?.holders?.[fieldIndex];
  if (!holder || !isObject(value) || owners.get(value) !== holder) throw checkOwn;
}

const plainAssigner: Assigner = {
  one(instance, table, row, mask) {
    for (let rest = mask; rest !== 0; rest &= rest - 1) {
      const slot = 31 - Math.clz32(rest & -rest);
      const { path, field } = table.schema.slots[slot];
      for (let end = 1; end < path.length; end++)
        checkOwn(readPath(instance, path.slice(0, end)), table, row, field.index);
      if (path.length > 0) writePath(instance, path, table.get(row, slot));
    }
  },
  all(table, rest) {
    for (let at = 0; at < table.updatesEnd; at += 3) rest(table, at);
  },
};

/** Code of its own for each class keeps every property access monomorphic and every double off the heap. */
export function assignerFor(table: ClientTable): Assigner {
  const { schema, kinds, places, snapshotWidth, width, assignable } = table;
  const slots = schema.slots.slice(0, MASK_SLOTS);
  const lines = slots.map(({ path, codec: { steps } }, slot) => {
    if (path.length === 0) return "";
    const number = `numbers[base + ${slot}]`;
    const snapshot = `table.snapshots[row * ${snapshotWidth} + ${places[slot]}]`;
    const scaled = steps && steps.times !== steps.over ? `${number} * ${steps.times} / ${steps.over}` : number;
    const set = (value: string): string => `${access(path)} = ${value};`;
    const either = `if (${number} === ${number}) ${set(number)} else ${set(snapshot)}`;
    const kind = kinds[slot];
    return `if (mask & ${1 << slot}) { ${kind === STEPPED ? set(scaled) : kind === OTHER ? set(snapshot) : either} }`;
  });
  const checks = schema.structs.map(({ path, field }) => {
    const inside = ({ path: other }: Slot): boolean => path.every((name, i) => other[i] === name);
    const mask = slots.reduce((bits, slot, i) => (inside(slot) ? bits | (1 << i) : bits), 0);
    return `if (mask & ${mask}) checkOwn(${access(path)}, table, row, ${field.index});`;
  });
  const body = `const base = Math.imul(row, ${width}); ${checks.join("")} ${lines.join("")}`;
  // The ID keeps the sources of similar classes apart, and with that what the engine learns about each.
  const source = `return { one(object, table, row, mask) { const { numbers } = table; ${body} }, all(table, rest) {
    const { numbers, updates, updatesEnd, plain } = table;
    for (let at = 0; at < updatesEnd; at += 3) {
      const row = updates[at], mask = updates[at + 1], object = plain[row];
      if (object === null || mask & ~(updates[at + 2] & ${assignable})) rest(table, at);
      else try { ${body} } catch { updates[at + 2] = 0; rest(table, at); }
    }
  } } //${schema.classID}`;
  return generate<(check: typeof checkOwn) => Assigner>("checkOwn", source)?.(checkOwn) ?? plainAssigner;
}
