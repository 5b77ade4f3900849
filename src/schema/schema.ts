import { Capture, type Codec, Unfit } from "../codec/codec.js";
import { fixed, float32 } from "../codec/numbers.js";
import { type Composite, detach, Ref, type Snapshot } from "../codec/snapshot.js";
import { checkOption, explain, SyncError } from "../errors.js";
import { declarationsOf, type FieldDeclaration, type MethodDeclaration, reservedName } from "./declarations.js";
import { toClient, toServer } from "./direction.js";
import { type Field, flatMembers, type Members, type Slot } from "./field.js";
import { inferCodec } from "./infer.js";
import type { Procedure } from "./procedures.js";
import { descriptorOf } from "./sync.js";
import { isFromAnotherCopy, isSynchronisable, RESERVED_NAMES, type Synchronisable } from "./synchronisable.js";

/** Stands for an object that has no ID. */
export const NOWHERE = new Ref(0);

const initialCapture = new Capture({
  refTo: (value) => (isSynchronisable(value) ? NOWHERE : undefined),
  hides: () => false,
});

/** Sorts by name, so that neither import order nor the decorator dialect shows on the wire. */
export function byName<T>(entries: Iterable<[string, T]>): [string, T][] {
  return [...entries].sort(([a], [b]) => (a < b ? -1 : 1));
}

function construct(name: string, Class: new () => Synchronisable): Synchronisable {
  if (typeof Class !== "function" || !isSynchronisable(Class.prototype)) {
    if (Class?.prototype && isFromAnotherCopy(Class.prototype)) {
      const advice = "make both use one, for example with `npm dedupe`";
      throw new SyncError("duplicate-package", `${name} comes from a second copy of synchronisable: ${advice}`);
    }
    throw new SyncError("bad-option", `classes.${name} must extend Synchronisable or Synchronisable.mixin(Base)`);
  }
  try {
    return new Class();
  } catch (cause) {
    const advice = "Clients construct it with no arguments, so give its parameters defaults";
    throw new SyncError("constructor-failed", `new ${name}() threw: ${explain(cause)}. ${advice}`, { cause });
  }
}

function captureInitial(codec: Codec, value: unknown): Snapshot {
  try {
    return detach(initialCapture.run(codec, value));
  } catch (problem) {
    if (problem instanceof Unfit) return codec.zero;
    throw problem;
  }
}

/** One listed class: its fields in wire order, flattened into slots. */
export class Schema {
  readonly fields: Field[] = [];
  readonly slots: Slot[] = [];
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
    const template = construct(name, Class);
    const shadowed = RESERVED_NAMES.find((reserved) => Object.hasOwn(template, reserved));
    if (shadowed) throw reservedName(`${name}.${shadowed}`);
    for (const [member, declaration] of byName(declarationsOf(Class))) {
      if (declaration.kind === "field") this.addField(template, member, declaration);
      else if (Object.hasOwn(template, member))
        throw new SyncError("bad-decorator", `A field hides ${name}.${member}()`);
      else if (declaration.kind === "method") this.declaredMethods.push([member, declaration]);
      else if (this.step) throw new SyncError("bad-decorator", `${name} has two @predicted methods, and can have one`);
      else this.step = { name: member, label: `${name}.${member}()`, input: declaration.input };
    }
    this.writable = this.fields.filter((field) => field.writable);
    this.restricted = this.fields.filter((field) => !field.open && field.direction & toClient);
    this.guarded = this.fields.some((field) => typeof field.audience === "function");
  }

  field(name: string): Field {
    const field = this.named.get(name);
    if (!field) throw new SyncError("unknown-field", `${this.name}.${name} is not a @sync field`);
    return field;
  }

  private addField(template: object, name: string, declaration: FieldDeclaration): void {
    const label = `${this.name}.${name}`;
    const value = (template as Members)[name];
    const writable = (declaration.direction & toServer) !== 0;
    const codec = declaration.codec ?? inferCodec(label, value, writable);
    if (writable && codec.collectsRefs) {
      const reason =
        "is a collection that clients write, so it cannot hold references: the writer may not see them all";
      throw new SyncError("bad-option", `${label} ${reason}`);
    }
    const audience = declaration.audience ?? "everyone";
    const initial = captureInitial(codec, value);
    const descriptor = descriptorOf(template, name);
    const field = {
      ...declaration,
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
    // Open fields are sent together, so they share one tick.
    const shared = field.open && this.slots.find((slot) => slot.field.open && slot.field.anchorSlot);
    field.anchorSlot = shared ? shared.field.anchorSlot : this.slots.length;
    if (!shared) add(`${field.label} (tick)`, fixed("int", 1));
  }

  private addSlots(field: Field, path: string[], codec: Codec, initial: Snapshot): void {
    const struct = flatMembers(codec);
    if (!struct) this.slots.push({ field, path, label: [this.name, ...path].join("."), codec, initial });
    struct?.names.forEach((name, i) => {
      this.addSlots(field, [...path, name], struct.members[i], (initial as Composite).items[i]);
    });
  }
}
