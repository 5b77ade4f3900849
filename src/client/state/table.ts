import { type Holder, owners } from "../../codec/holders.js";
import { MASK_SLOTS } from "../../protocol/record.js";
import { ABSENT, OTHER, STEPPED, StateTable } from "../../protocol/state-table.js";
import { readPath, type Slot, writePath } from "../../schema/field.js";
import type { Schema } from "../../schema/schema.js";
import { access, generate } from "../../util/generate.js";

/**
 * Copies the slots in `mask`, which hold scalars, from a row into its instance. It throws, perhaps halfway, if a struct on
 * the way is not its field's own.
 */
type Assign = (instance: object, table: ClientTable, row: number, mask: number, holders: Holder[] | null) => void;

function checkOwn(value: unknown, holder: Holder | undefined): void {
  if (!holder || owners.get(value as object) !== holder) throw checkOwn;
}

const plainAssign: Assign = (instance, table, row, mask, holders) => {
  for (let rest = mask; rest !== 0; rest &= rest - 1) {
    const slot = 31 - Math.clz32(rest & -rest);
    const { path, field } = table.schema.slots[slot];
    for (let end = 1; end < path.length; end++)
      checkOwn(readPath(instance, path.slice(0, end)), holders?.[field.index]);
    if (path.length > 0) writePath(instance, path, table.get(row, slot));
  }
};

/** The server's values for one class, as a client has them. */
export class ClientTable extends StateTable {
  /** Scratch space for a record's list of slots or fields. */
  readonly list: Int32Array;
  readonly fieldList: Int32Array;
  /** The slots that `assign` may be given, as bits, and those among them that are a whole field. */
  readonly assignable: number;
  private readonly wholeFields: number;
  /** The stepped slots, as bits. */
  readonly stepped: number;
  readonly assign: Assign;

  constructor(schema: Schema) {
    // A first state comes all at once, and growing in small steps would copy it many times over.
    super(schema, 2);
    this.list = new Int32Array(this.width);
    this.fieldList = new Int32Array(schema.fields.length);
    let assignable = 0;
    let wholeFields = 0;
    const lines = schema.slots.slice(0, MASK_SLOTS).map(({ path, codec: { steps }, field }, slot) => {
      if (!field.hasSetter) assignable |= 1 << slot;
      if (path.length === 0) return "";
      if (path.length === 1) wholeFields |= 1 << slot;
      const number = `numbers[base + ${slot}]`;
      const snapshot = `table.snapshots[row * ${this.snapshotWidth} + ${this.places[slot]}]`;
      const scaled = steps && steps.times !== steps.over ? `${number} * ${steps.times} / ${steps.over}` : number;
      const set = (value: string): string => `${access(path)} = ${value};`;
      const either = `if (${number} === ${number}) ${set(number)} else ${set(snapshot)}`;
      const kind = this.kinds[slot];
      return `if (mask & ${1 << slot}) { ${kind === STEPPED ? set(scaled) : kind === OTHER ? set(snapshot) : either} }`;
    });
    this.assignable = assignable;
    this.stepped = this.kinds
      .slice(0, MASK_SLOTS)
      .reduce((mask, kind, slot) => (kind === STEPPED ? mask | (1 << slot) : mask), 0);
    this.wholeFields = wholeFields & assignable;
    const checks = schema.structs.map(({ path, field }) => {
      const inside = ({ path: other }: Slot): boolean => path.every((name, i) => other[i] === name);
      const slots = schema.slots
        .slice(0, MASK_SLOTS)
        .reduce((mask, slot, i) => (inside(slot) ? mask | (1 << i) : mask), 0);
      return `if (mask & ${slots}) checkOwn(${access(path)}, holders[${field.index}]);`;
    });
    // The ID keeps the sources of similar classes apart, and with that what the engine learns about each.
    const body = `const { numbers } = table, base = row * ${this.width}; ${checks.join("")} ${lines.join("")}`;
    const source = `return (object, table, row, mask, holders) => { ${body} } //${schema.classID}`;
    this.assign = generate<(check: typeof checkOwn) => Assign>("checkOwn", source)?.(checkOwn) ?? plainAssign;
  }

  /** The slots of a row that are a whole field and hold a scalar, as bits. */
  scalarFields(row: number): number {
    let mask = this.wholeFields;
    for (let rest = mask; rest !== 0; rest &= rest - 1) {
      const slot = 31 - Math.clz32(rest & -rest);
      if (!Number.isNaN(this.numbers[row * this.width + slot])) continue;
      const snapshot = this.snapshot(row, slot);
      if (snapshot === ABSENT || (typeof snapshot === "object" && snapshot !== null)) mask ^= 1 << slot;
    }
    return mask;
  }
}
