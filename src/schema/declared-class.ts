import { type Codec, traitsOf } from "../codec/codec.js";
import { checkOption, SyncError } from "../errors.js";
import {
  declarationsOf,
  type FieldDeclaration,
  type MethodDeclaration,
  reservedName,
} from "./decorators/declarations.js";
import type { ClassDescription, FieldDescription, SlotDescription } from "./description.js";
import { toServer } from "./direction.js";
import { isFlat, type Members } from "./field.js";
import { inferCodec } from "./infer.js";
import type { InputRules } from "./input-rules.js";
import { sampleOf } from "./sample.js";
import { RESERVED_NAMES, type Synchronisable } from "./synchronisable.js";

/** Sorts by name, so that neither import order nor the decorator dialect shows on the wire. */
export function byName<T>(entries: Iterable<[string, T]>): [string, T][] {
  return [...entries].sort(([a], [b]) => (a < b ? -1 : 1));
}

/** What this side's code says of one listed class: checked, with its types inferred, and able to describe itself. */
export class DeclaredClass {
  readonly sample: Synchronisable;
  readonly fields = new Map<string, FieldDeclaration & { codec: Codec }>();
  readonly methods = new Map<string, MethodDeclaration>();
  /** Its `@predicted` method. */
  readonly step: { name: string; label: string; input: Codec; rules: InputRules } | undefined;

  constructor(
    readonly name: string,
    readonly Class: new () => Synchronisable,
  ) {
    const sample = sampleOf(name, Class);
    this.sample = sample;
    const shadowed = RESERVED_NAMES.find((reserved) => Object.hasOwn(sample, reserved));
    if (shadowed) throw reservedName(`${name}.${shadowed}`);
    for (const [member, declaration] of byName(declarationsOf(Class))) {
      if (declaration.kind === "saved") continue;
      if (declaration.kind === "field") this.addField(member, declaration);
      else if (Object.hasOwn(sample, member)) throw new SyncError("bad-decorator", `A field hides ${name}.${member}()`);
      else if (declaration.kind === "method") this.methods.set(member, declaration);
      else if (this.step) throw new SyncError("bad-decorator", `${name} has two @predicted methods, and can have one`);
      else {
        const label = `${name}.${member}()`;
        this.step = { name: member, label, input: declaration.input, rules: declaration.makeRules(label) };
      }
    }
    checkOption(
      !this.step || !traitsOf(this.step.input).namesRefs,
      `The input of ${this.step?.label} cannot hold references: send an objectID`,
    );
  }

  describe(): ClassDescription {
    const fields = Array.from(this.fields, ([name, field]) => describeField(this.name, name, field));
    return { name: this.name, fields, input: this.step?.input.description };
  }

  /** Makes the `@rpc` methods of this class, or of an unlisted subclass, send their calls. */
  installStubs(prototype: object): void {
    for (const [name, method] of this.methods) method.installStub(prototype, name, this.Class);
  }

  private addField(name: string, declaration: FieldDeclaration): void {
    const label = `${this.name}.${name}`;
    const writable = (declaration.direction & toServer) !== 0;
    const codec = declaration.codec ?? inferCodec(label, (this.sample as unknown as Members)[name], writable);
    const reason = "is a collection that clients write, so it cannot hold references: the writer may not see them all";
    checkOption(!(traitsOf(codec).collectsRefs && writable), `${label} ${reason}`);
    this.fields.set(name, { ...declaration, codec });
  }
}

export function describeField(
  className: string,
  name: string,
  { direction, codec, smooth, tolerance }: FieldDeclaration & { codec: Codec },
): FieldDescription {
  const values = flatten([name], codec);
  const slots: SlotDescription[] = values.map(({ path, codec }) => ({ path, type: codec.description }));
  const reckoned = !!smooth && smooth !== "interpolate";
  const numeric = values.filter(({ codec }) => codec.steps || codec.float);
  const enough = !smooth || numeric.length >= (reckoned ? values.length : 1);
  checkOption(enough, `${className}.${name} cannot be smoothed: it must be a number, or a struct of numbers`);
  if (reckoned) {
    // Rounding a velocity may use up a quarter of the tolerance in 32 ticks.
    const coarse = tolerance && 2 ** Math.max(-20, Math.floor(Math.log2(tolerance / 64)));
    for (const { path, codec } of values) {
      const size = coarse || (codec.steps && 1 / codec.steps.scale);
      slots.push({ path, type: { kind: size ? "fixed" : "float32", size }, role: "velocity" });
    }
    slots.push({ path: [name], type: { kind: "fixed", size: 1 }, role: "tick" });
  }
  return { name, direction, type: codec.description, tolerance, slots };
}

/** A struct's members have slots of their own. */
function flatten(path: string[], codec: Codec): { path: string[]; codec: Codec }[] {
  return isFlat(codec) ? codec.names.flatMap((name, i) => flatten([...path, name], codec.parts[i])) : [{ path, codec }];
}
