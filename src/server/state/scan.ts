import type { Collection } from "../../codec/capture-collection.js";
import type { Codec, Steps } from "../../codec/codec.js";
import { QUICK_COUNT } from "../../codec/types/numbers.js";
import { MASK_SLOTS, MAX_DELTA } from "../../protocol/record.js";
import { DOUBLE, SINGLE, STEPPED } from "../../protocol/state-table.js";
import { access, generate } from "../../util/generate.js";
import type { Comparer } from "./compare.js";
import { addShortcuts, isExtra } from "./generated-compare.js";
import { commitSource, SURPRISES, surpriseBits } from "./record-writer.js";
import type { Table } from "./table.js";

/**
 * Compares the rows `first`, `first + stride` … that are in `state` with their objects, and commits what differs. With
 * `probe` it commits nothing, and returns whether anything differs.
 */
export type Scan = (
  table: Table,
  comparer: Comparer,
  first: number,
  stride: number,
  state: number,
  probe: boolean,
) => boolean;

const plainScan: Scan = (table, comparer, first, stride, state, probe) => {
  for (let row = first; row < table.rows; row += stride) {
    const count = table.states[row] === state ? comparer.row(table, row) : 0;
    if (count > 0 && probe) return true;
    if (count > 0) table.records.commit(row, count);
  }
  return false;
};

/** A member that is added to an otherwise unchanged item of a collection is looked for once in this many sends. */
const THOROUGH_SENDS = 16;

/*
 * The generated loop keeps, for one row: `count` and `changed`, as `RecordWriter.commit` wants them, and `mask`, the changed
 * slots as bits. A change that is anything but a small surprise in an open, stepped slot makes `mask` negative.
 */
const cell = (slot: number): string => `(base + ${slot}) | 0`;
const take = (slot: number): string => `next[${slot}] = number; changed[count++] = ${slot};`;
const ask = (slot: number): string =>
  `if (comparer.slot(table, row, ${slot}, value)) { changed[count++] = ${slot}; mask = -1; }`;

function canRepeat({ kinds, open }: Table, slot: number): boolean {
  return slot < MASK_SLOTS && kinds[slot] === STEPPED && open[slot] !== 0;
}

function compareStepped(table: Table, slot: number, { scale, min, max, wrap }: Steps): string {
  const low = wrap ? 1 - QUICK_COUNT : Math.max(min, 1 - QUICK_COUNT);
  const high = wrap ? QUICK_COUNT - 1 : Math.min(max, QUICK_COUNT - 1);
  const predict = `
    const delta = ((number - old) << ${wrap}) >> ${wrap};
    surprise${slot} = (delta - deltas[${cell(slot)}]) | 0;
    const small = Math.abs(number - old) < ${MAX_DELTA} && Math.abs(surprise${slot}) < ${SURPRISES};
    mask |= small ? ${1 << slot} : -1;`;
  // An angle is often kept from 0 up, and so a whole turn above its count.
  const near = (turn: string): string => `Math.abs(value * ${scale} - old${turn}) < 0.49`;
  // Most slots have not moved, and that takes no rounding to see.
  return `const old = numbers[${cell(slot)}];
    if (typeof value !== "number") { ${ask(slot)} }
    else if (${scale === 1 ? "value !== old" : `!(${near("")}${wrap ? ` || ${near(` - ${2 ** (32 - wrap)}`)}` : ""})`}) {
      let number = Math.floor(value * ${scale} + 0.5);
      if (number >= ${low} && number <= ${high}) {
        ${wrap ? `number = 0 - (((0 - (number | 0)) << ${wrap}) >> ${wrap});` : ""}
        if (number !== old) { ${take(slot)} ${canRepeat(table, slot) ? predict : "mask = -1;"} }
      } else ${ask(slot)}
    }`;
}

