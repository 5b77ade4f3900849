import { any } from "./any.js";
import type { Type, ValueOf } from "./codec.js";
import { collection, nullable, struct } from "./composites.js";
import { angle, fixed, float32, number, type Range } from "./numbers.js";
import { bigint, boolean, bytes, type MaxLength, oneOf, ref, string } from "./scalars.js";

type Members = Record<string, Type>;
type StructOf<M extends Members> = { [Name in keyof M]: ValueOf<M[Name]> };
type Quaternion = { x: number; y: number; z: number; w: number };

export interface Types {
  /** Exact for every double. */
  number(): Type<number>;
  float32(): Type<number>;
  /** Whole numbers, exact up to 2⁵³ − 1. Fractions are rounded. */
  int(range?: Range): Type<number>;
  /** Rounded to the nearest multiple of `step`. Steady movement costs a few bits. */
  fixed(step: number, range?: Range): Type<number>;
  /** Radians in `bits` bits (default 12). They arrive within (−π, π]. */
  angle(bits?: number): Type<number>;
  boolean(): Type<boolean>;
  /** `max` counts as `length` does. */
  string(options?: MaxLength): Type<string>;
  bytes(options?: MaxLength): Type<Uint8Array>;
  bigint(): Type<bigint>;
  enum<const T extends string | number | boolean | null>(values: readonly T[]): Type<T>;
  /** Also takes `undefined`, which arrives as `null`. */
  nullable<T>(type: Type<T>): Type<T | null>;
  /** An object with these members, updated in place. The receiver calls `make` when it needs a new one. */
  struct<M extends Members>(members: M): Type<StructOf<M>>;
  struct<M extends Members, Made extends StructOf<M>>(members: M, make: () => Made): Type<Made>;
  /** A unit quaternion's `x`, `y`, `z` and `w`, each to 1/32768. */
  quaternion<Made extends Quaternion = Quaternion>(make?: () => Made): Type<NoInfer<Made>>;
  array<T>(item: Type<T>, options?: MaxLength): Type<T[]>;
  set<T>(item: Type<T>, options?: MaxLength): Type<Set<T>>;
  map<K, V>(key: Type<K>, value: Type<V>, options?: MaxLength): Type<Map<K, V>>;
  /** Another synchronised object. It reads `null` on a client that cannot see its target. */
  ref<T extends object>(target: () => abstract new () => T): Type<T | null>;
  /** Scalars, `null`, `undefined`, dates, bytes, plain objects, collections and references, nested freely. */
  any<T = unknown>(): Type<NoInfer<T>>;
}

/** The types of fields and messages. */
export const t = {
  number: () => number,
  float32: () => float32,
  int: (range?: Range) => fixed("int", 1, range),
  fixed: (step: number, range?: Range) => fixed("fixed", step, range),
  angle: (bits = 12) => angle(bits),
  boolean: () => boolean,
  string,
  bytes,
  bigint: () => bigint,
  enum: oneOf,
  nullable,
  struct,
  quaternion(make?: () => object) {
    const part = fixed("fixed", 2 ** -15, { min: -1, max: 1 });
    return { ...struct({ x: part, y: part, z: part, w: part }, make), signature: "quaternion" };
  },
  array: (item: Type, options?: MaxLength) => collection("array", [item], options),
  set: (item: Type, options?: MaxLength) => collection("set", [item], options),
  map: (key: Type, value: Type, options?: MaxLength) => collection("map", [key, value], options),
  ref,
  any: () => any,
} satisfies Record<keyof Types, unknown> as Types;
