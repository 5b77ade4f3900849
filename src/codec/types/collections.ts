import { type Applier, anotherLike, defineField, type Members } from "../apply.js";
import type { BitReader } from "../bit-reader.js";
import type { BitWriter } from "../bit-writer.js";
import { type Collection, captureCollection } from "../capture-collection.js";
import {
  type Capture,
  type Codec,
  checkCodec,
  checkDepth,
  checkLength,
  countItems,
  traitsOf,
  wrongType,
} from "../codec.js";
import type { Merge } from "../merge.js";
import { Composite, isPlainObject, NO_ITEMS, type Snapshot } from "../snapshot.js";
import type { TypeDescription } from "../type-description.js";
import { EditedComposite, type Edits, readCollectionPatch, writeCollectionPatch } from "./collection-patch.js";
import { mergeByKey } from "./keyed-merge.js";
import { mergeLists } from "./list-merge.js";
import { type MaxLength, maxOf, string } from "./scalars.js";

const NATIVES = { array: Array, set: Set, map: Map, record: Object };

export class CollectionCodec implements Collection {
  readonly hasItems = true;
  readonly noun: string;
  readonly parts: Codec[];
  readonly key: Codec | undefined;
  readonly item: Codec;
  readonly max: number | undefined;
  findSuspects: Collection["findSuspects"];
  reflect: Collection["reflect"];

  constructor(
    readonly kind: Collection["kind"],
    types: unknown[],
    options: MaxLength = {},
  ) {
    this.noun = kind === "array" ? "an array" : kind === "record" ? "a plain object" : `a ${kind}`;
    this.parts = types.map((type) => checkCodec(`t.${kind}`, type));
    this.key = kind === "map" ? this.parts[0] : kind === "record" ? string() : undefined;
    this.item = this.parts[this.parts.length - 1];
    this.max = maxOf(`t.${kind}`, options);
  }

  get description(): TypeDescription {
    return { kind: this.kind, parts: this.parts.map((part) => part.description), max: this.max };
  }

  zero(): Snapshot {
    return new Composite(this, NO_ITEMS, this.key && []);
  }

  capture(value: unknown, before: Snapshot, capture: Capture): Snapshot {
    if (!this.isInstance(value)) {
      return wrongType(value, this.kind === "record" ? this.noun : `an instance of ${NATIVES[this.kind].name}`);
    }
    if (this.kind !== "record" && (before as Composite | undefined)?.live !== value) {
      capture.checkClass(value, NATIVES[this.kind]);
    }
    return captureCollection(this, value, before, capture);
  }

  write(writer: BitWriter, snapshot: Snapshot): void {
    const { keys, items } = snapshot as Composite;
    writer.uint(items.length);
    for (let i = 0; i < items.length; i++) {
      if (keys) this.key?.write(writer, keys[i]);
      this.item.write(writer, items[i]);
    }
  }

  read(reader: BitReader): Snapshot {
    const length = reader.count(1);
    checkLength(length, this.max, reader.limits);
    countItems(reader, length);
    checkDepth(++reader.depth, reader.limits);
    const keys: Snapshot[] | undefined = this.key && [];
    const items = NO_ITEMS.slice();
    for (let i = 0; i < length; i++) {
      keys?.push(this.key?.read(reader));
      items.push(this.item.read(reader));
    }
    reader.depth--;
    return new Composite(this, items, keys);
  }

  writePatch(writer: BitWriter, before: Composite, after: Composite): void {
    writeCollectionPatch(writer, this, before, after);
  }

  readPatch(reader: BitReader, before: Composite): Composite {
    return readCollectionPatch(reader, this, before);
  }

  merge(base: Composite, earlier: Composite, later: Composite, merge: Merge): Composite | undefined {
    return (this.kind === "array" ? mergeLists : mergeByKey)(base, earlier, later, merge);
  }

  fits(value: object): boolean {
    // One that is sealed could take the present items, but the next one that is added would throw.
    return this.isInstance(value) && (Object.isExtensible(value) || Object.isFrozen(value));
  }

  make(_snapshot: Composite, replaced: object | undefined): object {
    if (this.kind === "record") return isPlainObject(replaced) ? Object.create(Object.getPrototypeOf(replaced)) : {};
    if (this.isInstance(replaced) && replaced.constructor !== NATIVES[this.kind]) return anotherLike(replaced);
    return this.kind === "array" ? [] : this.kind === "set" ? new Set() : new Map();
  }

