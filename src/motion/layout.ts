import type { Codec } from "../codec/codec.js";
import { type Field, isFlat, type Members, writePath } from "../schema/field.js";
import type { Schema } from "../schema/schema.js";
import { access, generate } from "../util/generate.js";

const TURN = 2 * Math.PI;

/** The change from one number to another. For an angle it is the short way round. */
export function change(from: number, to: number, isAngle: boolean): number {
  const difference = to - from;
  return isAngle ? difference - TURN * Math.round(difference / TURN) : difference;
}

export function wrapAngle(angle: number): number {
  return angle > Math.PI || angle <= -Math.PI ? angle - TURN * Math.ceil((angle - Math.PI) / TURN) : angle;
}

/** How the slots of one class move on a screen. Lists are of slots, and typed arrays are by slot. */
export class Layout {
  readonly width: number;
  /** A table's number is `times / over` of the value. */
  readonly times: Float64Array;
  readonly over: Float64Array;
  readonly isAngle: Uint8Array;
  /** The slots that can hold one of the game's numbers, and those of them that are interpolated or reckoned. */
  readonly numeric: number[] = [];
  readonly interpolated: number[] = [];
  readonly reckoned: number[] = [];
  /** The first of the four slots of each smoothed quaternion. */
  readonly quaternions: number[] = [];
  /** Puts the numbers that are not NaN into an object. Generated, as a double assigned by name would be garbage. */
  readonly assign: (instance: object, values: Float64Array) => void;
  /** Fills `object` from `own` in the fields that are marked, by index, and from `late` in the others. */
  readonly mix: (instance: Members, late: Members, own: Members, marks: Uint8Array) => void;

  constructor(readonly schema: Schema) {
    const { slots } = schema;
    this.width = slots.length;
    this.times = Float64Array.from(slots, ({ codec }) => codec.steps?.times ?? 1);
    this.over = Float64Array.from(slots, ({ codec }) => codec.steps?.over ?? 1);
    this.isAngle = Uint8Array.from(slots, ({ codec }) => (codec.steps?.wrap ? 1 : 0));
    slots.forEach(({ path, codec, field }, slot) => {
      if (path.length === 0 || !(codec.steps || codec.float)) return;
      this.numeric.push(slot);
      if (field.smooth) (field.reckoned ? this.reckoned : this.interpolated).push(slot);
    });
    for (const field of schema.fields) if (field.smooth) this.findQuaternions(field.codec, field.firstSlot);
    const lines = this.numeric.map(
      (slot) => `if (values[${slot}] === values[${slot}]) ${access(slots[slot].path)} = values[${slot}];`,
    );
    this.assign =
      generate("object, values", `${lines.join("")}//${schema.classID}`) ??
      ((instance, values) => {
        for (const slot of this.numeric)
          if (!Number.isNaN(values[slot])) writePath(instance, slots[slot].path, values[slot]);
      });
    const choices = schema.fields.map(({ name, index }) => {
      const key = `[${JSON.stringify(name)}]`;
      return `if (marks[${index}]) object${key} = own${key}; else object${key} = late${key};`;
    });
    this.mix =
      generate("object, late, own, marks", `${choices.join("")}//${schema.classID}`) ??
      ((instance, late, own, marks) => {
        for (const { name, index } of schema.fields) instance[name] = (marks[index] ? own : late)[name];
      });
  }

  fieldOf(slot: number): Field {
    return this.schema.slots[slot].field;
  }

  /** Returns the slot after those of `codec`. */
  private findQuaternions(codec: Codec, first: number): number {
    if (codec.description.kind === "quaternion") this.quaternions.push(first);
    return isFlat(codec) ? codec.parts.reduce((slot, member) => this.findQuaternions(member, slot), first) : first + 1;
  }
}

const layouts = new WeakMap<Schema, Layout>();

export function layoutOf(schema: Schema): Layout {
  const layout = layouts.get(schema) ?? new Layout(schema);
  layouts.set(schema, layout);
  return layout;
}
