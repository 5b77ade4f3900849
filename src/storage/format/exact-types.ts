import type { Codec } from "../../codec/codec.js";
import { CollectionCodec } from "../../codec/types/collections.js";
import { lazy } from "../../codec/types/lazy.js";
import { nullable } from "../../codec/types/nullable.js";
import { number } from "../../codec/types/numbers.js";
import { string } from "../../codec/types/scalars.js";
import { StructCodec } from "../../codec/types/struct.js";
import { classOfKind, TypedArrayCodec } from "../../codec/types/typed-array.js";
import { UnionCodec } from "../../codec/types/union.js";

const exact = new WeakMap<Codec, Codec>();

/** A type like this one that rounds and clamps nothing, and has no `max`: a save holds what the instance does. */
export function exactType(codec: Codec): Codec {
  if (!exact.has(codec)) exact.set(codec, loosen(codec));
  return exact.get(codec) as Codec;
}

function loosen(codec: Codec): Codec {
  if ("inner" in codec) return lazy(() => exactType(codec.inner as Codec));
  const parts = (): Codec[] => (codec.parts as Codec[]).map(exactType);
  if (codec instanceof StructCodec) {
    const { admits: _, ...options } = codec.options;
    return new StructCodec(Object.fromEntries(parts().map((part, i) => [codec.names[i], part])), options);
  }
  if (codec instanceof UnionCodec) return new UnionCodec(codec.parts.map((part) => lazy(() => exactType(part))));
  if (codec instanceof CollectionCodec) return new CollectionCodec(codec.kind, parts());
  const { kind } = codec.description;
  if (codec instanceof TypedArrayCodec) return new TypedArrayCodec(kind === "bytes" ? Uint8Array : classOfKind(kind));
  if (kind === "nullable") return nullable(parts()[0]);
  if (kind === "string") return string();
  return codec.rounds ? number : codec;
}
