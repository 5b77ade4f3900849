import { SyncError } from "../../errors.js";
import { type Field, isFlat, type Members } from "../../schema/field.js";
import type { ClientObject } from "./client-object.js";
import type { Replica } from "./replica.js";

/** Values looked at in a second: enough to get round 10,000 objects of eight fields in four. */
const VALUES_PER_SECOND = 20_000;

/** Goes round the objects, a few each tick, and puts back what the game assigned without the right to. */
export class IllegalWrites {
  private cursor: Iterator<ClientObject> | null = null;
  /** A large collection is looked at whole, and paid off over the following ticks. */
  private credit = 0;

  constructor(private readonly replica: Replica) {}

  step(seconds: number): void {
    const { applier, population } = this.replica;
    this.credit = Math.min(this.credit, 0) + VALUES_PER_SECOND * seconds;
    this.cursor ??= population.byID.values();
    while (this.credit > 0) {
      const next = this.cursor.next();
      if (next.done) {
        this.cursor = null;
        return;
      }
      applier.work = 1;
      if (!next.value.ahead) this.inspect(next.value);
      this.credit -= applier.work;
    }
  }

  private isPlainlyRight({ instance, table, row }: ClientObject, field: Field): boolean {
    if (field.hasSetter || isFlat(field.codec)) return false;
    this.replica.applier.work++;
    return Object.is((instance as unknown as Members)[field.name], table.get(row, field.firstSlot));
  }

  private inspect(object: ClientObject): void {
    const { replica } = this;
    for (const field of object.schema.fields) {
      if (this.isPlainlyRight(object, field) || object.local?.[field.index]) continue;
      if ((field.hasSetter && replica.holds(object, field)) || !replica.show(object, field, true)) continue;
      replica.retrySetters();
      // A setter that will not keep the value has been reported as that.
      if (field.hasSetter && !replica.holds(object, field)) continue;
      const reason = field.writable ? "this client may not write that object" : "only the server writes it";
      const message = `${field.label} was changed here, but ${reason}. The server's value is back`;
      replica.reportOnce(field, "not-writable", () => new SyncError("not-writable", message));
    }
  }
}
