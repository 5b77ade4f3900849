import { descriptorOf, type Members } from "../codec/apply.js";
import type { Codec } from "../codec/codec.js";
import { forEachComposite, unlinked } from "../codec/snapshot.js";
import { wordsFor } from "../codec/type-description.js";
import { checkOption } from "../errors.js";
import { byName } from "../schema/declared-class.js";
import { declarationsOf, type Names } from "../schema/decorators/declarations.js";
import { toClient } from "../schema/direction.js";
import { type Field, isFlat } from "../schema/field.js";
import { inferCodec } from "../schema/infer.js";
import { captureSample } from "../schema/sample.js";
import type { Schema } from "../schema/schema.js";
import { addShortcuts } from "../server/state/generated-compare.js";
import { exactType } from "./format/exact-types.js";
import { isPlainName } from "./format/names.js";
import { shapeOf } from "./format/shapes.js";

/** What loading a value into an instance needs to know of its field. */
export type SavedField = Pick<
  Field,
  "name" | "label" | "index" | "codec" | "initial" | "sample" | "hasSetter" | "getterOnly" | "prototypes"
> & {
  readonly writable: false;
  readonly exact: Codec;
  readonly was: string[];
};

/** As a save's head has it. A field without a type is followed by the shape of its initial value. */
export function typeInWords({ codec, sample }: SavedField): string {
  const words = wordsFor(codec.description);
  return words === "any" ? `any ${JSON.stringify(shapeOf(sample))}` : words;
}

/** One unit of comparing: a field, or a member of a struct. */
export interface Cell {
  readonly field: SavedField;
  readonly path: string[];
  readonly codec: Codec;
  /** Whether every number is a value of its type. */
  readonly numeric: boolean;
}

/** Which fields of a class are saved, and how. */
export class SavedClass {
  readonly fields: SavedField[] = [];
  /** Those with a `was`. */
  readonly renamed: SavedField[] = [];
  readonly cells: Cell[] = [];
  /** The present and earlier names of the fields that it has and does not save. */
  readonly unsaved = new Set<string>();

  constructor(readonly schema: Schema) {
    for (const field of schema.fields) {
      const { saved = (field.direction & toClient) !== 0, getterOnly, label } = field;
      checkOption(!(getterOnly && field.saved), `${label} has no setter, so it cannot be saved`);
      if (saved && !getterOnly) this.add(field, field.was);
      else for (const name of [field.name, field.was ?? []].flat()) this.unsaved.add(name);
    }
    let index = schema.fields.length;
    for (const [name, declaration] of byName(declarationsOf(schema.Class))) {
      if (declaration.kind !== "saved") continue;
      const label = `${schema.name}.${name}`;
      const sample = (schema.sample as unknown as Members)[name];
      const codec = declaration.codec ?? inferCodec(label, sample, false);
      const descriptor = descriptorOf(schema.sample, name);
      checkOption(!descriptor?.get || !!descriptor.set, `${label} has no setter, so it cannot be saved`);
      const captured = captureSample(codec, sample);
      const prototypes = new Set<unknown>();
      forEachComposite(captured, ({ live }) => live && prototypes.add(Object.getPrototypeOf(live)));
      this.add(
        {
          name,
          label,
          index: index++,
          codec,
          initial: unlinked(captured),
          sample,
          hasSetter: !!descriptor?.set,
          getterOnly: false,
          prototypes,
        },
        declaration.was,
      );
    }
  }

  get types(): Record<string, string> {
    return Object.fromEntries(this.fields.map((field) => [field.name, typeInWords(field)]));
  }

  private add(given: Omit<SavedField, "writable" | "exact" | "was">, was: Names = []): void {
    const field: SavedField = { ...given, writable: false, exact: exactType(given.codec), was: [was].flat() };
    addShortcuts(field.exact);
    this.fields.push(field);
    if (field.was.length > 0) this.renamed.push(field);
    this.addCells(field, [field.name], field.exact);
  }

  private addCells(field: SavedField, path: string[], codec: Codec): void {
    // The wire reports what a struct cannot carry. For a field that is not sent, only capturing it whole does.
    const isSent = field.index < this.schema.fields.length;
    if (isSent && isFlat(codec) && codec.names.every(isPlainName)) {
      codec.names.forEach((name, i) => void this.addCells(field, [...path, name], codec.parts[i]));
    } else {
      this.cells.push({ field, path, codec, numeric: codec.float === 64 });
    }
  }
}

const classes = new WeakMap<object, SavedClass>();

/** The rooms of one game share it. */
export function savedClassOf(schema: Schema): SavedClass {
  if (classes.get(schema.Class)?.schema.name !== schema.name) classes.set(schema.Class, new SavedClass(schema));
  return classes.get(schema.Class) as SavedClass;
}
