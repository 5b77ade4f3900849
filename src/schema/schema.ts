import { descriptorOf } from "../codec/apply.js";
import { type Codec, traitsOf } from "../codec/codec.js";
import { type Composite, forEachComposite, type Snapshot, unlinked } from "../codec/snapshot.js";
import { fixed, float32 } from "../codec/types/numbers.js";
import { checkOption, SyncError } from "../errors.js";
import {
  declarationsOf,
  type FieldDeclaration,
  type MethodDeclaration,
  reservedName,
} from "./decorators/declarations.js";
import { toClient, toServer } from "./direction.js";
import { type Field, type FlatStruct, isFlat, type Members, type Slot } from "./field.js";
import { inferCodec } from "./infer.js";
import type { Procedure } from "./procedures.js";
import { captureSample, sampleOf } from "./sample.js";
import { RESERVED_NAMES, type Synchronisable } from "./synchronisable.js";

/** Sorts by name, so that neither import order nor the decorator dialect shows on the wire. */
export function byName<T>(entries: Iterable<[string, T]>): [string, T][] {
  return [...entries].sort(([a], [b]) => (a < b ? -1 : 1));
}

/** One listed class: its fields in wire order, flattened into slots. */
export class Schema {
  readonly fields: Field[] = [];
  readonly slots: Slot[] = [];
  readonly structs: FlatStruct[] = [];
  readonly sample: Synchronisable;
  readonly writable: Field[];
  /** The fields that go to some clients only. */
  readonly restricted: Field[];
  /** Whether a function decides who receives some field. */
  readonly guarded: boolean;
  /** Its `@predicted` method. */
  readonly step: { name: string; label: string; input: Codec } | undefined;
  readonly declaredMethods: [string, MethodDeclaration][] = [];
  /** Filled in by the registry, which numbers the procedures of all classes together. */
  readonly methods = new Map<string, Procedure>();
  spawn!: Procedure;
  despawn!: Procedure;
  private readonly named = new Map<string, Field>();

  constructor(
    readonly classID: number,
    readonly name: string,
    readonly Class: new () => Synchronisable,
  ) {
    const sample = sampleOf(name, Class);
    this.sample = sample;
    const shadowed = RESERVED_NAMES.find((reserved) => Object.hasOwn(sample, reserved));
    if (shadowed) throw reservedName(`${name}.${shadowed}`);
    for (const [member, declaration] of byName(declarationsOf(Class))) {
      if (declaration.kind === "field") this.addField(sample, member, declaration);
      else if (Object.hasOwn(sample, member)) throw new SyncError("bad-decorator", `A field hides ${name}.${member}()`);
      else if (declaration.kind === "method") this.declaredMethods.push([member, declaration]);
      else if (this.step) throw new SyncError("bad-decorator", `${name} has two @predicted methods, and can have one`);
      else this.step = { name: member, label: `${name}.${member}()`, input: declaration.input };
    }
    checkOption(
      !this.step || !traitsOf(this.step.input).namesRefs,
      `The input of ${this.step?.label} cannot hold references: send an objectID`,
    );
    this.writable = this.fields.filter((field) => field.writable);
    this.restricted = this.fields.filter((field) => !field.open && field.direction & toClient);
    this.guarded = this.fields.some((field) => typeof field.audience === "function");
  }

  field(name: string): Field {
    const field = this.named.get(name);
    if (!field) throw new SyncError("unknown-field", `${this.name}.${name} is not a @sync field`);
    return field;
  }

  private addField(sample: object, name: string, declaration: FieldDeclaration): void {
    const label = `${this.name}.${name}`;
    const value = (sample as Members)[name];
    const writable = (declaration.direction & toServer) !== 0;
    const codec = declaration.codec ?? inferCodec(label, value, writable);
    const traits = traitsOf(codec);
    if (writable && traits.collectsRefs) {
      const reason =
        "is a collection that clients write, so it cannot hold references: the writer may not see them all";
      throw new SyncError("bad-option", `${label} ${reason}`);
    }
    const audience = declaration.audience ?? "everyone";
    const captured = captureSample(codec, value);
    const initial = unlinked(captured);
    const prototypes = new Set<unknown>();
    forEachComposite(captured, ({ live }) => live && prototypes.add(Object.getPrototypeOf(live)));
    const descriptor = descriptorOf(sample, name);
    const field = {
      ...declaration,
      ...traits,
      prototypes,
      sample: value,
      name,
      label,
      index: this.fields.length,
      codec,
      audience,
      writable,
      open: audience === "everyone" && (declaration.direction & toClient) !== 0,
      firstSlot: this.slots.length,
      endSlot: 0,
      valueSlots: 0,
      anchorSlot: 0,
      reckoned: !!declaration.smooth && declaration.smooth !== "interpolate",
      initial,
      hidden: Object(value) === value ? initial : (value as Snapshot),
      hasSetter: !!descriptor?.set,
      getterOnly: !!descriptor?.get && !descriptor.set,
    };
    this.addSlots(field, [name], codec, initial);
    field.valueSlots = this.slots.length - field.firstSlot;
    if (field.smooth) this.addMotionSlots(field);
    field.endSlot = this.slots.length;
    field.anchorSlot = field.endSlot - 1;
    this.fields.push(field);
    this.named.set(name, field);
  }

  private addMotionSlots(field: Field): void {
    const values = this.slots.slice(field.firstSlot);
    const numeric = values.filter(({ codec }) => codec.steps || codec.float);
    const enough = numeric.length >= (field.reckoned ? values.length : 1);
    checkOption(enough, `${field.label} cannot be smoothed: it must be a number, or a struct of numbers`);
    if (!field.reckoned) return;
    const add = (label: string, codec: Codec): unknown =>
      this.slots.push({ field, path: [], label, codec, initial: 0 });
    // Rounding a velocity may use up a quarter of the tolerance in 32 ticks.
    const coarse = field.tolerance && fixed("fixed", 2 ** Math.max(-20, Math.floor(Math.log2(field.tolerance / 64))));
    for (const { label, codec } of values)
      add(`${label} (velocity)`, coarse || (codec.steps ? fixed("fixed", 1 / codec.steps.scale) : float32));
    add(`${field.label} (tick)`, fixed("int", 1));
  }

  private addSlots(field: Field, path: string[], codec: Codec, initial: Snapshot): void {
    const label = [this.name, ...path].join(".");
    if (!isFlat(codec)) {
      this.slots.push({ field, path, label, codec, initial });
      return;
    }
    this.structs.push({ field, path, label, codec });
    codec.names.forEach((name, i) => {
      this.addSlots(field, [...path, name], codec.parts[i], (initial as Composite).items[i]);
    });
  }
}
