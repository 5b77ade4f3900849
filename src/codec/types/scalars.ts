import { checkKeys, checkOption, malformed } from "../../errors.js";
import { widthOf } from "../bit-writer.js";
import { type Codec, checkLength, wrongType } from "../codec.js";
import { Ref, type Snapshot } from "../snapshot.js";

export interface MaxLength {
  max?: number;
}

export function maxOf(name: string, options: MaxLength): number | undefined {
  checkKeys(name, options, ["max"]);
  const { max } = options;
  checkOption(
    max === undefined || (Number.isInteger(max) && max >= 0),
    `The max of ${name} must be a whole number, not ${max}`,
  );
  return max;
}

export const boolean: Codec = {
  description: { kind: "boolean" },
  zero: () => false,
  capture: (value) => (typeof value === "boolean" ? value : wrongType(value, "a boolean")),
  write: (writer, value) => void writer.flag(value as boolean),
  read: (reader) => reader.flag(),
};

/** A boolean to the wire. A predicted set tells it from one by its description. */
export function press(): Codec {
  return { ...boolean, description: { kind: "press" } };
}

export function string(options: MaxLength = {}): Codec {
  const max = maxOf("string", options);
  return {
    description: { kind: "string", max },
    zero: () => "",
    capture(value, before, { limits }) {
      if (typeof value !== "string") return wrongType(value, "a string");
      if (value === before) return before;
      checkLength(value.length, max, limits);
      // UTF-8 cannot carry half a surrogate pair, so the snapshot holds what will arrive. With `u`, whole pairs do not match.
      return value.replace(/[\ud800-\udfff]/gu, "\ufffd");
    },
    write: (writer, value) => writer.string(value as string),
    read(reader) {
      const value = reader.string();
      checkLength(value.length, max, reader.limits);
      return value;
    },
  };
}

/** Travels as hexadecimal digits, which unlike decimal ones convert in linear time. */
export const bigint: Codec = {
  description: { kind: "bigint" },
  zero: () => 0n,
  capture(value, before, { limits }) {
    if (typeof value !== "bigint") return wrongType(value, "a bigint");
    if (value !== before) checkLength(value.toString(16).length, undefined, limits);
    return value;
  },
  write(writer, snapshot) {
    const value = snapshot as bigint;
    const digits = (writer.flag(value < 0n) ? -value : value).toString(16);
    writer.uint(digits.length);
    for (const digit of digits) writer.bits(Number.parseInt(digit, 16), 4);
  },
  read(reader) {
    const negative = reader.flag();
    const length = reader.count(4);
    checkLength(length, undefined, reader.limits);
    const size = BigInt(`0x0${Array.from({ length }, () => reader.bits(4).toString(16)).join("")}`);
    return negative ? -size : size;
  },
};

export interface EnumCodec extends Codec {
  readonly values: readonly Snapshot[];
}

export function oneOf(given: readonly (string | number | boolean | null)[]): EnumCodec {
  checkOption(Array.isArray(given) && given.length > 0, "t.enum needs a list of at least one value");
  const values = [...given];
  const indexes = new Map<unknown, number>(values.map((value, index) => [value, index]));
  const width = widthOf(values.length - 1) || 1;
  const list = JSON.stringify(values);
  return {
    description: { kind: "enum", values },
    values,
    zero: () => values[0],
    capture(value) {
      const index = indexes.get(value);
      return index === undefined ? wrongType(value, `one of ${list}`) : values[index];
    },
    write: (writer, value) => writer.wide(indexes.get(value) as number, width),
    read(reader) {
      const index = reader.wide(width);
      return index < values.length ? values[index] : malformed("a value is not in its enum");
    },
  };
}

export function ref(target: () => abstract new () => object): Codec {
  checkOption(
    typeof target === "function" && !target.prototype?.create,
    "t.ref takes a function that returns the class: write t.ref(() => Ship)",
  );
  return {
    description: { kind: "ref" },
    zero: () => null,
    refers: "always",
    capture(value, before, capture) {
      const { references } = capture;
      if (value === null || value === undefined)
        return before instanceof Ref && references.hides(before) ? before : null;
      const found = value instanceof target() && references.refTo(value, capture);
      if (!found) return wrongType(value, `a ${target().name} or null`);
      return before instanceof Ref && before.id === found.id ? before : found;
    },
    write: (writer, snapshot) => writer.uint((snapshot as Ref | null)?.id ?? 0),
    read(reader) {
      const id = reader.uint();
      return id === 0 ? null : new Ref(id);
    },
  };
}
