import { MASK_SLOTS } from "../protocol/record.js";
import { OTHER, Slots } from "../protocol/slots.js";
import { access, generate } from "../schema/generate.js";
import type { Schema } from "../schema/schema.js";

/** Copies the slots in `mask` from the row at `base` into the instance. */
type Assign = (object: object, numbers: Float64Array, base: number, mask: number) => void;

/** The server's values for one class, as a client has them. */
export class ClientTable extends Slots {
  /** Scratch space for a record's list of slots or fields. */
  readonly list: Int32Array;
  readonly fieldList: Int32Array;
  /** The slots that `assign` can handle, as bits. None where code cannot be generated. */
  readonly assignable: number = 0;
  readonly assign: Assign | undefined;

  constructor(schema: Schema) {
    super(schema);
    this.list = new Int32Array(this.width);
    this.fieldList = new Int32Array(schema.fields.length);
    let assignable = 0;
    const lines = schema.slots.slice(0, MASK_SLOTS).map(({ path, codec: { steps }, field }, slot) => {
      if (this.kinds[slot] === OTHER || field.hasSetter) return "";
      assignable |= 1 << slot;
      const scale = steps && steps.times !== steps.over ? ` * ${steps.times} / ${steps.over}` : "";
      return `if (mask & ${1 << slot}) ${access(path)} = numbers[base + ${slot}]${scale};`;
    });
    // The ID keeps the sources of similar classes apart, and with that what the engine learns about each.
    this.assign = generate<Assign>("object, numbers, base, mask", `${lines.join("")}//${schema.classID}`);
    if (this.assign) this.assignable = assignable;
  }
}
