import { checkOption, malformed } from "../../errors.js";
import type { Applier } from "../apply.js";
import type { BitReader, ValueLimits } from "../bit-reader.js";
import type { BitWriter } from "../bit-writer.js";
import { type Capture, type CompositeCodec, checkLength, wrongType } from "../codec.js";
import type { Merge } from "../merge.js";
import { Composite, firstDifference, NO_ITEMS, type Snapshot, sameBytes } from "../snapshot.js";
import type { TypeDescription } from "../type-description.js";
import { checkFinite } from "./numbers.js";
import { type MaxLength, maxOf } from "./scalars.js";

export interface TypedArray extends ArrayBufferView, Iterable<number | bigint> {
  readonly length: number;
  [index: number]: number | bigint;
}

export interface TypedArrayClass<Instance = TypedArray> {
  new (length: number): Instance;
  readonly name: string;
  readonly BYTES_PER_ELEMENT: number;
}

/** Their order numbers them inside `t.any()`. By name, as not every engine has `Float16Array`. */
export const TYPED_ARRAYS =
  /* @__PURE__ */ "Uint8 Int8 Uint8Clamped Uint16 Int16 Uint32 Int32 Float32 Float64 BigUint64 BigInt64 Float16"
    .split(" ")
    .map((name) => `${name}Array`);

/** The name of a typed array's built-in class, also for a subclass such as Node's `Buffer`. */
export function kindOf(value: unknown): string | undefined {
  const name = ArrayBuffer.isView(value) ? (value as Uint8Array)[Symbol.toStringTag] : undefined;
  return name === ("DataView" as string) ? undefined : name;
}

export function classOfKind(kind: string): TypedArrayClass {
  return (globalThis as unknown as Record<string, TypedArrayClass>)[kind] ?? malformed(`this engine has no ${kind}`);
}

/** Kept, so that comparing the same array again allocates nothing. */
const byteViews = /* @__PURE__ */ new WeakMap<object, Uint8Array>();

function bytesOf(array: TypedArray): Uint8Array {
  if (array instanceof Uint8Array) return array;
  let bytes = byteViews.get(array);
  if (bytes?.length !== array.byteLength) {
    bytes = new Uint8Array(array.buffer, array.byteOffset, array.byteLength);
    byteViews.set(array, bytes);
  }
  return bytes;
}

/** Travels as its bytes, little-endian as every engine holds them. */
export class TypedArrayCodec implements CompositeCodec {
  readonly description: TypeDescription;
  readonly noun: string;
  readonly hasItems = true;
  private readonly kind: string;
  private readonly size: number;
  private readonly max: number | undefined;

  constructor(
    private readonly Class: TypedArrayClass,
    options: MaxLength = {},
  ) {
    this.kind = Class?.name;
    checkOption(TYPED_ARRAYS.includes(this.kind), "t.typedArray takes a built-in class, such as Uint16Array");
    this.noun = `${this.kind[0] === "I" ? "an" : "a"} ${this.kind}`;
    const kind = this.kind === "Uint8Array" ? "bytes" : this.kind;
    this.size = Class.BYTES_PER_ELEMENT;
    this.max = maxOf(kind, options);
    this.description = { kind, max: this.max };
  }

  zero(): Snapshot {
    return new Composite(this, NO_ITEMS, null, new Uint8Array());
  }

  capture(value: unknown, before: Snapshot, capture: Capture): Snapshot {
    if (kindOf(value) !== this.kind) return wrongType(value, this.noun);
    const array = value as TypedArray;
    checkLength(array.length, this.max, capture.limits);
    const old = before instanceof Composite && before.type === this ? before : undefined;
    const bytes = bytesOf(array);
    const unchanged = old && sameBytes(bytes, old.bytes as Uint8Array);
    return capture.link(unchanged ? old : this.check(new Uint8Array(bytes), capture.limits), old, array);
  }

  write(writer: BitWriter, snapshot: Snapshot): void {
    const bytes = (snapshot as Composite).bytes as Uint8Array;
    writer.uint(bytes.length / this.size);
    writer.bytes(bytes);
  }

  read(reader: BitReader): Snapshot {
    const length = reader.count(8 * this.size);
    checkLength(length, this.max, reader.limits);
    return this.check(reader.bytes(new Uint8Array(length * this.size)), reader.limits);
  }

