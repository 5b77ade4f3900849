import { defineField, type Members } from "../../codec/apply.js";
import { isShared } from "../../codec/holders.js";
import { callbackFailed } from "../../errors.js";
import { MASK_SLOTS } from "../../protocol/record.js";
import { bindingOf } from "../../schema/binding.js";
import type { Field } from "../../schema/field.js";
import { adoptValues } from "../../schema/own-values.js";
import { bind, type Synchronisable } from "../../schema/synchronisable.js";
import { Hook } from "../../util/hook.js";
import type { ClientObject } from "./client-object.js";
import { type DecodedFrame, FieldList } from "./decoded-frame.js";
import type { Replica } from "./replica.js";
import type { ClientTable } from "./table.js";

/** Brings the instances into line with a decoded frame. Afterwards every value and reference is as the frame has it. */
export class FrameApplier {
  /** By ObjectID: instances of the game's own, to be used for arrivals of this frame. */
  readonly adopted = new Map<number, Synchronisable>();
  /** Before the frame's new objects get their instances, and after. No value is in yet. */
  readonly beginning = new Hook();
  readonly constructed = new Hook();
  /** Fields to apply once every object of the frame has come or gone. */
  private readonly stale = new FieldList();

  constructor(private readonly replica: Replica) {}

  apply(frame: DecodedFrame): void {
    const { replica, stale } = this;
    const { objects, fields } = frame.changed;
    this.beginning.emit();
    if (frame.arrivals.length > 0) frame.arrivals = frame.arrivals.filter((object) => this.construct(object));
    this.constructed.emit();
    for (const table of replica.tables) {
      if (table.updatesEnd > 0) replica.assigners[table.schema.classID - 1].all(table, this.applyUpdate);
      table.updatesEnd = 0;
    }
    for (let i = 0; i < objects.length; i++) this.noteChange(objects[i], fields[i]);
    frame.changed.clear();
    if (frame.arrivals.length + frame.departures.length > 0) this.applyComingsAndGoings(frame);
    for (let i = 0; i < stale.objects.length; i++) {
      const object = stale.objects[i];
      const field = stale.fields[i];
      replica.show(object, field, field.writable, object.local?.[field.index] ? "trust" : "compare");
    }
    stale.clear();
    if (this.adopted.size > 0) this.adopted.clear();
    replica.retrySetters();
  }

  /** Has a field applied in this frame. */
  markStale(object: ClientObject, field: Field): void {
    if (object.created) this.stale.add(object, field);
  }

  private noteChange(object: ClientObject, field: Field): void {
    if (!object.local?.[field.index]) this.markStale(object, field);
  }

  /** For a record that takes more than assigning numbers. */
  private readonly applyUpdate = (table: ClientTable, at: number): void => {
    const { updates } = table;
    const object = table.objectAt(updates[at]);
    const unshared = object.created && object.local === null;
    const direct = unshared ? this.assign(object, updates[at + 2] & table.assignable) : 0;
    if (object.observers !== null) this.replica.markChanged(object);
    else if (unshared) table.plain[object.row] = object.instance;
    for (let rest = updates[at + 1] & ~direct; rest !== 0; rest &= rest - 1) {
      this.noteChange(object, table.schema.slots[31 - Math.clz32(rest & -rest)].field);
    }
  };

  /** Returns the slots that it has assigned. */
  private assign({ instance, table, row }: ClientObject, mask: number): number {
    try {
      if (mask !== 0) this.replica.assigners[table.schema.classID - 1].one(instance, table, row, mask);
      return mask;
    } catch {
      // The game has replaced a struct, or frozen something. The general path repairs or reports it.
      return 0;
    }
  }

  private applyComingsAndGoings({ arrivals, departures }: DecodedFrame): void {
    const { replica } = this;
    const leavers = departures.filter((object) => object.alive);
    for (const object of leavers) replica.withdraw(object);
    // Before the new objects are applied, so that only referrers from earlier frames are visited.
    replica.resolveReferrers([...arrivals, ...leavers.filter((object) => object.created)]);
    for (const object of arrivals) this.applyArrival(object);
  }

  private applyArrival(object: ClientObject): void {
    const { table, row } = object;
    const direct = object.local ? 0 : this.assign(object, table.scalarFields(row));
    // What the game has put in an instance of its own stays, if it is right.
    const adopted = this.adopted.size > 0 && this.adopted.has(object.id);
    for (const field of table.schema.fields) {
      if (field.firstSlot < MASK_SLOTS && ((direct >> field.firstSlot) & 1) === 1) continue;
      const chosen = adopted && !isShared((object.instance as unknown as Members)[field.name] as object);
      this.replica.show(object, field, true, chosen ? "trust" : "replace");
    }
  }

  /** Gives an object its instance, and puts it in the game's sight. */
  construct(object: ClientObject, own = this.adopted.get(object.id)): boolean {
    const { id, schema } = object;
    try {
      const instance = own ?? new schema.Class();
      // What a getter would work out here could differ from the server's value, so a plain property hides it.
      for (const { name, getterOnly } of schema.fields) {
        if (getterOnly) defineField(instance, name, (instance as unknown as Members)[name]);
      }
      object.instance = instance;
    } catch (cause) {
      this.replica.report(callbackFailed(`Constructing a ${schema.name}`, cause));
      return false;
    }
    object.alive = true;
    adoptValues(object, schema.fields, bindingOf(object.instance));
    bind(object.instance, object);
    this.replica.population.add(id, object);
    return true;
  }
}
