import { any } from "../codec/any.js";
import type { Codec } from "../codec/codec.js";
import { struct } from "../codec/composites.js";
import { number } from "../codec/numbers.js";
import { bigint, boolean, string } from "../codec/scalars.js";
import { isPlainObject } from "../codec/snapshot.js";
import { SyncError } from "../errors.js";
import { isSynchronisable, nameOf } from "./synchronisable.js";

const SCALARS: Record<string, Codec | undefined> = { number, boolean, bigint, string: string() };

function isForeign(value: unknown): boolean {
  if (typeof value !== "object" || value === null || isPlainObject(value) || isSynchronisable(value)) return false;
  return ![Array, Set, Map, Date, Uint8Array].some((Native) => value instanceof Native);
}

/** The type of a field that declares none. A field that clients write needs one that is narrow enough to hold them to. */
export function inferCodec(label: string, initial: unknown, writable: boolean, parents: unknown[] = []): Codec {
  const ask = (reason: string): never => {
    throw new SyncError("needs-type", `${label} ${reason}: give @sync a type, such as t.struct({…}) or t.array(…)`);
  };
  const foreign = isForeign(initial);
  if (!foreign && !writable) return any;
  const scalar = SCALARS[typeof initial];
  if (scalar) return scalar;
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
  const Foreign = (initial as object).constructor as new () => object;
  return struct(Object.fromEntries(types), foreign ? () => new Foreign() : null);
}
