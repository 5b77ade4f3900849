import { BitReader } from "../../codec/bit-reader.js";
import type { Codec } from "../../codec/codec.js";
import type { Snapshot } from "../../codec/snapshot.js";
import { malformed } from "../../errors.js";
import { type DeclaredClass, describeField } from "../../schema/declared-class.js";
import { type ClassDescription, type Description, procedureLabel } from "../../schema/description.js";
import type { Field } from "../../schema/field.js";
import type { Procedure } from "../../schema/procedures.js";
import { Schema } from "../../schema/schema.js";
import { DescribedTypes } from "./described-types.js";

/** One version of a game: a side's own, or one that is known by its description alone. */
export interface Game {
  readonly version: number;
  readonly schemas: readonly Schema[];
  readonly procedures: readonly Procedure[];
  /** By class: its earlier names. */
  readonly was: ReadonlyMap<string, readonly string[]>;
}

const SAMPLES = { number: 0, string: "", boolean: false, object: {} };

/** Another version, laid out from its description. Its names are compared and quoted, and are never a property of the game's. */
export class DescribedGame implements Game {
  readonly version: number;
  readonly schemas: Schema[];
  readonly procedures: Procedure[];
  readonly was = new Map<string, readonly string[]>();
  private readonly initials = new Map<Field, readonly number[] | undefined>();
  private readonly types = new DescribedTypes();

  /** `known` gives this side's own type for a field, if its description is that very text. */
  constructor(
    { version = 0, classes, procedures }: Description,
    private readonly known: (label: string, text: string) => Codec | undefined = () => undefined,
  ) {
    this.version = version;
    this.schemas = classes.map((described, i) => this.makeSchema(described, i + 1));
    const byName = new Map(this.schemas.map((schema) => [schema.name, schema]));
    this.procedures = procedures.map((described, index) => ({
      kind: described.className === undefined ? "message" : "method",
      index,
      name: described.name,
      label: procedureLabel(described),
      schema: byName.get(described.className as string),
      direction: described.direction,
      parameters: described.parameters.map((type) => this.types.make(type)),
      returns: described.returns && this.types.make(described.returns),
    }));
  }

  /** What the field starts as there, if the description says. */
  initialOf(field: Field): Snapshot {
    const bytes = this.initials.get(field);
    return bytes && field.codec.read(new BitReader().reset(Uint8Array.from(bytes)));
  }

  /** The slots are worked out again, so that they cannot disagree with the types. */
  private makeSchema({ name: className, fields, input, was = [] }: ClassDescription, classID: number): Schema {
    const sample = Object.create(null);
    const declarations = fields.map(({ name, direction, type, tolerance, slots, was, holds }) => {
      const made = this.types.make(type);
      const codec = this.known(`${className}.${name}`, JSON.stringify(type)) ?? made;
      const smooth = slots.at(-1)?.role && ("reckon-linear" as const);
      sample[name] = holds && SAMPLES[holds];
      return [name, { kind: "field", direction, codec, tolerance, smooth, was }] as const;
    });
    const declared = { sample, fields: new Map(declarations), step: input && { input: this.types.make(input) } };
    if (declared.fields.size < fields.length) malformed("a field is described twice");
    const described = declarations.map(([name, declaration]) => describeField(className, name, declaration));
    const schema = new Schema(classID, { name: className, fields: described }, declared as unknown as DeclaredClass);
    schema.fields.forEach((field, i) => void this.initials.set(field, fields[i].initial));
    this.was.set(className, was);
    return schema;
  }
}
