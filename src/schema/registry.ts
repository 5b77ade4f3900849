import { checkOption, SyncError } from "../errors.js";
import { byName, DeclaredClass } from "./declared-class.js";
import { declarationsOf } from "./decorators/declarations.js";
import type { Messages } from "./decorators/message.js";
import type { Description } from "./description.js";
import { bindProcedure, describeProcedures, type Procedure } from "./procedures.js";
import { Schema } from "./schema.js";
import { type Class, isFromAnotherCopy, nameOf, type Synchronisable } from "./synchronisable.js";

/** The classes of a game. The keys name them on the wire. */
export type Classes = Record<string, new () => Synchronisable>;

/** Describes a game's classes and messages, and binds them to that description. A ClassID is a place in it, from 1. */
export class Registry {
  readonly description: Description;
  readonly schemas: Schema[];
  readonly procedures: Procedure[];
  private readonly messages = new Map<string, Procedure>();
  private readonly byClass = new Map<unknown, Schema>();

  constructor(classes: Classes = {}, messages: Messages = {}) {
    checkOption(!Array.isArray(classes), "classes must be an object such as { Ship }, as its keys name the classes");
    const declared = byName(Object.entries(classes)).map(([name, Class]) => new DeclaredClass(name, Class));
    this.description = {
      classes: declared.map((each) => each.describe()),
      procedures: describeProcedures(messages, declared),
    };
    this.schemas = this.description.classes.map(
      (described, i) =>
        new Schema(i + 1, described, declared.find(({ name }) => name === described.name) as DeclaredClass),
    );
    for (const schema of this.schemas) {
      const twin = this.byClass.get(schema.Class);
      checkOption(!twin, `One class is listed as both ${twin?.name} and ${schema.name}`);
      this.byClass.set(schema.Class, schema);
      schema.declared.installStubs(schema.Class.prototype);
    }
    this.procedures = this.description.procedures.map((described, i) =>
      bindProcedure(described, i, messages, this.schemas),
    );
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
    schema.declared.installStubs(Own.prototype);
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
}
