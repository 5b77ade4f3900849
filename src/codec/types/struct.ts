import { checkOption } from "../../errors.js";
import { type Applier, anotherLike, isFrozen, type Members } from "../apply.js";
import type { BitReader } from "../bit-reader.js";
import type { BitWriter } from "../bit-writer.js";
import {
  Capture,
  type Codec,
  type CompositeCodec,
  checkCodec,
  checkDepth,
  countItems,
  otherClass,
  Unfit,
  wrongType,
} from "../codec.js";
import { adoptFresh, markSample, markShared, owners } from "../holders.js";
import type { Merge } from "../merge.js";
import { readChange, writeChange } from "../patch.js";
import {
  Composite,
  equal,
  forEachComposite,
  isObject,
  isPlainObject,
  NO_ITEMS,
  Ref,
  type Snapshot,
} from "../snapshot.js";
import type { TypeDescription } from "../type-description.js";
import { fixed } from "./numbers.js";

export interface StructOptions {
  make?: () => object;
  /** For a type that was inferred from an instance: that one. Its members and its class are all that can travel. */
  sample?: object;
  /** Stands for the members in the description. Such a type is known to leave out only what can be worked out again. */
  alias?: string;
  /** For a union's case: whether an instance is of this case and no other. */
  admits?(value: object): boolean;
}

/** One instance from each `make`, to learn its class and which of its members' values are constants. */
const samples = /* @__PURE__ */ new WeakMap<() => object, object>();
const sampleCapture = /* @__PURE__ */ new Capture({ refTo: () => new Ref(0), hides: () => false });

export class StructCodec implements CompositeCodec {
  readonly noun = "a struct";
  readonly names: string[];
  readonly parts: Codec[];
  /** Whether a value's other members are reported. A `make` says that the receiver has its own way to those. */
  readonly closed: boolean;
  /** A server's shortcut for capturing the members. Returns `before` itself if none differs. */
  recapture?: (source: object, before: Snapshot[], members: Codec[], capture: Capture) => Snapshot[];
  isUnchanged: Codec["isUnchanged"];
  /** The last prototype that proved to be right, and what the sample's members hold. */
  private prototype: unknown = Object.prototype;
  private sampleItems: Snapshot[] | undefined;
  private zeroing = false;

  constructor(
    readonly types: Record<string, unknown>,
    readonly options: StructOptions = {},
  ) {
    const { make, sample, alias } = options;
    checkOption(
      isPlainObject(types) && !Object.hasOwn(types, "__proto__"),
      "t.struct takes an object of types, without __proto__",
    );
    checkOption(make === undefined || typeof make === "function", "The make of t.struct must be a function");
    this.names = Object.keys(types);
    this.parts = this.names.map((name) => checkCodec(`The member "${name}" of t.struct`, types[name]));
    this.closed = !!sample || (!make && !alias);
  }

  get description(): TypeDescription {
    const { names, parts, options } = this;
    return options.alias
      ? { kind: options.alias }
      : { kind: "struct", names, parts: parts.map((part) => part.description) };
  }

  get sample(): object | undefined {
    const { make, sample } = this.options;
    if (sample || !make) return sample;
    if (!samples.has(make)) samples.set(make, make());
    return samples.get(make);
  }

  zero(): Snapshot {
    checkOption(!this.zeroing, "A struct contains itself without end: put its t.lazy in a t.nullable or a collection");
    this.zeroing = true;
    try {
      return new Composite(
        this,
        this.parts.map((member) => member.zero()),
      );
    } finally {
      this.zeroing = false;
    }
  }

  capture(value: unknown, before: Snapshot, capture: Capture): Snapshot {
    const { names, parts } = this;
    if (!isObject(value) || value instanceof Promise) return wrongType(value, `an object with ${names.join(", ")}`);
    const old = before instanceof Composite && before.type === this ? before : undefined;
    let items = old ? old.items : NO_ITEMS.slice();
    capture.enter(value);
    if (old && this.recapture) items = this.recapture(value, items, parts, capture);
    else
      for (let i = 0; i < parts.length; i++) {
        const item = parts[i].capture((value as Members)[names[i]], old?.items[i], capture);
        if (items === old?.items) {
          if (Object.is(item, items[i])) continue;
          items = items.slice();
        }
        items[i] = item;
      }
    capture.leave();
    if (old?.live !== value) capture.repair ??= this.findOtherClass(value);
    if (this.closed) capture.repair ??= this.findExtraMember(value);
    return capture.link(items === old?.items ? old : new Composite(this, items), old, value);
  }

  findOtherClass(value: object): Unfit | null {
    const prototype = Object.getPrototypeOf(value);
    if (prototype === this.prototype || isPlainObject(value)) return null;
    // A class with no parent is no subclass, and then `make` need not be called on the sending side at all.
    const mayDiffer = this.options.sample || Object.getPrototypeOf(prototype) !== Object.prototype;
    const sample = mayDiffer && this.sample;
    if (sample && !isPlainObject(sample) && Object.getPrototypeOf(sample) !== prototype) {
      const lost = Object.keys(value).filter((name) => !(name in sample));
      if (this.options.sample || value instanceof sample.constructor)
        return otherClass(value, sample.constructor.name, lost);
    }
    this.prototype = prototype;
    return null;
  }