  fill(snapshot: Composite, live: object, applier: Applier): void {
    const edits = snapshot instanceof EditedComposite && snapshot.edits;
    if (edits) snapshot.edits = null;
    if (edits && !applier.thorough && live === snapshot.inherited && this.applyEdits(snapshot, edits, live, applier))
      return;
    if (this.kind === "array") fillList(snapshot.items, live as unknown[], applier);
    else fillKeyed(snapshot, this.kind === "record" ? asMap(live as Members) : (live as Keyed), applier);
  }

  matches({ items, keys }: Composite, value: object, applier: Applier): boolean {
    const { kind } = this;
    const entries = kind === "record" ? Object.entries(value) : [...(value as Map<unknown, unknown>).entries()];
    let at = 0;
    for (let i = 0; i < items.length; i++) {
      if (kind !== "array" && applier.leavesGap((keys ?? items)[i])) continue;
      const entry = entries[at++];
      if (!entry || !applier.matches(items[i], entry[1]) || (keys && !applier.matches(keys[i], entry[0]))) return false;
    }
    return at === entries.length;
  }

  /** Returns false, having done nothing, where the whole collection has to be gone through. */
  private applyEdits({ items, keys }: Composite, edits: Edits, live: object, applier: Applier): boolean {
    const { kind } = this;
    const { gaps, removed, edited, kept, lengthBefore } = edits;
    const list = live as unknown[];
    const keyed = kind === "record" ? asMap(live as Members) : (live as Keyed);
    if (kind === "array") {
      if (list.length !== lengthBefore) return false;
      for (let at = gaps.length - 2; at >= 0; at -= 2) list.splice(gaps[at], gaps[at + 1]);
    } else {
      const { holdsComposites, holdsRefs } = traitsOf(this.key ?? this.item);
      if (holdsComposites || holdsRefs || (kind === "set" && edited.length > 0)) return false;
      if (kind !== "record" && (live as Set<unknown>).size !== lengthBefore) return false;
      for (const key of removed) keyed.delete(key);
    }
    for (let i = 0, count = edited.length + items.length - kept; i < count; i++) {
      const at = i < edited.length ? edited[i] : kept + i - edited.length;
      const item = items[at];
      const value = typeof item === "object" ? applier.apply(item) : item;
      // What has been edited in place is there already.
      if (at < kept && item instanceof Composite && value === item.inherited) continue;
      if (kind === "array") list[at] = value;
      else if (keys) keyed.set(keys[at], value);
      else keyed.add?.(value);
    }
    applier.changed = true;
    return true;
  }

  isInstance(value: unknown): value is object {
    const { kind } = this;
    if (kind === "array") return Array.isArray(value);
    return kind === "record" ? isPlainObject(value) : kind === "map" ? value instanceof Map : value instanceof Set;
  }
}

function fillList(items: Snapshot[], live: unknown[], applier: Applier): void {
  applier.changed ||= live.length !== items.length;
  if (live.length > items.length) live.length = items.length;
  for (let i = 0; i < items.length; i++) {
    const item = items[i];
    const value = typeof item === "object" ? applier.apply(item) : item;
    if (i < live.length && Object.is(live[i], value)) continue;
    live[i] = value;
    applier.changed = true;
  }
  applier.work += items.length;
}

interface Keyed {
  keys(): Iterator<unknown>;
  get(key: unknown): unknown;
  set(key: unknown, value: unknown): void;
  add?(key: unknown): void;
  delete(key: unknown): void;
}

/** Keeps the entries that are already in order, deletes the others, and appends what is then missing. */
function fillKeyed({ items, keys }: Composite, live: Keyed, applier: Applier): void {
  const wanted = keys ?? items;
  const present = live.keys();
  let next = present.next();
  const dropNext = (): void => {
    live.delete(next.value);
    applier.changed = true;
    next = present.next();
  };
  for (let i = 0; i < wanted.length; i++) {
    const key = applier.apply(wanted[i]);
    if (key === null && wanted[i] !== null) continue;
    while (!next.done && !Object.is(next.value, key)) dropNext();
    const missing = next.done;
    if (!missing) next = present.next();
    const value = keys ? applier.apply(items[i]) : key;
    if (!missing && (!keys || Object.is(live.get(key), value))) continue;
    if (keys) live.set(key, value);
    else live.add?.(key);
    applier.changed = true;
  }
  while (!next.done) dropNext();
}

function asMap(record: Members): Keyed {
  return {
    keys: () => Object.keys(record).values(),
    get: (key) => record[key as string],
    // Defined and not assigned, so that a key such as `__proto__` is an ordinary one.
    set: (key, value) => defineField(record, key as string, value),
    delete: (key) => delete record[key as string],
  };
}
