import type { Codec } from "../../codec/codec.js";
import { t } from "../../codec/t.js";
import type { TypeDescription } from "../../codec/type-description.js";
import { lazy } from "../../codec/types/lazy.js";
import { StructCodec } from "../../codec/types/struct.js";
import { classOfKind, TYPED_ARRAYS } from "../../codec/types/typed-array.js";
import { malformed, SyncError } from "../../errors.js";

const MOST_TYPES = 100_000;
const MOST_PARTS = 1000;
const MOST_DEPTH = 200;

const PLAIN = ["number", "float32", "boolean", "press", "bigint", "any", "quaternion"];

/** Makes the types of a description that has come from elsewhere. They are only read and written, and never fill an object. */
export class DescribedTypes {
  private work = 0;
  /** The `lazy` types around the one being made. */
  private readonly around: Codec[] = [];

  make(description: TypeDescription, depth = 0): Codec {
    const { kind, parts = [], names = [], values, size, min, max } = description;
    if (depth > MOST_DEPTH) throw new SyncError("too-deep", `A described type is nested more than ${MOST_DEPTH} deep`);
    if (parts.length > MOST_PARTS) throw new SyncError("too-long", `A described type has over ${MOST_PARTS} parts`);
    this.count();
    if (kind === "lazy") return this.makeLazy(parts[0], depth);
    const inner = parts.map((part) => this.make(part, depth + 1));
    if (kind === "recursive") return this.around.at(-(size as number)) ?? malformed("a type leads nowhere");
    // A class of its own, as the description does not say by which classes a union tells its cases apart.
    if (kind === "struct")
      return new StructCodec(Object.fromEntries(names.map((name, i) => [name, inner[i]])), {
        make: () => new (class {})(),
      });
    const types = t as unknown as Record<string, (...values: unknown[]) => Codec>;
    if (PLAIN.includes(kind)) return types[kind]();
    if (["string", "bytes", "nullable", "array", "set", "map", "record"].includes(kind))
      return types[kind](...inner, { max });
    if (TYPED_ARRAYS.includes(kind)) return types.typedArray(classOfKind(kind), { max });
    if (kind === "int") return types.int({ min, max });
    if (kind === "fixed" || kind === "angle") return types[kind](size, { min, max });
    if (kind === "union") return types.union(inner);
    if (kind === "ref") return types.ref(() => Object);
    if (kind === "enum" && !values?.some((value) => Object(value) === value)) return types.enum(values);
    return malformed("an unknown kind of type");
  }

  private makeLazy(part: TypeDescription, depth: number): Codec {
    const codec = lazy(() => inner);
    const { zero } = codec;
    // Cases that all lead back to their union would be tried in every order.
    codec.zero = () => {
      this.count();
      return zero();
    };
    this.around.push(codec);
    const inner = this.make(part, depth + 1);
    this.around.pop();
    return codec;
  }

  private count(): void {
    if (++this.work > MOST_TYPES) throw new SyncError("too-many-items", `A description has over ${MOST_TYPES} types`);
  }
}
