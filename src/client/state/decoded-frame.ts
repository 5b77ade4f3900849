import type { Field } from "../../schema/field.js";
import type { ClientObject } from "./client-object.js";

/** Fields of objects, as parallel lists. A struct's slots come in a row, and list their field once. */
export class FieldList {
  readonly objects: ClientObject[] = [];
  readonly fields: Field[] = [];

  add(object: ClientObject, field: Field): void {
    const last = this.objects.length - 1;
    if (last >= 0 && this.objects[last] === object && this.fields[last] === field) return;
    this.objects.push(object);
    this.fields.push(field);
  }

  clear(): void {
    if (this.objects.length > 0) this.objects.length = this.fields.length = 0;
  }
}

/** What a frame has done to the tables, and so what is to be done to the instances. */
export class DecodedFrame {
  tick = 0;
  /** Whether it completes the first state. */
  first = false;
  /** Until then: how many objects of the first state are still to come. */
  remaining = 0;
  arrivals: ClientObject[] = [];
  departures: ClientObject[] = [];
  /** The objects whose parent has changed, each with the ID of the one before. */
  readonly moves: [ClientObject, number][] = [];
  /** Changed fields that the tables' `updates` do not name. */
  readonly changed = new FieldList();

  begin(tick: number): void {
    this.tick = tick;
    this.first = false;
    // The game's callbacks may still be going through the last ones.
    this.arrivals = [];
    this.departures = [];
  }
}
