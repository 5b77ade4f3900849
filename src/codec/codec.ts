import { type ErrorCode, SyncError } from "../errors.js";
import { type BitReader, TRUSTED, type ValueLimits } from "./bit-reader.js";
import type { BitWriter } from "./bit-writer.js";
import type { Ref, Snapshot } from "./snapshot.js";

declare const VALUE: unique symbol;

/** Says what a field or message holds, and so how it travels. Make one with `t`. */
export interface Type<T = unknown> {
  /** The type in words, as the handshake compares it. */
  readonly signature: string;
  readonly [VALUE]?: { value: T };
}

/** The value that a `Type` describes. */
export type ValueOf<T> = T extends Type<infer Value> ? Value : never;

/** Numbers that travel as a whole count of steps: `Math.round(value * scale)`, read back as `count * times / over`. */
export interface Steps {
  readonly scale: number;
  readonly times: number;
  readonly over: number;
  readonly min: number;
  readonly max: number;
  /** How many bits a count takes above `min`, or 0 if the range is too wide for that to pay. */
  readonly width: number;
  /** For angles, the shift that wraps a count: 32 less their bits. Otherwise 0. */
  readonly wrap: number;
}

export interface Struct {
  readonly names: string[];
  readonly members: Codec[];
  readonly make: (() => object) | null;
  /** A server's shortcut for capturing the members. Returns `before` itself if none differs. */
  recapture?: (source: object, before: Snapshot[], members: Codec[], capture: Capture) => Snapshot[];
}

/** The inside of a `Type`. Every `write` puts down at least one bit, which is what bounds lengths when reading. */
export interface Codec extends Type {
  /** Stands in where a field has never held a good value. */
  readonly zero: Snapshot;
  /** Checks and rounds a value. Returns `before` itself if nothing differs, and throws `Unfit` if it cannot travel. */
  capture(value: unknown, before: Snapshot, capture: Capture): Snapshot;
  write(writer: BitWriter, snapshot: Snapshot): void;
  read(reader: BitReader): Snapshot;
  readonly steps?: Steps;
  /** The width of the floats that it holds, when it can hold any. */
  readonly float?: 32 | 64;
  readonly key?: Codec;
  readonly item?: Codec;
  readonly struct?: Struct;
  /** A server's shortcut for arrays of this type: how many leading items are sure to be as they were. */
  countUnchanged?: (list: unknown[], before: Snapshot[]) => number;
  readonly nullable?: boolean;
  /** Whether it rounds numbers, itself or in its parts. */
  readonly rounds?: boolean;
  /** Whether a value can hold references, whether `t.ref` is named inside, and whether it is named in a collection. */
  readonly holdsRefs?: boolean;
  readonly namesRefs?: boolean;
  readonly collectsRefs?: boolean;
}

export function isCodec(value: unknown): value is Codec {
  return typeof (value as Codec | undefined)?.capture === "function";
}

/** Why a value cannot travel. Not an `Error`: a bad value is met at every send, and stack traces are slow. */
export class Unfit {
  constructor(
    readonly code: ErrorCode,
    readonly problem: string,
  ) {}

  toError(where: string): SyncError {
    return new SyncError(this.code, `${where} ${this.problem}`);
  }
}

export function wrongType(value: unknown, expected: string): never {
  let found: string = typeof value;
  if (value === null || value === undefined || (found === "number" && !Number.isFinite(value))) found = String(value);
  else if (found === "object") found = `an instance of ${(value as object).constructor?.name ?? "Object"}`;
  else found = `a ${found}`;
  throw new Unfit("wrong-type", `holds ${found} where it needs ${expected}`);
}

export function checkLength(length: number, max: number | undefined, limits: ValueLimits): void {
  // Not `max ?? limits.length`, which puts an infinite limit on the heap at every call.
  if (max === undefined ? length <= limits.length : length <= max) return;
  const limit = max === undefined ? `limits.length of ${limits.length}` : `its max of ${max}`;
  throw new Unfit("too-long", `has length ${length}, over ${limit}`);
}

export function checkDepth(depth: number, limits: ValueLimits): void {
  if (depth > limits.depth) throw new Unfit("too-deep", `is nested more than ${limits.depth} deep`);
}

/** All that the codecs know of objects. */
export interface References {
  /** The reference to `value`, or `undefined` if it is not a synchronised object. */
  refTo(value: object, capture: Capture): Ref | undefined;
  /** Whether this side shows the reference as `null`, so that finding `null` in its place is no change. */
  hides(ref: Ref): boolean;
}

/** The state of capturing one value. Reused, so that an unchanged value allocates nothing. */
export class Capture {
  /** Set when the value could travel only after a repair, such as clamping. */
  repair: Unfit | null = null;
  /** Whether the value is of a field that clients write, where only `t.ref` may hold a reference. */
  writable = false;
  /** The composites being walked, outermost first. */
  private readonly path: (object | null)[] = [];
  depth = 0;

  constructor(
    readonly references: References,
    readonly limits: ValueLimits = TRUSTED,
  ) {}

  run(codec: Codec, value: unknown, before?: Snapshot, writable = false): Snapshot {
    this.depth = 0;
    this.repair = null;
    this.writable = writable;
    return codec.capture(value, before, this);
  }

  enter(value: object): void {
    for (let i = 0; i < this.depth; i++) if (this.path[i] === value) throw new Unfit("cyclic-value", "contains itself");
    this.path[this.depth++] = value;
    checkDepth(this.depth, this.limits);
  }

  leave(): void {
    this.path[--this.depth] = null;
  }
}
