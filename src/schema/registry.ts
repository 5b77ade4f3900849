import { checkOption, SyncError } from "../errors.js";
import { declarationsOf } from "./decorators/declarations.js";
import type { Messages } from "./decorators/message.js";
import { DIRECTION_NAMES, toClient } from "./direction.js";
import { installStubs, listProcedures, type Procedure } from "./procedures.js";
import { byName, Schema } from "./schema.js";
import { type Class, isFromAnotherCopy, nameOf, type Synchronisable } from "./synchronisable.js";

/** The classes of a game. The keys name them on the wire. */
export type Classes = Record<string, new () => Synchronisable>;

/** Everything that two sides must agree on, in words, by name. */
export type Description = Record<string, string>;

/** Gives each listed class its ClassID: its place among the sorted names, from 1. */
export class Registry {
  readonly schemas: Schema[];
  readonly procedures: Procedure[];
  private readonly messages = new Map<string, Procedure>();
  private readonly byClass = new Map<unknown, Schema>();

  constructor(classes: Classes = {}, messages: Messages = {}) {
    checkOption(!Array.isArray(classes), "classes must be an object such as { Ship }, as its keys name the classes");
    this.schemas = byName(Object.entries(classes)).map(([name, Class], i) => new Schema(i + 1, name, Class));
    for (const schema of this.schemas) {
      const twin = this.byClass.get(schema.Class);
      checkOption(!twin, `One class is listed as both ${twin?.name} and ${schema.name}`);
      this.byClass.set(schema.Class, schema);
      installStubs(schema.Class.prototype, schema);
    }
    this.procedures = listProcedures(messages, this.schemas);
    for (const procedure of this.procedures)
      if (procedure.kind === "message") this.messages.set(procedure.name, procedure);
  }

  message(name: string): Procedure {
    const procedure = this.messages.get(name);
    if (!procedure)
      throw new SyncError("unknown-message", `"${name}" is not in "messages". Declare it there, on both sides`);
    return procedure;
  }

  /** The schema that a class is listed under, itself or through a side's one subclass of it. */
  schemaOfClass(Class: Class): Schema {
    const listed = this.schemas.filter((schema) => schema.Class.prototype instanceof Class);
    const schema =
      this.byClass.get(Class) ?? listed.find(({ name }) => name === Class.name) ?? (listed.length === 1 && listed[0]);
    if (!schema)
      throw new SyncError("unlisted-class", `${Class.name} is not in "classes". Pass the class that is listed`);
    return schema;
  }

  /** The schema of an instance's class, or of its nearest listed ancestor. */
  schemaOf(instance: object): Schema {
    const Own = instance?.constructor as Class;
    let schema = this.byClass.get(Own);
    if (schema) return schema;
    const name = nameOf(instance);
    for (let Parent = Own; Parent && !schema; Parent = Object.getPrototypeOf(Parent)) schema = this.byClass.get(Parent);
    if (!schema) {
      if (isFromAnotherCopy(Object(instance))) {
        throw new SyncError("duplicate-package", `${name} comes from a second copy of synchronisable`);
      }
      const hint = typeof instance === "function" ? "Pass an instance, not a class" : "List it there, on both sides";
      throw new SyncError("unlisted-class", `${name} is not in "classes". ${hint}`);
    }
    const listed = declarationsOf(schema.Class);
    for (const [member, declaration] of declarationsOf(Own)) {
      if (listed.get(member) !== declaration) {
        throw new SyncError("unlisted-class", `${name} declares "${member}" but is not in "classes": list it there`);
      }
    }
    this.byClass.set(Own, schema);
    installStubs(Own.prototype, schema);
    return schema;
  }

  /** Throws if no object here could ever be an instance of `Class`. */
  checkRelated(Class: Class<object>): void {
    checkOption(typeof Class === "function", "Expected a class");
    const related = ({ Class: Listed }: Schema): boolean =>
      Listed === Class || Listed.prototype instanceof Class || Class.prototype instanceof Listed;
    if (this.schemas.length > 0 && !this.schemas.some(related)) {
      throw new SyncError("unlisted-class", `${Class.name} is not in "classes". List it there, on both sides`);
    }
  }

  describe(): Description {
    const entries = this.schemas.flatMap(({ name, fields, step }) => [
      [name, step ? `a class predicted by ${step.input.signature}` : "a class"],
      ...fields.map(({ label, direction, codec, reckoned, tolerance }) => {
        const words = [direction !== toClient && DIRECTION_NAMES[direction], codec.signature, reckoned && "reckoned"];
        return [label, [...words, tolerance && `within ${tolerance}`].filter(Boolean).join(" ")];
      }),
    ]);
    for (const { kind, label, direction = 0, parameters, returns } of this.procedures) {
      if (kind !== "message" && kind !== "method") continue;
      const types = `(${parameters.map((codec) => codec.signature).join(", ")})${returns ? ` => ${returns.signature}` : ""}`;
      entries.push([label, DIRECTION_NAMES[direction] + types]);
    }
    return Object.fromEntries(entries);
  }
}
