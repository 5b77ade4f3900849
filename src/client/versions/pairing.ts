import type { Codec } from "../../codec/codec.js";
import { wordsFor } from "../../codec/type-description.js";
import { disagreement, fieldInWords, procedureInWords, startOf } from "../../schema/description.js";
import type { Field } from "../../schema/field.js";
import { describeProcedure, type Procedure } from "../../schema/procedures.js";
import type { Schema } from "../../schema/schema.js";
import { type Conversion, SAME } from "./conversion.js";
import { Converter, kindOf } from "./converter.js";
import type { Game } from "./described-game.js";

export interface FieldPair {
  readonly wire: Field;
  readonly own: Field;
  readonly converter: Converter;
  readonly conversion: Conversion;
}

export interface ClassPair {
  readonly wire: Schema;
  readonly own: Schema;
  readonly fields: FieldPair[];
}

export interface ProcedurePair {
  readonly wire: Procedure;
  readonly own: Procedure;
  readonly converter: Converter;
  readonly parameters: Conversion[];
  readonly returns: Conversion;
}

/** What two versions of a game have in common, by name. */
export class Pairing {
  readonly classes: ClassPair[];
  readonly procedures: ProcedurePair[];
  /** One line for each difference that rules out playing together. */
  readonly conflicts: string[] = [];

  constructor(
    private readonly wire: Game,
    private readonly own: Game,
  ) {
    const { was } = wire.version > own.version ? wire : own;
    this.classes = this.pair(wire.schemas, own.schemas, ({ name }) => was.get(name)).map((pair) =>
      this.pairClass(...pair),
    );
    const ownClasses = new Map(this.classes.map((pair) => [pair.wire, pair.own]));
    const keyOf = (schema: Schema | undefined, { kind, name }: Procedure): string =>
      `${kind} ${schema?.classID} ${name}`;
    const ours = new Map(own.procedures.map((procedure) => [keyOf(procedure.schema, procedure), procedure]));
    this.procedures = wire.procedures.flatMap((procedure) => {
      const match = ours.get(keyOf(ownClasses.get(procedure.schema as Schema), procedure));
      return match ? [this.pairProcedure(procedure, match)] : [];
    });
  }

  /** The newer side's renames go first, so that a name which it has since given to something else misleads nobody. */
  private pair<T extends { name: string }>(
    wire: readonly T[],
    own: readonly T[],
    was: (newer: T) => string | readonly string[] | undefined,
  ): [T, T][] {
    const wireIsNewer = this.wire.version > this.own.version;
    const newer = wireIsNewer ? wire : own;
    const older = new Map((wireIsNewer ? own : wire).map((each) => [each.name, each]));
    const found = new Map<T, T>();
    const take = (one: T, name: string): void => {
      const other = older.get(name);
      if (other && !found.has(one) && older.delete(name)) found.set(one, other);
    };
    for (const one of newer.filter(({ name }) => !older.has(name)))
      for (const name of [was(one) ?? []].flat()) take(one, name);
    for (const one of newer) take(one, one.name);
    return Array.from(found, ([one, other]) => (wireIsNewer ? [one, other] : [other, one]));
  }

  private pairClass(wire: Schema, own: Schema): ClassPair {
    const [theirs, ours] = [wire, own].map(({ step }) =>
      step ? `the input ${wordsFor(step.input.description)}` : "no @predicted method",
    );
    if (theirs !== ours) this.conflict(own.name, theirs, ours);
    return {
      wire,
      own,
      fields: this.pair(wire.fields, own.fields, ({ was }) => was).map((pair) => this.pairField(...pair)),
    };
  }

  private pairField(wire: Field, own: Field): FieldPair {
    const converter = new Converter();
    // Giving a type to a field that had none does not change what it holds.
    const [theirs, ours] = [wire, own].map(({ codec, sample }) =>
      kindOf(codec) === "any" ? startOf(sample) : kindOf(codec),
    );
    const gainsType = kindOf(wire.codec) !== kindOf(own.codec) && theirs === ours;
    if (wire.codec === own.codec && theirs && ours && theirs !== ours)
      this.conflict(own.label, `any ${theirs}`, `any ${ours}`);
    const conversion = gainsType ? converter.scalar(wire.codec, own.codec) : converter.of(wire.codec, own.codec);
    // With a tolerance one side leaves out what it expects the other to work out.
    if (!converter.fits || wire.direction !== own.direction || !wire.tolerance !== !own.tolerance) {
      const inWords = (field: Field): string => fieldInWords(field, field.codec.description, field.reckoned);
      this.conflict(own.label, inWords(wire), inWords(own));
    }
    return { wire, own, converter, conversion };
  }

  private pairProcedure(wire: Procedure, own: Procedure): ProcedurePair {
    const converter = new Converter();
    const convert = (theirs: Codec | undefined, ours: Codec | undefined): Conversion =>
      theirs && ours ? converter.of(theirs, ours) : SAME;
    const parameters = wire.parameters.map((codec, i) => convert(codec, own.parameters[i]));
    const returns = convert(wire.returns, own.returns);
    const shapeOf = (each: Procedure): string => `${each.direction} ${each.parameters.length} ${!each.returns}`;
    if (!converter.fits || shapeOf(wire) !== shapeOf(own))
      this.conflict(own.label, procedureInWords(describeProcedure(wire)), procedureInWords(describeProcedure(own)));
    return { wire, own, converter, parameters, returns };
  }

  private conflict(label: string, theirs: string, ours: string): void {
    this.conflicts.push(disagreement(label, theirs, ours));
  }
}
