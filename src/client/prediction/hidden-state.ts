import { isObject, isPlainObject } from "../../codec/snapshot.js";
import type { ClientObject } from "../state/client-object.js";

/** Finds the members without `@sync` that a predicted step changes, as a replay cannot wind those back. */
export class HiddenState {
  readonly changed = new Set<string>();
  private values = new Map<string, unknown>();

  constructor(private readonly object: ClientObject) {}

  /** What an effect changes is not replayed, and so does no harm. */
  overlooking<T>(effect: () => T): T {
    this.look(true);
    try {
      return effect();
    } finally {
      this.look(false);
    }
  }

  /** With `compare`, whatever differs from the last look is noted. */
  look(compare: boolean): void {
    const { instance, schema } = this.object;
    const last = this.values;
    this.values = new Map();
    const note = (name: string, value: unknown): void => {
      if (isObject(value)) return;
      this.values.set(name, value);
      if (compare && !Object.is(value, last.get(name))) this.changed.add(`${schema.name}.${name}`);
    };
    // What lies behind a synchronised accessor cannot be told from the rest.
    if (schema.fields.some(({ hasSetter }) => hasSetter)) return;
    for (const [name, value] of Object.entries(instance)) {
      if (schema.fields.some((field) => field.name === name)) continue;
      note(name, value);
      if (isPlainObject(value)) for (const member in value) note(`${name}.${member}`, value[member]);
    }
  }
}