  writePatch(writer: BitWriter, before: Composite, after: Composite): void {
    writeBytesPatch(writer, before.bytes as Uint8Array, after.bytes as Uint8Array);
  }

  readPatch(reader: BitReader, before: Composite): Composite {
    const bytes = readBytesPatch(reader, before.bytes as Uint8Array);
    if (bytes.length % this.size !== 0) malformed("a patch does not fit");
    checkLength(bytes.length / this.size, this.max, reader.limits);
    return this.check(bytes, reader.limits, before.instance);
  }

  /** Element by element, while nobody changes the length. */
  merge(base: Composite, earlier: Composite, later: Composite, merge: Merge): Composite | undefined {
    const [old, first, second] = [base, earlier, later].map(({ bytes }) => bytes as Uint8Array);
    const { length } = old;
    if (first.length !== length || second.length !== length) return undefined;
    const merged = first.slice();
    const [oldItems, firstItems, secondItems] = [old, first, second].map((bytes) => this.elementsOf(bytes));
    for (let at = firstDifference(old, second, 0, length); at < length; at = firstDifference(old, second, at, length)) {
      const index = Math.floor(at / this.size);
      merge.part(index, oldItems[index], firstItems[index], secondItems[index]);
      for (at = index * this.size; at < (index + 1) * this.size; at++) merged[at] = second[at];
    }
    return new Composite(this, NO_ITEMS, null, merged);
  }

  itemsOf({ bytes }: Composite): Snapshot[] {
    return [...this.elementsOf(bytes as Uint8Array)];
  }

  fits(value: object, { bytes }: Composite): boolean {
    return kindOf(value) === this.kind && (value as TypedArray).byteLength === bytes?.length;
  }

  make({ bytes }: Composite): object {
    return new this.Class((bytes as Uint8Array).length / this.size);
  }

  fill(snapshot: Composite, live: object, applier: Applier): void {
    applier.changed ||= !this.matches(snapshot, live, applier);
    bytesOf(live as TypedArray).set(snapshot.bytes as Uint8Array);
  }

  matches({ bytes }: Composite, value: object, applier: Applier): boolean {
    applier.work += (bytes as Uint8Array).length >>> 4;
    return sameBytes(bytes as Uint8Array, bytesOf(value as TypedArray));
  }

  private elementsOf({ buffer }: Uint8Array): TypedArray {
    return new (this.Class as unknown as new (buffer: ArrayBufferLike) => TypedArray)(buffer);
  }

  private check(bytes: Uint8Array, limits: ValueLimits, inherited?: object): Composite {
    if (limits.finite && this.kind[0] === "F")
      for (const each of this.elementsOf(bytes)) checkFinite(each as number, limits);
    return new Composite(this, NO_ITEMS, null, bytes, inherited);
  }
}

/** The lengths of the common start and end and of what lies between, then runs of kept and new bytes. */
function writeBytesPatch(writer: BitWriter, before: Uint8Array, after: Uint8Array): void {
  const shorter = Math.min(before.length, after.length);
  const head = firstDifference(before, after, 0, shorter);
  let tail = 0;
  while (head + tail < shorter && before[before.length - 1 - tail] === after[after.length - 1 - tail]) tail++;
  const end = after.length - tail;
  const comparable = Math.min(end, before.length);
  writer.uint(head);
  writer.uint(tail);
  writer.uint(end - head);
  for (let at = head; at < end; ) {
    const keptFrom = at;
    at = firstDifference(before, after, at, comparable);
    const changedFrom = at;
    while (at < end && (at >= comparable || before[at] !== after[at])) at++;
    writer.uint(changedFrom - keptFrom);
    writer.uint(at - changedFrom);
    writer.bytes(after, changedFrom, at);
  }
}

function readBytesPatch(reader: BitReader, before: Uint8Array): Uint8Array {
  const head = reader.uint();
  const tail = reader.uint();
  const end = head + reader.uint();
  if (head + tail > before.length || end > before.length + reader.remaining / 8) malformed("a patch does not fit");
  const after = new Uint8Array(end + tail);
  after.set(before.subarray(0, end));
  after.set(before.subarray(before.length - tail), end);
  for (let at = head; at < end; ) {
    at += reader.uint();
    const changed = reader.count(8);
    if (at + changed > end) malformed("a patch does not fit");
    reader.bytes(after, at, at + changed);
    at += changed;
  }
  return after;
}
