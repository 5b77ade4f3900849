import { equal, type Snapshot } from "../codec/snapshot.js";
import { ABSENT, type SlotValue } from "../protocol/state-table.js";
import { readPath } from "../schema/field.js";
import type { ServerObject } from "../server/state/server-object.js";
import { fitted, IndexList } from "../util/arrays.js";
import { access, generate } from "../util/generate.js";
import { NUMBER_MARK, type RowBatch } from "./backends/row-batch.js";
import { storedValue } from "./format/write-value.js";
import type { Cell, SavedClass } from "./saved-class.js";

/** A row's state, as bits: whether it has to be written, whether its text has to be made again, and whether storage has it. */
const CHANGED = 1;
const NEW_TEXT = 2;
const STORED = 4;

type Compare = (rows: ClassRows) => void;

export interface RowContext {
  /** Throws for a value that cannot be saved. */
  capture(cell: Cell, value: unknown, before: Snapshot): Snapshot;
  /** Reading or capturing a value has thrown. Its cell keeps what it had. */
  failed(object: ServerObject, cell: Cell, problem: unknown): void;
  /** JSON for what follows an object's fields: inside their braces, and after them. */
  keptFields(object: ServerObject): string;
  rest(object: ServerObject): string;
}

/**
 * The saved objects of one class, as they were at the last commit. A row has the place that its object has in the world's table.
 * Its text has a mark for each number, so that an object which has only moved costs no more than copying its numbers.
 */
export class ClassRows {
  readonly instances: (object | null)[] = [];
  /** By cell: its number, or NaN if its value is in `others`. */
  numbers = new Float64Array();
  readonly others: SlotValue[] = [];
  states = new Uint8Array();
  private readonly objects: (ServerObject | null)[] = [];
  private readonly texts: (string | null)[] = [];
  /** The rows of the last batch. */
  private readonly taken = new IndexList();
  private readonly width: number;
  private readonly compareAll: Compare;

  constructor(
    private readonly saved: SavedClass,
    private readonly context: RowContext,
  ) {
    this.width = saved.cells.length;
    this.compareAll = compareFor(saved);
  }

  add(object: ServerObject): void {
    const { row } = object;
    const { width } = this;
    while (this.instances.length <= row) {
      for (const list of [this.instances, this.objects, this.texts]) list.push(null);
      for (let i = 0; i < width; i++) this.others.push(ABSENT);
    }
    this.states = fitted(this.states, row);
    this.numbers = fitted(this.numbers, (row + 1) * width);
    this.numbers.fill(NaN, row * width, (row + 1) * width);
    this.instances[row] = object.instance;
    this.objects[row] = object;
    this.states[row] = CHANGED | NEW_TEXT;
  }

  /** Returns whether storage may have it. */
  remove({ row }: ServerObject): boolean {
    const wasStored = (this.states[row] & STORED) !== 0;
    this.instances[row] = this.objects[row] = this.texts[row] = null;
    this.others.fill(ABSENT, row * this.width, (row + 1) * this.width);
    this.states[row] = 0;
    return wasStored;
  }

  /** Something other than its fields may have changed. */
  renewText({ row }: ServerObject): void {
    this.states[row] |= NEW_TEXT;
  }

  /** Call it after loading: the objects are stored as they are now, except for those that `differ`. */
  assumeStored(differs: (object: ServerObject) => boolean): void {
    this.compareAll(this);
    this.objects.forEach((object, row) => {
      if (object) this.states[row] = differs(object) ? STORED | CHANGED : STORED;
    });
  }

  /** The rows that have changed since the last batch. */
  takeBatch(): RowBatch | undefined {
    const { taken, texts, width } = this;
    this.compareAll(this);
    const { states, numbers } = this;
    const lines: string[] = [];
    taken.count = 0;
    for (let row = 0; row < texts.length; row++) {
      const state = states[row];
      if ((state & (CHANGED | NEW_TEXT)) === 0) continue;
      const before = texts[row];
      const text = before === null || (state & NEW_TEXT) !== 0 ? this.textOf(row) : before;
      texts[row] = text;
      states[row] = STORED;
      if ((state & CHANGED) === 0 && text === before) continue;
      lines.push(text);
      taken.push(row);
    }
    if (lines.length === 0) return undefined;
    const values = new Float64Array(lines.length * width);
    for (let i = 0, count = 0; i < taken.count; i++) {
      for (let cell = taken.items[i] * width, end = cell + width; cell < end; cell++)
        if (!Number.isNaN(numbers[cell])) values[count++] = numbers[cell];
    }
    return { className: this.saved.schema.name, text: lines.join("\n"), numbers: values };
  }

