import { isPlainObject, Ref, type Snapshot } from "../../codec/snapshot.js";
import { CollectionCodec } from "../../codec/types/collections.js";
import { StructCodec } from "../../codec/types/struct.js";
import { nameOf } from "../../schema/synchronisable.js";
import { storedNumber } from "../backends/row-batch.js";
import { isPlainName, isQueryable } from "./names.js";
import type { Json } from "./records.js";

/** A snapshot as the JSON that is stored. The tags are listed in docs/save-format.md. */
export function storedValue(snapshot: Snapshot): Json {
  if (snapshot === null || typeof snapshot === "boolean") return snapshot;
  if (snapshot === undefined) return { $undefined: true };
  if (typeof snapshot === "number") return storedNumber(snapshot);
  if (typeof snapshot === "bigint") return { $bigint: String(snapshot) };
  if (typeof snapshot === "string")
    return isQueryable(snapshot) ? snapshot : { $text: Buffer.from(snapshot, "utf16le").toString("base64") };
  if (snapshot instanceof Ref) return { $ref: snapshot.id };
  const { type, items, keys, bytes } = snapshot;
  if (type instanceof StructCodec) {
    const members = storedMembers(type.names, items);
    const sample = type.options.admits && type.sample;
    return sample && !isPlainObject(sample) ? { $case: [nameOf(sample), members] } : members;
  }
  if (bytes)
    return {
      [`$${type.description.kind === "bytes" ? "Uint8Array" : type.description.kind}`]:
        Buffer.from(bytes).toString("base64"),
    };
  if (!(type instanceof CollectionCodec)) return { $date: storedValue(items[0]) };
  if (type.kind === "record") return storedMembers(keys as string[], items);
  if (type.kind === "array") return items.map(storedValue);
  return keys ? { $map: pairsOf(keys, items) } : { $set: items.map(storedValue) };
}

function storedMembers(names: string[], items: Snapshot[]): Json {
  if (!names.every(isPlainName)) return { $object: pairsOf(names, items) };
  const members: Record<string, Json> = {};
  for (let i = 0; i < names.length; i++) members[names[i]] = storedValue(items[i]);
  return members;
}

function pairsOf(keys: Snapshot[], items: Snapshot[]): Json {
  return keys.map((key, i) => [storedValue(key), storedValue(items[i])]);
}
