import type { Codec } from "../codec/codec.js";
import { isPlainObject } from "../codec/snapshot.js";
import { any } from "../codec/types/any.js";
import { number } from "../codec/types/numbers.js";
import { bigint, boolean, string } from "../codec/types/scalars.js";
import { StructCodec } from "../codec/types/struct.js";
import { classOfKind, kindOf, TypedArrayCodec } from "../codec/types/typed-array.js";
import { SyncError } from "../errors.js";
import { isSynchronisable, nameOf } from "./synchronisable.js";

const SCALARS: Record<string, Codec | undefined> = { number, boolean, bigint, string: string() };

function isForeign(value: unknown): boolean {
  if (typeof value !== "object" || value === null || isPlainObject(value) || isSynchronisable(value)) return false;
  return !kindOf(value) && ![Array, Set, Map, Date].some((Native) => value instanceof Native);
}

/** The type of a field that declares none. A field that clients write needs one that is narrow enough to hold them to. */
export function inferCodec(label: string, initial: unknown, writable: boolean, parents: unknown[] = []): Codec {
  const ask = (reason: string): never => {
    throw new SyncError(
      "needs-type",
      `${label} ${reason}: give @sync a type, such as t.struct({…}), t.array(…) or t.record(…)`,
    );
  };
  const foreign = isForeign(initial);
  if (!foreign && !writable) return any;
  const scalar = SCALARS[typeof initial];
  if (scalar) return scalar;
  const kind = kindOf(initial);
  if (kind) return new TypedArrayCodec(classOfKind(kind));
  if (!foreign && !isPlainObject(initial))
    ask("is written by clients, and its initial value does not say what they may write");
  const members = Object.entries(initial as object);
  const found = `starts as an instance of ${nameOf(initial)}`;
  if (members.length === 0) ask(`${found} with no members`);
  if (parents.includes(initial)) ask(`${found} that contains itself`);
  const types = members.map(([name, value]) => {
    if (typeof value === "function" || name.startsWith("_")) ask(`${found}, whose member "${name}" is not plain data`);
    return [name, inferCodec(`${label}.${name}`, value, writable, [...parents, initial])];
  });
  return new StructCodec(Object.fromEntries(types), { sample: initial as object });
}