  findExtraMember(value: object): Unfit | null {
    let at = 0;
    for (const name in value) {
      if (name === this.names[at++] || Object.hasOwn(this.types, name) || !Object.hasOwn(value, name)) continue;
      const member = (value as Members)[name];
      // A class keeps what lies behind its accessors in such members.
      if (member === undefined || (!isPlainObject(value) && (name[0] === "_" || typeof member === "function")))
        continue;
      const advice = this.options.sample
        ? "give it an initial value, or give @sync a type"
        : "add it, or give t.struct a make";
      return new Unfit(
        "extra-member",
        `has a member ${JSON.stringify(name)} that its type lacks, so it is not sent: ${advice}`,
      );
    }
    return null;
  }

  write(writer: BitWriter, snapshot: Snapshot): void {
    const { parts } = this;
    if (parts.length === 0) writer.flag(false);
    for (let i = 0; i < parts.length; i++) parts[i].write(writer, (snapshot as Composite).items[i]);
  }

  read(reader: BitReader): Snapshot {
    if (this.parts.length === 0) reader.flag();
    countItems(reader, this.parts.length);
    checkDepth(++reader.depth, reader.limits);
    const items = this.parts.map((member) => member.read(reader));
    reader.depth--;
    return new Composite(this, items);
  }

  /** For each member, one bit and its change. */
  writePatch(writer: BitWriter, before: Composite, after: Composite): void {
    const { parts } = this;
    for (let i = 0; i < parts.length; i++) {
      const changed = !equal(before.items[i], after.items[i]);
      if (writer.flag(changed)) writeChange(writer, parts[i], before.items[i], after.items[i]);
    }
  }

  readPatch(reader: BitReader, before: Composite): Composite {
    const items = before.items.slice();
    for (let i = 0; i < items.length; i++) if (reader.flag()) items[i] = readChange(reader, this.parts[i], items[i]);
    return new Composite(this, items, null, null, before.instance);
  }

  merge(base: Composite, earlier: Composite, later: Composite, merge: Merge): Composite | undefined {
    // Members from two rotations make no rotation.
    if (this.options.alias) return undefined;
    return new Composite(
      this,
      base.items.map((item, i) => merge.part(i, item, earlier.items[i], later.items[i]) as Snapshot),
    );
  }

  fits(value: object, snapshot: Composite): boolean {
    return value === snapshot.instance || (this.options.admits?.(value) ?? true);
  }

  make(_snapshot: Composite, replaced: object | undefined, applier: Applier): object {
    const { make, sample, admits } = this.options;
    const like = sample ?? (admits ? undefined : replaced);
    if (!make && (!like || isPlainObject(like))) return {};
    const made = make ? make() : anotherLike(like as object);
    const model = this.sample ?? like;
    checkOption(
      isObject(made) && made !== model && !isFrozen(made),
      "The make of t.struct must return a new object each time",
    );
    if (this.names.some((name) => isObject((made as Members)[name]))) this.adoptMembers(made as Members, applier);
    return made;
  }

  fill({ items }: Composite, live: object, applier: Applier): void {
    const { names } = this;
    for (let i = 0; i < items.length; i++) {
      const item = items[i];
      const current = (live as Members)[names[i]];
      if (item !== undefined && Object.is(item, current)) continue;
      const isScalar = typeof item !== "object" && item !== undefined && typeof current !== "object";
      if (isScalar) applier.assign(live as Members, names[i], item);
      else applier.applyMember(live as Members, names[i], item, current);
    }
    applier.work += items.length;
  }

  matches({ items }: Composite, value: object, applier: Applier): boolean {
    return this.names.every((name, i) => applier.matches(items[i], (value as Members)[name]));
  }

  /** Sorts what a constructor has put in a new instance's members into what is its own and what may be a constant. */
  private adoptMembers(made: Members, { holder }: Applier): void {
    if (!this.sampleItems) {
      this.sampleItems = this.captureMembers(this.sample as Members | undefined);
      this.sampleItems.forEach(markSample);
    }
    this.captureMembers(made).forEach((item, i) => {
      adoptFresh(item, this.sampleItems?.[i], holder);
      const member = made[this.names[i]];
      if (isObject(member) && !(item instanceof Composite)) markShared(member);
      forEachComposite(item, ({ live }) => void (owners.get(live as object) === holder || markShared(live as object)));
    });
  }

  private captureMembers(value: Members | undefined): Snapshot[] {
    return this.names.map((name, i) => {
      try {
        return sampleCapture.run(this.parts[i], value?.[name]);
      } catch {
        return undefined;
      }
    });
  }
}

export function quaternion(make?: () => object): Codec {
  const part = fixed("fixed", 2 ** -15, { min: -1, max: 1 });
  return new StructCodec({ x: part, y: part, z: part, w: part }, { make, alias: "quaternion" });
}
