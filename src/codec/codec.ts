import { callbackFailed, checkOption, type ErrorCode, SyncError } from "../errors.js";
import type { Applier } from "./apply.js";
import { type BitReader, TRUSTED, type ValueLimits } from "./bit-reader.js";
import type { BitWriter } from "./bit-writer.js";
import { disown, type Holder, instancesOf, noteValue, owners, SENDER } from "./holders.js";
import type { Merge } from "./merge.js";
import { Composite, Ref, type Snapshot } from "./snapshot.js";
import type { TypeDescription } from "./type-description.js";

declare const VALUE: unique symbol;

/** Says what a field or message holds, and so how it travels. Make one with `t`. */
export interface Type<T = unknown> {
  /** What the handshake compares. */
  readonly description: TypeDescription;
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

/** The inside of a `Type`. Every `write` puts down at least one bit, which is what bounds lengths when reading. */
export interface Codec extends Type {
  /** Stands in where a field has never held a good value. */
  zero(): Snapshot;
  /** Checks and rounds a value. Returns `before` itself if nothing differs, and throws `Unfit` if it cannot travel. */
  capture(value: unknown, before: Snapshot, capture: Capture): Snapshot;
  write(writer: BitWriter, snapshot: Snapshot): void;
  read(reader: BitReader): Snapshot;
  /** The types inside it. They can lead back to it. */
  readonly parts?: readonly Codec[];
  readonly steps?: Steps;
  /** The width of the floats that it holds, when it can hold any. */
  readonly float?: 32 | 64;
  /** Whether it rounds numbers itself. */
  readonly rounds?: boolean;
  /** Whether it is itself a reference: always, or as one of many kinds of value. */
  readonly refers?: "always" | "maybe";
  /** Whether its values can have items, for `watchItems`. */
  readonly hasItems?: boolean;
  /** A server's shortcut for arrays of this type: how many leading items are sure to be as they were. */
  countUnchanged?: (list: unknown[], before: Snapshot[]) => number;
  /** Another, for items of this type: true only if capturing the value would give `before` and find nothing amiss. */
  isUnchanged?: (value: object, before: Snapshot) => boolean;
}

/** A type whose values are objects. Each of its snapshots names it, so nothing else has to tell the types apart. */
export interface CompositeCodec extends Codec {
  /** Such as "an array", for messages. */
  readonly noun: string;
  /** Whether `fill` could give `value` the snapshot's content. */
  fits(value: object, snapshot: Composite): boolean;
  /** A new instance to fill. It takes the place of `replaced`, if there is one. */
  make(snapshot: Composite, replaced: object | undefined, applier: Applier): object;
  /** Gives an instance the snapshot's content, and sets `applier.changed` if that took any edit. */
  fill(snapshot: Composite, live: object, applier: Applier): void;
  /** Whether an instance that fits has the snapshot's content already. */
  matches(snapshot: Composite, value: object, applier: Applier): boolean;
  /** Without these two, a changed value is sent whole. */
  writePatch?(writer: BitWriter, before: Composite, after: Composite): void;
  readPatch?(reader: BitReader, before: Composite): Composite;
  /** Joins two writers' edits of `base`. Without it, or where it gives `undefined`, the later write stands whole. */
  merge?(base: Composite, earlier: Composite, later: Composite, merge: Merge): Composite | undefined;
  /** For a type with items: one snapshot for each. The default is `snapshot.items`. */
  itemsOf?(snapshot: Composite): Snapshot[];
}

export function isCodec(value: unknown): value is Codec {
  return typeof (value as Codec | undefined)?.capture === "function";
}

export function checkCodec(where: string, codec: unknown): Codec {
  checkOption(isCodec(codec), `${where} needs a type, with its parentheses, such as t.int()`);
  return codec;
}

/** A type and all the types inside it. */
export function codecsIn(codec: Codec): Codec[] {
  // Describing it first refuses a t.lazy that would make this search endless.
  void codec.description;
  const found = new Set([codec]);
  for (const { parts = [] } of found) for (const part of parts) found.add(part);
  return [...found];
}

/** What can be anywhere in a type's values. */
export interface Traits {
  /** References, and whether `t.ref` names them, and names them in a collection. */
  readonly holdsRefs: boolean;
  readonly namesRefs: boolean;
  readonly collectsRefs: boolean;
  readonly holdsComposites: boolean;
  readonly rounds: boolean;
}

const traits = /* @__PURE__ */ new WeakMap<Codec, Traits>();

export function traitsOf(codec: Codec): Traits {
  if (!traits.has(codec)) {
    const all = codecsIn(codec);
    const isRef = ({ refers }: Codec): boolean => refers === "always";
    traits.set(codec, {
      holdsRefs: all.some(({ refers }) => refers),
      namesRefs: all.some(isRef),
      collectsRefs: all.some((part) => part.hasItems && codecsIn(part).some(isRef)),
      holdsComposites: all.some((part) => "fill" in part),
      rounds: all.some(({ rounds }) => rounds),
    });
  }
  return traits.get(codec) as Traits;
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

/** Says where a value did not fit. Any other problem stays as it is. */
export function located(problem: unknown, where: string): unknown {
  return problem instanceof Unfit ? problem.toError(where) : problem;
}

/** The error for what capturing a value has thrown: either it does not fit, or the game's code that gives it has failed. */
export function captureError(problem: unknown, label: string, callback = `Reading ${label}`): SyncError {
  return problem instanceof Unfit ? problem.toError(label) : callbackFailed(callback, problem);
}

export function wrongType(value: unknown, expected: string): never {
  // Nobody else will look at it, and its rejection would end the process.
  if (value instanceof Promise) value.catch(() => {});
  let found: string = typeof value;
  if (value === null || value === undefined || (found === "number" && !Number.isFinite(value))) found = String(value);
  else if (found === "object") found = `an instance of ${(value as object).constructor?.name ?? "Object"}`;
  else found = `a ${found}`;
  throw new Unfit("wrong-type", `holds ${found} where it needs ${expected}`);
}

export function checkLength(length: number, max: number | undefined, limits: ValueLimits): void {
  // Not `max ?? limits.length`, which puts an infinite limit on the heap at every call.
  if (max === undefined ? length <= limits.length : length <= max) return;
  if (limits.lenient) return;
  const limit =
    max === undefined ? `limits.length of ${limits.length}, which holds where a type has no max` : `its max of ${max}`;
  throw new Unfit("too-long", `has length ${length}, over ${limit}`);
}

export function checkDepth(depth: number, limits: ValueLimits): void {
  if (depth > limits.depth) throw new Unfit("too-deep", `is nested more than ${limits.depth} deep`);
}

export function checkItems(items: number, limits: Pick<ValueLimits, "items">): void {
  if (items <= limits.items) return;
  throw new Unfit("too-many-items", `has over ${limits.items} entries and members in all (limits.items)`);
}

/** Call it before reading so many entries or members. */
export function countItems(reader: BitReader, count: number): void {
  reader.items += count;
  checkItems(reader.items, reader.limits);
}

/** All that the codecs know of objects. */
export interface References {
  /** The reference to `value`, or `undefined` if it is not a synchronised object. */
  refTo(value: object, capture: Capture): Ref | undefined;
  /** Whether this side shows the reference as `null`, so that finding `null` in its place is no change. */
  hides(ref: Ref): boolean;
}

/** What a capture has to know of the field that a value is in. */
export interface FieldRules {
  /** Whether clients write it, so that only `t.ref` may hold a reference. */
  readonly writable: boolean;
  /** The prototypes in its initial value. The receiver's constructor makes those too, so such subclasses do arrive. */
  readonly prototypes?: ReadonlySet<unknown>;
}

const NO_FIELD: FieldRules = { writable: false };

/** The state of capturing one value. Reused, so that an unchanged value allocates nothing. */
export class Capture {
  /** Set when the value could travel only after a repair, such as clamping, or only in part. */
  repair: Unfit | null = null;
  field = NO_FIELD;
  /** What `findSuspects` has just given for the collection that is captured next. */
  suspects: unknown[] | undefined;
  private holder: Holder | undefined;
  /** The composites being walked, outermost first. */
  private readonly path: (object | null)[] = [];
  depth = 0;

  constructor(
    readonly references: References,
    readonly limits: ValueLimits = TRUSTED,
  ) {}

  /** With a `holder`, the values that are new or edited are noted as being in that field. */
  run(codec: Codec, value: unknown, before?: Snapshot, field = NO_FIELD, holder?: Holder): Snapshot {
    this.depth = 0;
    this.repair = null;
    this.field = field;
    this.holder = holder;
    const former = holder && (before as Composite | undefined)?.live;
    if (!former || former === value || holder === SENDER) return codec.capture(value, before, this);
    // The game has put another value in the field. Should it bring the old one back later, that is a template.
    const gone = instancesOf(before);
    const snapshot = codec.capture(value, before, this);
    disown(gone, instancesOf(snapshot), holder);
    return snapshot;
  }

  enter(value: object): void {
    for (let i = 0; i < this.depth; i++) if (this.path[i] === value) throw new Unfit("cyclic-value", "contains itself");
    this.path[this.depth++] = value;
    checkDepth(this.depth, this.limits);
  }

  leave(): void {
    this.path[--this.depth] = null;
  }

  /** The last step of capturing a composite. `old` is the snapshot that it was compared with. */
  link(snapshot: Composite, old: Composite | undefined, value: object): Composite {
    if (snapshot === old && old.live === value) return old;
    const { holder } = this;
    if (holder && owners.get(value) !== holder) {
      const edited = holder !== SENDER && old?.live === value;
      noteValue(value, holder, edited && !(traitsOf(snapshot.type).holdsRefs && differOnlyInRefs(old, snapshot)));
    }
    snapshot.live = value;
    return snapshot;
  }

  /** For an array, set, map or the like, which arrives as an instance of `Native` itself. */
  checkClass(value: object, Native: abstract new (...values: never[]) => object): void {
    const prototype = Object.getPrototypeOf(value);
    if (prototype === Native.prototype || !(value instanceof Native)) return;
    if (!this.field.prototypes?.has(prototype)) this.repair ??= otherClass(value, Native.name, []);
  }
}

/** A reference changes by itself when its target comes or goes, so that is no sign of the game's editing. */
function differOnlyInRefs(before: Snapshot, after: Snapshot): boolean {
  if (Object.is(before, after) || before instanceof Ref || after instanceof Ref) return true;
  if (!(before instanceof Composite && after instanceof Composite) || before.bytes) return false;
  const { items, keys } = after;
  const agrees = (item: Snapshot, i: number): boolean =>
    differOnlyInRefs(before.items[i], item) && differOnlyInRefs(before.keys?.[i], keys?.[i]);
  return before.items.length === items.length && items.every(agrees);
}

export function otherClass(value: object, declared: string, members: string[]): Unfit {
  const lost = members.length > 0 ? `, without ${members.map((name) => JSON.stringify(name)).join(", ")}` : "";
  const problem = `holds a ${value.constructor?.name}, which arrives as a ${declared}${lost}`;
  return new Unfit("extra-member", `${problem}: give each class a t.struct with its own make, in a t.union`);
}
