import type { Type, ValueOf } from "./codec.js";
import { any } from "./types/any.js";
import { CollectionCodec } from "./types/collections.js";
import { lazy } from "./types/lazy.js";
import { nullable } from "./types/nullable.js";
import { angle, fixed, float32, number, type Range } from "./types/numbers.js";
import { bigint, boolean, type MaxLength, oneOf, press, ref, string } from "./types/scalars.js";
import { quaternion, StructCodec } from "./types/struct.js";
import { type TypedArray, type TypedArrayClass, TypedArrayCodec } from "./types/typed-array.js";
import { UnionCodec } from "./types/union.js";

type Members = Record<string, Type>;
type StructOf<M extends Members> = { [Name in keyof M]: ValueOf<M[Name]> };
declare const ROTATION: unique symbol;
/** The mark, which no value has, tells it from a struct that happens to have these members. */
export type Quaternion = { x: number; y: number; z: number; w: number; readonly [ROTATION]?: never };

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
  /** In a `@predicted` input: a boolean that is never repeated or lost, for jumping or firing. */
  press(): Type<boolean>;
  /** `max` counts as `length` does. */
  string(options?: MaxLength): Type<string>;
  bytes(options?: MaxLength): Type<Uint8Array>;
  /** Any kind, such as `Uint16Array`. `max` counts its elements. */
  typedArray<Instance extends TypedArray>(
    Class: TypedArrayClass & { prototype: Instance },
    options?: MaxLength,
  ): Type<Instance>;
  bigint(): Type<bigint>;
  enum<const T extends string | number | boolean | null>(values: readonly T[]): Type<T>;
  /** Also takes `undefined`, which arrives as `null`. */
  nullable<T>(type: Type<T>): Type<T | null>;
  /** An object with these members, updated in place. The receiver calls `make` when it needs a new one. */
  struct<M extends Members>(members: M): Type<StructOf<M>>;
  struct<M extends Members, Made extends StructOf<M>>(members: M, make: () => Made): Type<Made>;
  /** One of several structs, told apart by the class of their `make`, or by a member that is an enum of one value. */
  union<const Cases extends readonly Type<object>[]>(cases: Cases): Type<ValueOf<Cases[number]>>;
  /** A type that is declared later, or that contains itself. */
  lazy<T>(type: () => Type<T>): Type<T>;
  /** A unit quaternion's `x`, `y`, `z` and `w`, each to 1/32768. */
  quaternion<Made extends Quaternion = Quaternion>(make?: () => Made): Type<NoInfer<Made>>;
  array<T>(item: Type<T>, options?: MaxLength): Type<T[]>;
  set<T>(item: Type<T>, options?: MaxLength): Type<Set<T>>;
  map<K, V>(key: Type<K>, value: Type<V>, options?: MaxLength): Type<Map<K, V>>;
  /** A plain object whose keys come and go. */
  record<T>(value: Type<T>, options?: MaxLength): Type<Record<string, T>>;
  /** Another synchronised object. It reads `null` on a client that cannot see its target. */
  ref<T extends object>(target: () => abstract new () => T): Type<T | null>;
  /** Scalars, `null`, `undefined`, dates, typed arrays, plain objects, collections and references, nested freely. */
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
  press,
  string,
  bytes: (options?: MaxLength) => new TypedArrayCodec(Uint8Array, options),
  typedArray: (Class: TypedArrayClass, options?: MaxLength) => new TypedArrayCodec(Class, options),
  bigint: () => bigint,
  enum: oneOf,
  nullable,
  struct: (members: Members, make?: () => object) => new StructCodec(members, { make }),
  union: (cases: Type[]) => new UnionCodec(cases),
  lazy,
  quaternion,
  array: (item: Type, options?: MaxLength) => new CollectionCodec("array", [item], options),
  set: (item: Type, options?: MaxLength) => new CollectionCodec("set", [item], options),
  map: (key: Type, value: Type, options?: MaxLength) => new CollectionCodec("map", [key, value], options),
  record: (value: Type, options?: MaxLength) => new CollectionCodec("record", [value], options),
  ref,
  any: () => any,
} satisfies Record<keyof Types, unknown> as unknown as Types;
