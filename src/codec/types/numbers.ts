import { checkKeys, checkOption, malformed } from "../../errors.js";
import type { BitReader, ValueLimits } from "../bit-reader.js";
import { type BitWriter, widthOf } from "../bit-writer.js";
import { type Codec, type Steps, Unfit, wrongType } from "../codec.js";
import { type TypeDescription, wordsFor } from "../type-description.js";

export interface Range {
  min?: number;
  max?: number;
}

/** Brings an angle's count into (−half a turn, half a turn], the range of `Math.atan2`. */
export function wrapCount(count: number, wrap: number): number {
  return (0 - (((0 - count) << wrap) >> wrap)) | 0;
}

/** Counts up to this size are rounded by `Math.floor(x + 0.5)`, which is much faster than `Math.round`. */
export const QUICK_COUNT = 2 ** 51;

export function countOf(value: number, { scale }: Steps): number {
  const scaled = value * scale;
  return Math.abs(scaled) < QUICK_COUNT ? Math.floor(scaled + 0.5) : Math.round(scaled);
}

export function valueOfCount(count: number, steps: Steps): number {
  return (count * steps.times) / steps.over + 0;
}

export function writeCount(writer: BitWriter, count: number, { min, width }: Steps): void {
  if (width === 0) writer.int(count);
  else writer.bits((count - min) | 0, width);
}

export function readCount(reader: BitReader, { min, max, width }: Steps): number {
  const count = width === 0 ? reader.int() : reader.wide(width) + min;
  if (count < min || count > max) malformed("a number is outside its range");
  return count;
}

/** Whether `value` rounds to the same step as `before`, and for an angle, in any turn. */
function staysAt(value: number, before: number, { scale, wrap }: Steps): boolean {
  const distance = Math.floor(value * scale + 0.5) - Math.floor(before * scale + 0.5);
  return Math.abs(value * scale) < 2 ** 48 && (wrap ? distance << wrap === 0 : distance === 0);
}

function stepped(description: TypeDescription, range: Omit<Steps, "width">): Codec {
  const { min, max, wrap } = range;
  const steps: Steps = { ...range, width: max - min < 2 ** 32 ? widthOf(max - min) || 1 : 0 };
  const clamped = new Unfit("out-of-range", `is outside ${wordsFor(description)}, and was clamped`);
  return {
    description,
    steps,
    rounds: true,
    zero: () => valueOfCount(Math.min(Math.max(0, min), max), steps),
    capture(value, before, capture) {
      if (typeof value !== "number") return wrongType(value, "a number");
      // `before` is on the heap already, and a new result would have to be put there.
      if (typeof before === "number" && staysAt(value, before, steps)) return before;
      const count = countOf(value, steps);
      if (Number.isNaN(count) || ((wrap || capture.limits.lenient) && !Number.isFinite(count)))
        return wrongType(value, "a finite number");
      if (wrap) return valueOfCount(wrapCount(count, wrap), steps);
      if ((count >= min && count <= max) || capture.limits.lenient) return valueOfCount(count, steps);
      capture.repair = clamped;
      return valueOfCount(Math.min(Math.max(count, min), max), steps);
    },
    write: (writer, value) => writeCount(writer, countOf(value as number, steps), steps),
    read: (reader) => valueOfCount(readCount(reader, steps), steps),
  };
}

export function fixed(name: "int" | "fixed", step: number, range: Range = {}): Codec {
  checkKeys(`t.${name}`, range, ["min", "max"]);
  const { min = -Infinity, max = Infinity } = range;
  checkOption(step > 0 && Number.isFinite(step), `t.fixed needs a step above zero, not ${step}`);
  // Dividing by 10 gives 0.3 where multiplying by 0.1 gives 0.30000000000000004.
  const inverse = Math.round(1 / step);
  const divides = Math.abs(inverse * step - 1) < 1e-12;
  const scale = divides ? inverse : 1 / step;
  // Beyond 2⁵⁰ steps, scaling a value up and down again could move it.
  const most = step === 1 ? Number.MAX_SAFE_INTEGER : 2 ** 50;
  const steps = {
    scale,
    times: divides ? 1 : step,
    over: divides ? inverse : 1,
    min: Math.max(Math.ceil(min * scale - 1e-6) + 0, -most),
    max: Math.min(Math.floor(max * scale + 1e-6), most),
    wrap: 0,
  };
  checkOption(steps.min <= steps.max, `t.${name} has no value between min ${min} and max ${max}`);
  const bound = (value: number): number | undefined => (Number.isFinite(value) ? value : undefined);
  return stepped({ kind: name, size: name === "fixed" ? step : undefined, min: bound(min), max: bound(max) }, steps);
}

export function angle(bits: number): Codec {
  checkOption(Number.isInteger(bits) && bits >= 1 && bits <= 24, `t.angle takes 1 to 24 bits, not ${bits}`);
  const half = 2 ** (bits - 1);
  const steps = { scale: half / Math.PI, times: Math.PI, over: half, min: 1 - half, max: half, wrap: 32 - bits };
  return stepped({ kind: "angle", size: bits }, steps);
}

export function checkFinite(value: number, limits: ValueLimits): number {
  if (limits.finite && !Number.isFinite(value)) wrongType(value, "a finite number");
  return value;
}

export function isWhole(value: number): boolean {
  return Number.isSafeInteger(value) && !Object.is(value, -0);
}

export const number: Codec = {
  description: { kind: "number" },
  zero: () => 0,
  float: 64,
  capture: (value, _before, { limits }) =>
    typeof value === "number" ? checkFinite(value, limits) : wrongType(value, "a number"),
  write(writer, value) {
    if (writer.flag(isWhole(value as number))) writer.int(value as number);
    else writer.float64(value as number);
  },
  read: (reader) => (reader.flag() ? reader.int() : checkFinite(reader.float64(), reader.limits)),
};

export const float32: Codec = {
  description: { kind: "float32" },
  zero: () => 0,
  float: 32,
  rounds: true,
  capture(value, before, { limits }) {
    if (typeof value !== "number") return wrongType(value, "a number");
    return before && Math.fround(value) === before ? before : checkFinite(Math.fround(value), limits);
  },
  write: (writer, value) => writer.float32(value as number),
  read: (reader) => checkFinite(reader.float32(), reader.limits),
};
