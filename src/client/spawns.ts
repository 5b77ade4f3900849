import { Capture, type Unfit } from "../codec/codec.js";
import { detach, equal, type Snapshot } from "../codec/snapshot.js";
import { guard, SyncError } from "../errors.js";
import type { Exchange } from "../protocol/exchange.js";
import { type Field, type Members, showField } from "../schema/field.js";
import { bindingOf, type Synchronisable } from "../schema/synchronisable.js";
import type { Copy } from "./copy.js";
import type { Replica } from "./replica.js";

/** Asks the server for objects, and has the game's own instances become their copies. */
export class Spawns {
  /** By request: the game's own instances that wait to become the copies of what the server spawns for them. */
  private readonly spawning = new Map<number, { object: Synchronisable; sent: Map<Field, Snapshot> }>();
  /** What the game wrote to this frame's adopted instances while they waited. */
  private readonly interimWrites: { object: Synchronisable; field: Field; value: Snapshot }[] = [];

  constructor(
    private readonly replica: Replica,
    private readonly exchange: Exchange,
    private readonly capture: Capture,
  ) {}

  async spawn(object: Synchronisable): Promise<void> {
    const schema = this.replica.registry.schemaOf(object);
    if (bindingOf(object)?.alive || [...this.spawning.values()].some((each) => each.object === object)) {
      throw new SyncError("already-spawned", `This ${schema.name} is spawned already`);
    }
    const requestID = this.exchange.nextID;
    const values = schema.fields.map((field) => this.spawnValue(field, (object as unknown as Members)[field.name]));
    // No timeout: the request would still arrive, and make an object that the game was told it did not get.
    const answer = this.exchange.request(schema.spawn, 0, values, Infinity);
    this.spawning.set(requestID, { object, sent: this.readWritable(object) });
    await answer.finally(() => this.spawning.delete(requestID));
  }

  /** The instance that waits for this request, just before the server's values go into it. */
  adopt(requestID: number): Synchronisable | undefined {
    const waiting = this.spawning.get(requestID);
    if (!waiting) return undefined;
    const { object, sent } = waiting;
    for (const [field, value] of this.readWritable(object)) {
      if (!equal(value, sent.get(field))) this.interimWrites.push({ object, field, value });
    }
    return object;
  }

  /** Puts back what the server's values replaced, to be sent as ordinary writes. */
  restoreInterimWrites(): void {
    const { replica } = this;
    for (const { object, field, value } of this.interimWrites.splice(0)) {
      if (!(bindingOf(object) as Copy | undefined)?.claims?.[field.index]) continue;
      guard(replica.report, `Setting ${field.label}`, () => showField(object, field, detach(value), replica.presenter));
    }
  }

  private readWritable(object: Synchronisable): Map<Field, Snapshot> {
    const values = new Map<Field, Snapshot>();
    for (const field of this.replica.registry.schemaOf(object).writable) {
      try {
        values.set(field, this.capture.run(field.codec, (object as unknown as Members)[field.name]));
      } catch {
        // A value that cannot be sent gives way to the server's.
      }
    }
    return values;
  }

  /** A list of the value, or an empty one where the server's constructor gives the same. */
  private spawnValue(field: Field, value: unknown): unknown[] {
    const capture = new Capture(this.replica);
    try {
      const snapshot = capture.run(field.codec, value);
      return typeof snapshot === "object" && snapshot && equal(snapshot, field.initial) ? [] : [value];
    } catch (problem) {
      if (Object.is(value, field.hidden)) return [];
      throw (problem as Unfit).toError?.(field.label) ?? problem;
    }
  }
}
