import { kindOf } from "../client/versions/converter.js";
import { DescribedTypes } from "../client/versions/described-types.js";
import { pairCases } from "../client/versions/union-cases.js";
import { type Codec, codecsIn } from "../codec/codec.js";
import { type TypeDescription, wordsFor } from "../codec/type-description.js";
import { resolved } from "../codec/types/lazy.js";
import { StructCodec } from "../codec/types/struct.js";
import type { Schema } from "../schema/schema.js";
import { kindOfShape, type Shape, shapeOf, shapesAgree } from "../storage/format/shapes.js";
import { heirOf } from "../storage/heir.js";
import { savedClassOf } from "../storage/saved-class.js";
import { SetMap } from "../util/set-map.js";

interface SavedFieldDescription {
  name: string;
  was: string[];
  type: TypeDescription;
  /** Of its initial value. */
  shape: Shape;
  /** The members of each struct in it that has a `make`, which gives a new member its value. */
  made: string[];
}

export interface SavedDescription {
  name: string;
  was: string[];
  fields: SavedFieldDescription[];
  unsaved: string[];
}

export function describeSaved(schema: Schema, was: ReadonlyMap<string, string[]>): SavedDescription {
  const saved = savedClassOf(schema);
  const fields = saved.fields.map(({ name, was, codec, sample }) => {
    const made = codecsIn(codec).flatMap((part) =>
      part instanceof StructCodec && part.sample ? [part.names.join()] : [],
    );
    return {
      name,
      was,
      type: codec.description,
      shape: codec.refers === "maybe" ? shapeOf(sample) : null,
      made,
    };
  });
  return { name: schema.name, was: was.get(schema.name) ?? [], fields, unsaved: [...saved.unsaved] };
}

function find<T extends { name: string; was: string[] }>({ name }: T, before: T[], after: T[]): T | undefined {
  const wasStored = (each: string): boolean => before.some((old) => old.name === each);
  return heirOf(name, after, ({ was }) => was, wasStored);
}

/** Judges by types, as it has no save to look at: one that has no such value loads all the same. */
export function saveConflicts(before: SavedDescription[], after: SavedDescription[]): string[] {
  return before.flatMap((old) => {
    const next = find(old, before, after);
    if (!next) return [`The class ${old.name} is gone`];
    const heirs = old.fields.map((field) => find(field, old.fields, next.fields));
    const lost = old.fields.filter(({ name }, i) => !heirs[i] && !next.unsaved.includes(name)).map(({ name }) => name);
    const gained = next.fields.filter((field) => !heirs.includes(field)).map(({ name }) => name);
    const conflicts = old.fields.flatMap((field, i) => {
      const heir = heirs[i];
      if (!heir || fits(field, heir)) return [];
      const [from, to] = [field, heir].map(({ type, shape }) => (shape ? JSON.stringify(shape) : wordsFor(type)));
      return `${next.name}.${heir.name} was ${from}, and not all of that fits ${to}`;
    });
    if (lost.length > 0 && gained.length > 0)
      conflicts.push(`${next.name} has lost ${lost.join(", ")} and gained ${gained.join(", ")}`);
    return conflicts;
  });
}

function fits(old: SavedFieldDescription, next: SavedFieldDescription): boolean {
  const [from, to] = [old, next].map(({ type }) => new DescribedTypes().make(type));
  if (old.type.kind === "any" && next.type.kind === "any") return shapesAgree(old.shape, next.shape);
  if (old.type.kind === "any")
    return kindOfShape(old.shape) === kindOf(to) && (next.type.min ?? next.type.max) === undefined;
  const seen = new SetMap<Codec, Codec>();
  /** `fresh` says whether a new instance has a value in this place. */
  function holds(oldType: Codec, newType: Codec, fresh: boolean): boolean {
    const [a, b] = [resolved(oldType), resolved(newType)];
    if (seen.of(a).has(b) || kindOf(b) === "any") return true;
    seen.add(a, b);
    const [parts, newParts] = [a.parts ?? [], b.parts ?? []];
    if (kindOf(b) === "nullable") return holds(kindOf(a) === "nullable" ? parts[0] : a, newParts[0], false);
    if (kindOf(a) !== kindOf(b)) return false;
    if (a instanceof StructCodec && b instanceof StructCodec) {
      const given = fresh || next.made.includes(b.names.join());
      const isGiven = (name: string, i: number): boolean =>
        given || a.names.includes(name) || kindOf(resolved(newParts[i])) === "nullable";
      return (
        b.names.every(isGiven) &&
        a.names.every((name, i) => b.names.includes(name) && holds(parts[i], newParts[b.names.indexOf(name)], given))
      );
    }
    if (kindOf(a) === "union") {
      const pairs = pairCases(parts as StructCodec[], newParts as StructCodec[]);
      return pairs?.length === parts.length && pairs.every(([one, other]) => holds(one, other, false));
    }
    const [{ min = -Infinity, max = Infinity, values = [] }, wider] = [a.description, b.description];
    const inRange = (wider.min ?? min) <= min && (wider.max ?? max) >= max;
    return (
      inRange &&
      values.every((value) => wider.values?.includes(value)) &&
      parts.every((part, i) => holds(part, newParts[i], false))
    );
  }
  return holds(from, to, true);
}
