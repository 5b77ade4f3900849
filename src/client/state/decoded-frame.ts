import type { Field } from "../../schema/field.js";
import { grown } from "../../util/arrays.js";
import type { ClientObject } from "./client-object.js";

/** What a frame has done to the tables, and so what is to be done to the instances. */
export class DecodedFrame {
  tick = 0;
  /** Whether it completes the first state. */
  first = false;
  arrivals: ClientObject[] = [];
  departures: ClientObject[] = [];
  /** The first `count` are the objects with a record. Each has two `masks`: its changed slots, and those that hold numbers. */
  readonly updated: (ClientObject | null)[] = [];
  masks = new Int32Array(64);
  count = 0;
  /** Changed fields that no mask names, as parallel lists. */
  readonly objects: ClientObject[] = [];
  readonly fields: Field[] = [];

  begin(tick: number): void {
    this.tick = tick;
    this.first = false;
    // The game's callbacks may still be going through the last ones.
    this.arrivals = [];
    this.departures = [];
  }

  addUpdate(object: ClientObject, changed: number, numeric: number): void {
    const at = this.count++;
    if (2 * at === this.masks.length) this.masks = grown(this.masks, 4 * at);
    this.updated[at] = object;
    this.masks[2 * at] = changed;
    this.masks[2 * at + 1] = numeric;
  }

  addField(object: ClientObject, field: Field): void {
    const last = this.objects.length - 1;
    if (last >= 0 && this.objects[last] === object && this.fields[last] === field) return;
    this.objects.push(object);
    this.fields.push(field);
  }
}
