import type { Members } from "../../codec/apply.js";
import { Capture, type Codec, Unfit, wrongType } from "../../codec/codec.js";
import { Composite, isObject, isPlainObject, type Snapshot, unlinked } from "../../codec/snapshot.js";
import { CollectionCodec } from "../../codec/types/collections.js";
import { resolved } from "../../codec/types/lazy.js";
import { StructCodec } from "../../codec/types/struct.js";
import { classOfKind, TYPED_ARRAYS } from "../../codec/types/typed-array.js";
import { tagsOf, UnionCodec } from "../../codec/types/union.js";
import { LOCAL_REFERENCES } from "../../schema/binding.js";
import { nameOf } from "../../schema/synchronisable.js";

type Pairs = [unknown, unknown][];

/** The tag of a stored value, if it has one, and what is under it. */
function tagOf(json: unknown): [tag: string, content: unknown] {
  if (isPlainObject(json)) for (const name in json) return name[0] === "$" ? [name, json[name]] : ["", json];
  return ["", json];
}

function unfit(problem: string): never {
  throw new Unfit("wrong-type", problem);
}

/** Turns stored JSON into snapshots. It throws `Unfit` for a value that its type cannot hold. */
export class ValueReader {
  /** Whether the field's type has changed since it was stored, so that a case of a union may be gone. */
  retyped = false;
  private readonly capture = new Capture(LOCAL_REFERENCES);

  constructor(private readonly resolve: (id: number) => object | undefined) {}

  /** `fresh` is what a new instance has there, from which a struct takes the members that are not stored. */
  snapshot(type: Codec, json: unknown, fresh?: unknown): Snapshot {
    if (!isObject(json)) return type.capture(json, undefined, this.capture);
    const codec = resolved(type);
    const [tag, content] = tagOf(json);
    if (codec instanceof StructCodec) return this.struct(codec, this.membersOf(json), fresh);
    if (codec instanceof UnionCodec) return this.union(codec, json);
    if (codec instanceof CollectionCodec) {
      const entries = codec.kind === "record" ? this.membersOf(json) : tag === TAGS[codec.kind] && content;
      if (!Array.isArray(entries)) wrongType(this.value(json), codec.noun);
      const { key, item } = codec;
      const present =
        codec.kind === "array" ? entries : entries.filter((entry) => !this.isGone(key ? entry[0] : entry));
      const items = present.map((entry) => this.snapshot(item, key ? entry[1] : entry));
      return new Composite(codec, items, key ? present.map(([name]) => this.snapshot(key, name)) : null);
    }
    if (codec.description.kind === "nullable" && tag !== "$undefined")
      return this.snapshot((codec.parts as Codec[])[0], json, fresh);
    return this.capture.run(codec, this.value(json));
  }

  /** The value itself, for what has no type. */
  value(json: unknown): unknown {
    if (Array.isArray(json)) return json.map((item) => this.value(item));
    if (!isObject(json)) return json;
    const [tag, content] = tagOf(json);
    const present = (keyOf: (entry: never) => unknown): unknown[] =>
      (content as never[]).filter((entry) => !this.isGone(keyOf(entry)));
    if (tag === "" || tag === "$object" || tag === "$case")
      return Object.fromEntries(this.membersOf(json).map(([name, item]) => [name, this.value(item)]));
    if (tag === "$ref") return this.resolve(content as number) ?? null;
    if (tag === "$number") return Number(content);
    if (tag === "$undefined") return undefined;
    if (tag === "$bigint") return BigInt(content as string);
    if (tag === "$text") return Buffer.from(content as string, "base64").toString("utf16le");
    if (tag === "$date") return new Date(this.value(content) as number);
    if (tag === "$set") return new Set(this.value(present((item) => item)) as unknown[]);
    if (tag === "$map") return new Map(this.value(present((entry) => entry[0])) as Pairs);
    if (!TYPED_ARRAYS.includes(tag.slice(1))) unfit(`has the unknown tag ${JSON.stringify(tag)}`);
    return new (classOfKind(tag.slice(1)) as unknown as Uint8ArrayConstructor)(
      new Uint8Array(Buffer.from(content as string, "base64")).buffer,
    );
  }

  /** A reference to an object that was not saved leaves no entry in a set or map. */
  private isGone(json: unknown): boolean {
    const [tag, id] = tagOf(json);
    return tag === "$ref" && !this.resolve(id as number);
  }

  private membersOf(json: unknown): [string, unknown][] {
    const [tag, content] = tagOf(json);
    if (tag === "$case") return this.membersOf((content as unknown[])[1]);
    if (tag === "$object") return (content as Pairs).map(([name, item]) => [this.value(name) as string, item]);
    return tag === "" && isPlainObject(json) ? Object.entries(json) : wrongType(this.value(json), "an object");
  }

  private struct(codec: StructCodec, members: [string, unknown][], fresh: unknown): Snapshot {
    const stored = new Map(members);
    for (const [name] of members)
      if (!Object.hasOwn(codec.types, name)) unfit(`has a member ${JSON.stringify(name)} that its type lacks`);
    const items = codec.names.map((name, i) => {
      const part = codec.parts[i];
      if (stored.has(name)) return this.snapshot(part, stored.get(name), (fresh as Members | undefined)?.[name]);
      const model = (isObject(fresh) ? fresh : codec.sample) as Members | undefined;
      if (model?.[name] === undefined && part.description.kind !== "nullable")
        unfit(`lacks the member ${JSON.stringify(name)}`);
      return unlinked(this.capture.run(part, model?.[name]));
    });
    return new Composite(codec, items);
  }

  /** Cases are told apart by their tags, by the name of their class, or in an unchanged type by their members, as minifiers rename classes. */
  private union(codec: UnionCodec, json: unknown): Snapshot {
    const members = this.membersOf(json);
    const stored = new Map(members);
    const [tag, content] = tagOf(json);
    const hasTags = (each: StructCodec): boolean => tagsOf(each).every(([name, value]) => value === stored.get(name));
    const hasMembers = ({ names }: StructCodec): boolean =>
      names.length === stored.size && names.every((name) => stored.has(name));
    const hasClass = ({ sample }: StructCodec): boolean =>
      nameOf(sample ?? {}) === (tag === "$case" ? (content as unknown[])[0] : "Object");
    const tagged = (codec.parts as StructCodec[]).filter(
      (each) => hasTags(each) && (!this.retyped || tagsOf(each).length > 0 || hasClass(each)),
    );
    const named = tagged.filter(hasClass);
    const [chosen] =
      [tagged, named.filter(hasMembers), named, tagged.filter(hasMembers)].find(({ length }) => length === 1) ??
      unfit(
        `holds ${tag === "$case" ? `a ${(content as unknown[])[0]}, which` : "a value that"} is no case of its union`,
      );
    return this.struct(chosen, members, undefined);
  }
}

const TAGS = { array: "", set: "$set", map: "$map" };
