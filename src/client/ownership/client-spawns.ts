import { Capture, Unfit } from "../../codec/codec.js";
import { hashOf } from "../../codec/diff.js";
import { Composite, equal, type Snapshot, unlinked } from "../../codec/snapshot.js";
import { guard, SyncError } from "../../errors.js";
import type { Limits } from "../../protocol/limits.js";
import type { Exchange } from "../../protocol/pending-requests.js";
import { WriteLimits } from "../../protocol/write.js";
import type { Field, Members } from "../../schema/field.js";
import { applyField } from "../../schema/own-values.js";
import { bindingOf, type Synchronisable } from "../../schema/synchronisable.js";
import type { Copy } from "../state/client-object.js";
import type { Replica } from "../state/replica.js";

/** Asks the server for objects, and has the game's own instances become their copies. */
export class Spawns {
  /** By request: the game's own instances that wait to become the copies of what the server spawns for them. */
  private readonly spawning = new Map<number, { object: Synchronisable; sent: Map<Field, Snapshot> }>();
  /** What the game wrote to this frame's adopted instances while they waited. */
  private readonly interimWrites: { object: Synchronisable; field: Field; value: Snapshot }[] = [];
  private readonly capture: Capture;

  constructor(
    private readonly replica: Replica,
    private readonly exchange: Exchange,
    private readonly limits: Limits,
  ) {
    this.capture = new Capture(replica);
  }

  async spawn(object: Synchronisable): Promise<void> {
    const schema = this.replica.registry.schemaOf(object);
    if (bindingOf(object)?.alive || [...this.spawning.values()].some((each) => each.object === object)) {
      throw new SyncError("already-spawned", `This ${schema.name} is spawned already`);
    }
    const requestID = this.exchange.nextID;
    const values = this.spawnValues(object, schema.fields);
    // No timeout: the request would still arrive, and make an object that the game was told it did not get.
    const answer = this.exchange.request(schema.spawn, 0, 0, values, Infinity);
    this.spawning.set(requestID, { object, sent: this.readWritable(object) });
    const objectID = await answer.finally(() => this.spawning.delete(requestID));
    if (object.objectID === objectID) return;
    throw new SyncError("object-gone", `The server has made the ${schema.name}, but hides it from this client`);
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
      const instance = value instanceof Composite && value.live;
      const copy = bindingOf(object) as Copy | undefined;
      if (!copy?.claims?.[field.index]) continue;
      guard(replica.report, `Setting ${field.label}`, () => {
        // The very value that the game put there, if that has only been replaced.
        if (instance && replica.applier.matches(value, instance)) Reflect.set(object, field.name, instance);
        else applyField(copy, field, unlinked(value), replica.applier);
      });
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

  /**
   * For each field, a list of its value and null. An initial value that is too large to send gives way to its hash, largest
   * first: the server makes its own, and says so if that differs.
   */
  private spawnValues(object: object, fields: Field[]): unknown[] {
    const limits = new WriteLimits(this.limits);
    const parts = fields.map((field) => {
      const value = (object as Members)[field.name];
      let hash: number | undefined;
      try {
        const snapshot = this.capture.run(field.codec, value);
        if (equal(snapshot, field.initial)) hash = hashOf(snapshot);
        limits.check(field.codec, snapshot);
        return { list: [value], hash, bytes: limits.bytes };
      } catch (problem) {
        if (hash !== undefined || Object.is(value, field.hidden)) return { list: [], hash, bytes: 0 };
        throw problem instanceof Unfit ? problem.toError(field.label) : problem;
      }
    });
    let excess = parts.reduce((sum, { bytes }) => sum + bytes + 8, 64) - this.limits.messageBytes;
    for (const part of [...parts].sort((a, b) => b.bytes - a.bytes)) {
      if (excess <= 0 || part.hash === undefined) continue;
      excess -= part.bytes;
      part.list = [];
    }
    return parts.flatMap(({ list, hash }) => [list, list.length === 0 ? (hash ?? null) : null]);
  }
}
