import { descriptorOf } from "../codec/apply.js";
import { type Codec, traitsOf } from "../codec/codec.js";
import { type Composite, forEachComposite, type Snapshot, unlinked } from "../codec/snapshot.js";
import { fixed, float32 } from "../codec/types/numbers.js";
import type { StructCodec } from "../codec/types/struct.js";
import { SyncError } from "../errors.js";
import type { DeclaredClass } from "./declared-class.js";
import type { FieldDeclaration } from "./decorators/declarations.js";
import type { ClassDescription, FieldDescription, SlotDescription } from "./description.js";
import { toClient, toServer } from "./direction.js";
import type { Field, FlatStruct, Members, Slot } from "./field.js";
import { Group } from "./group.js";
import type { Procedure } from "./procedures.js";
import { captureSample } from "./sample.js";
import type { Synchronisable } from "./synchronisable.js";

/** One class as it travels: the fields and slots of its description, bound by name to what this side declares. */
export class Schema {
  readonly name: string;
  readonly Class: new () => Synchronisable;
  readonly sample: Synchronisable;
  readonly step: DeclaredClass["step"];
  readonly fields: Field[] = [];
  readonly slots: Slot[] = [];
  readonly structs: FlatStruct[] = [];
  readonly writable: Field[];
  /** The fields that go to some clients only. */
  readonly restricted: Field[];
  /** Whether a function decides who receives some field. */
  readonly guarded: boolean;
  /** Whether a group receives some field. */
  readonly grouped: boolean;
  /** Whether it has reckoned fields. */
  readonly reckons: boolean;
  /** Filled in by the registry, which numbers the procedures of all classes together. */
  readonly methods = new Map<string, Procedure>();

  constructor(
    readonly classID: number,
    description: ClassDescription,
    readonly declared: DeclaredClass,
  ) {
    this.name = description.name;
    this.Class = declared.Class;
    this.sample = declared.sample;
    this.step = declared.step;
    for (const field of description.fields) this.addField(field);
    this.writable = this.fields.filter((field) => field.writable);
    this.restricted = this.fields.filter((field) => !field.open && field.direction & toClient);
    this.reckons = this.fields.some((field) => field.reckoned);
    this.guarded = this.fields.some((field) => typeof field.audience === "function");
    this.grouped = this.fields.some((field) => field.audience instanceof Group);
  }

  field(name: string): Field {
    const field = this.fields.find((each) => each.name === name);
    if (!field) throw new SyncError("unknown-field", `${this.name}.${name} is not a @sync field`);
    return field;
  }

  private addField({ name, direction, tolerance, slots }: FieldDescription): void {
    const declaration = this.declared.fields.get(name) as FieldDeclaration & { codec: Codec };
    const { codec, audience = "everyone" } = declaration;
    const value = (this.sample as unknown as Members)[name];
    const captured = captureSample(codec, value);
    const initial = unlinked(captured);
    const prototypes = new Set<unknown>();
    forEachComposite(captured, ({ live }) => live && prototypes.add(Object.getPrototypeOf(live)));
    const descriptor = descriptorOf(this.sample, name);
    const firstSlot = this.slots.length;
    const valueSlots = slots.filter(({ role }) => !role).length;
    const field = {
      ...declaration,
      ...traitsOf(codec),
      direction,
      tolerance,
      prototypes,
      sample: value,
      name,
      label: `${this.name}.${name}`,
      index: this.fields.length,
      audience,
      writable: (direction & toServer) !== 0,
      open: audience === "everyone" && (direction & toClient) !== 0,
      firstSlot,
      endSlot: firstSlot + slots.length,
      valueSlots,
      anchorSlot: firstSlot + slots.length - 1,
      reckoned: valueSlots < slots.length,
      initial,
      hidden: Object(value) === value ? initial : (value as Snapshot),
      hasSetter: !!descriptor?.set,
      getterOnly: !!descriptor?.get && !descriptor.set,
    };
    this.fields.push(field);
    for (const slot of slots) this.addSlot(field, slot);
  }

  private addSlot(field: Field, { path, type, role }: SlotDescription): void {
    const label = (end: number): string => [this.name, ...path.slice(0, end)].join(".");
    if (role) {
      const codec = type.size ? fixed("fixed", type.size) : float32;
      this.slots.push({ field, path: [], label: `${label(path.length)} (${role})`, codec, initial: 0 });
      return;
    }
    let { codec, initial } = field;
    // A struct's slots are next to each other.
    const previous = this.slots.at(-1)?.path ?? [];
    for (let depth = 1; depth < path.length; depth++) {
      const struct = codec as StructCodec;
      const member = struct.names.indexOf(path[depth]);
      const isNew = path.slice(0, depth).some((name, i) => name !== previous[i]);
      if (isNew) this.structs.push({ field, path: path.slice(0, depth), label: label(depth), codec: struct });
      codec = struct.parts[member];
      initial = (initial as Composite).items[member];
    }
    this.slots.push({ field, path, label: label(path.length), codec, initial });
  }
}