  /** The last batch may not have been stored. */
  retry(): void {
    const { items, count } = this.taken;
    for (let i = 0; i < count; i++) if (this.objects[items[i]]) this.states[items[i]] |= CHANGED;
  }

  /** Takes a value into a cell, or throws if it cannot be saved. */
  put(row: number, index: number, value: unknown): void {
    const cell = this.saved.cells[index];
    const at = row * this.width + index;
    const wasNumber = !Number.isNaN(this.numbers[at]);
    const before = wasNumber ? this.numbers[at] : this.others[at];
    const after = this.context.capture(cell, value, before === ABSENT ? undefined : before);
    if (Object.is(after, before)) return;
    const isNumber = cell.numeric && typeof after === "number" && !Number.isNaN(after);
    this.numbers[at] = isNumber ? after : NaN;
    this.others[at] = isNumber ? ABSENT : after;
    // The game may put an equal value in the place of another at every tick.
    if (before === ABSENT || !equal(before, after))
      this.states[row] |= isNumber && wasNumber ? CHANGED : CHANGED | NEW_TEXT;
  }

  /** Cell by cell, so that one which cannot be saved costs no other. */
  compareRow(row: number): void {
    this.saved.cells.forEach((cell, index) => {
      try {
        this.put(row, index, readPath(this.instances[row] as object, cell.path));
      } catch (problem) {
        this.context.failed(this.objects[row] as ServerObject, cell, problem);
      }
    });
  }

  private textOf(row: number): string {
    const object = this.objects[row] as ServerObject;
    const parts = [`${object.id}\t{"fields":{`];
    let open: string[] = [];
    let isFirst = true;
    this.saved.cells.forEach(({ path }, index) => {
      const at = row * this.width + index;
      const other = this.others[at];
      if (other === ABSENT && Number.isNaN(this.numbers[at])) return;
      let shared = 0;
      while (shared < open.length && open[shared] === path[shared]) shared++;
      const names = path.slice(shared).map((name) => `${JSON.stringify(name)}:`);
      parts.push(
        "}".repeat(open.length - shared),
        isFirst ? "" : ",",
        names.join("{"),
        other === ABSENT ? NUMBER_MARK : JSON.stringify(storedValue(other)),
      );
      open = path.slice(0, -1);
      isFirst = false;
    });
    const kept = this.context.keptFields(object);
    parts.push("}".repeat(open.length), kept && !isFirst ? "," : "", kept, "}", this.context.rest(object), "}");
    return parts.join("");
  }
}

const compares = new WeakMap<SavedClass, Compare>();

/** A loop of its own for each class, as for a send. */
function compareFor(saved: SavedClass): Compare {
  const cells = saved.cells.map(({ path, numeric }, i) => {
    const other = `if (!Object.is(value, others[base + ${i}])) rows.put(row, ${i}, value);`;
    const number = `const old = numbers[base + ${i}];
      if (typeof value === "number" && value === value && old === old) {
        if (value !== old || (value === 0 && 1 / value !== 1 / old)) { numbers[base + ${i}] = value; states[row] |= ${CHANGED}; }
      } else`;
    return `{ const value = ${access(path)}; ${numeric ? number : ""} ${other} }`;
  });
  const source = `const { instances, numbers, others, states } = rows;
    for (let row = 0; row < instances.length; row++) {
      const object = instances[row], base = row * ${saved.cells.length};
      if (object === null) continue;
      try { ${cells.join("\n")} } catch { rows.compareRow(row); }
    } // ${saved.schema.classID}`;
  const plain: Compare = (rows) => rows.instances.forEach((instance, row) => void (instance && rows.compareRow(row)));
  if (!compares.has(saved)) compares.set(saved, generate<Compare>("rows", source) ?? plain);
  return compares.get(saved) as Compare;
}
