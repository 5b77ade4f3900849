import { checkOption, SyncError } from "../errors.js";
import { declarationsOf } from "./declarations.js";
import { DIRECTION_NAMES, toClient } from "./direction.js";
import { byName, Schema } from "./schema.js";
import { type Class, isFromAnotherCopy, nameOf, type Synchronisable } from "./synchronisable.js";

/** The classes of a game. The keys name them on the wire. */
export type Classes = Record<string, new () => Synchronisable>;

/** Everything that two sides must agree on, in words, by name. */
export type Description = Record<string, string>;

/** Gives each listed class its ClassID: its place among the sorted names, from 1. */
export class Registry {
  readonly schemas: Schema[];
  private readonly byClass = new Map<unknown, Schema>();

  constructor(classes: Classes = {}) {
    checkOption(!Array.isArray(classes), "classes must be an object such as { Ship }, as its keys name the classes");
    this.schemas = byName(Object.entries(classes)).map(([name, Class], i) => new Schema(i + 1, name, Class));
    for (const schema of this.schemas) {
      const twin = this.byClass.get(schema.Class);
      checkOption(!twin, `One class is listed as both ${twin?.name} and ${schema.name}`);
      this.byClass.set(schema.Class, schema);
    }
  }

  /** The schema of an instance's class, or of its nearest listed ancestor. */
  schemaOf(object: object): Schema {
    const Own = object?.constructor as Class;
    let schema = this.byClass.get(Own);
    if (schema) return schema;
    const name = nameOf(object);
    for (let Parent = Own; Parent && !schema; Parent = Object.getPrototypeOf(Parent)) schema = this.byClass.get(Parent);
    if (!schema) {
      if (isFromAnotherCopy(Object(object))) {
        throw new SyncError("duplicate-package", `${name} comes from a second copy of synchronisable`);
      }
      const hint = typeof object === "function" ? "Pass an instance, not a class" : "List it there, on both sides";
      throw new SyncError("unlisted-class", `${name} is not in "classes". ${hint}`);
    }
    const listed = declarationsOf(schema.Class);
    for (const [member, declaration] of declarationsOf(Own)) {
      if (listed.get(member) !== declaration) {
        throw new SyncError("unlisted-class", `${name} declares "${member}" but is not in "classes": list it there`);
      }
    }
    this.byClass.set(Own, schema);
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
    const entries = this.schemas.flatMap(({ name, fields }) => [
      [name, "a class"],
      ...fields.map(({ label, direction, codec }) => [
        label,
        direction === toClient ? codec.signature : `${DIRECTION_NAMES[direction]} ${codec.signature}`,
      ]),
    ]);
    return Object.fromEntries(entries);
  }
}