function compareOther({ kinds, places, snapshotWidth, schema }: Table, slot: number): string {
  const old = `snapshots[row * ${snapshotWidth} + ${places[slot]}]`;
  if ((schema.slots[slot].codec as Collection).findSuspects) {
    return `const old = ${old}, suspects = value !== undefined && old.live === value ? codecs[${slot}].findSuspects(value, old, (row + log.sends) % ${THOROUGH_SENDS} === 0) : undefined;
      if (suspects !== null && comparer.collection(table, row, ${slot}, value, suspects)) { changed[count++] = ${slot}; mask = -1; }`;
  }
  // Spelt out for booleans, as a general comparison is a call.
  const compare = `if (value === true ? ${old} !== true : value === false ? ${old} !== false : !Object.is(value, ${old})) {
    ${ask(slot)}
  }`;
  if (kinds[slot] !== DOUBLE && kinds[slot] !== SINGLE) return compare;
  return `if (typeof value === "number" && value === value) {
    const number = ${kinds[slot] === SINGLE ? "Math.fround(value)" : "value"}, old = numbers[${cell(slot)}];
    if (number !== old || (number === 0 && 1 / number !== 1 / old)) { ${take(slot)} mask = -1; }
  } else ${compare}`;
}

/** Leaves a flat struct to the comparer only if it is another instance, or may have gained a member. */
function compareStruct({ schema: { structs } }: Table, index: number): string {
  const { path, codec } = structs[index];
  const ask = `comparer.struct(table, row, ${index}, value);`;
  const members = `else if (table.hasExtraMember[${index}] === 0) for (const name in value) {
    if (${isExtra(codec, "value")}) { ${ask} break; }
  }`;
  return `{ const value = ${access(path)};
    if (value !== table.structs[row * ${structs.length} + ${index}]) ${ask} ${codec.closed ? members : ""} }`;
}

/** Rooms of one game share their loops, which are then compiled once and stay in the processor's cache. */
const scans = new WeakMap<object, { source: string; codecs: Codec[]; scan: Scan }>();

/** A loop of its own for each class keeps every property access monomorphic and every double off the heap. */
export function scanFor(table: Table): Scan {
  const { slots, classID, Class } = table.schema;
  for (const { codec } of slots) addShortcuts(codec);
  const repeatable = slots.map((_, slot) => slot).filter((slot) => canRepeat(table, slot));
  const comparisons = slots.map(({ path, field, codec: { steps } }, slot) => {
    const stated = `table.substitutes[${cell(slot)}]`;
    const value = field.reckoned ? `Number.isNaN(${stated}) ? ${access(path)} : ${stated}` : access(path);
    return `{ const value = ${value}; ${steps ? compareStepped(table, slot, steps) : compareOther(table, slot)} }`;
  });
  const source = `return (table, comparer, first, stride, state, probe) => {
    const { instances, states, numbers, snapshots, deltas, stamps, masks, indexes, takesWrites, changed, next, rows, log } = table;
    const { records, stamp, previousTick } = log;
    for (let row = first; row < rows; row += stride) {
      if (states[row] !== state) continue;
      const object = instances[row], base = Math.imul(row, ${table.width});
      let count = 0, mask = 0 ${repeatable.map((slot) => `, surprise${slot} = 0`).join("")};
      try {
        ${table.schema.structs.map((_, index) => compareStruct(table, index)).join("\n")}
        ${comparisons.join("\n")}
      } catch {
        count = comparer.row(table, row);
        mask = -1;
      }
      if (count === 0) continue;
      if (probe) return true;
      ${commitSource(repeatable)}
    }
    return false;
  }; // ${classID}: engines pool what they learn about functions of the same source.`;
  const codecs = slots.map(({ codec }) => codec);
  const known = scans.get(Class);
  if (
    known?.source === source &&
    known.codecs.every((codec, i) => codec === codecs[i] || !(codec as Collection).findSuspects)
  )
    return known.scan;
  const scan =
    generate<(bits: Int32Array, codecs: Codec[]) => Scan>("surpriseBits, codecs", source)?.(surpriseBits(), codecs) ??
    plainScan;
  scans.set(Class, { source, codecs, scan });
  return scan;
}
