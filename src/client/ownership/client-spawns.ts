import { Capture, Unfit } from "../../codec/codec.js";
import { hashOf } from "../../codec/diff.js";
import { Composite, equal, type Snapshot, unlinked } from "../../codec/snapshot.js";
import { guard, SyncError } from "../../errors.js";
import type { Limits } from "../../protocol/limits.js";
import type { PendingRequests } from "../../protocol/pending-requests.js";
import { WriteLimits } from "../../protocol/write.js";
import type { Field, Members } from "../../schema/field.js";
import { applyField } from "../../schema/own-values.js";
import { bindingOf, type Synchronisable } from "../../schema/synchronisable.js";
import type { ClientObject } from "../state/client-object.js";
import type { Replica } from "../state/replica.js";

/** Asks the server for objects, and has the game's own instances become their copies. */
export class ClientSpawns {
  /** By request: the game's own instances that wait to become the copies of what the server spawns for them. */
  private readonly spawning = new Map<number, { instance: Synchronisable; sent: Map<Field, Snapshot> }>();
  /** What the game wrote to this frame's adopted instances while they waited. */
  private readonly interimWrites: { instance: Synchronisable; field: Field; value: Snapshot }[] = [];
  private readonly capture: Capture;

  constructor(
    private readonly replica: Replica,
    private readonly requests: PendingRequests,
    private readonly limits: Limits,
  ) {
    this.capture = new Capture(replica);
  }

  async spawn(instance: Synchronisable): Promise<void> {
    const schema = this.replica.registry.schemaOf(instance);
    if (bindingOf(instance)?.alive || [...this.spawning.values()].some((each) => each.instance === instance)) {
      throw new SyncError("already-spawned", `This ${schema.name} is spawned already`);
    }
    const requestID = this.requests.nextID;
    const values = this.spawnValues(instance, schema.fields);
    // No timeout: the request would still arrive, and make an object that the game was told it did not get.
    const answer = this.requests.request(schema.spawn, 0, 0, values, Infinity);
    this.spawning.set(requestID, { instance, sent: this.readWritable(instance) });
    const objectID = await answer.finally(() => this.spawning.delete(requestID));
    if (instance.objectID === objectID) return;
    throw new SyncError("object-gone", `The server has made the ${schema.name}, but hides it from this client`);
  }

  /** The instance that waits for this request, just before the server's values go into it. */
  adopt(requestID: number): Synchronisable | undefined {
    const waiting = this.spawning.get(requestID);
    if (!waiting) return undefined;
    const { instance, sent } = waiting;
    for (const [field, value] of this.readWritable(instance)) {
      if (!equal(value, sent.get(field))) this.interimWrites.push({ instance, field, value });
    }
    return instance;
  }

  /** Puts back what the server's values replaced, to be sent as ordinary writes. */
  restoreInterimWrites(): void {
    const { replica } = this;
    for (const { instance, field, value } of this.interimWrites.splice(0)) {
      const live = value instanceof Composite && value.live;
      const object = bindingOf(instance) as ClientObject | undefined;
      if (!object?.grants?.[field.index]) continue;
      guard(replica.report, `Setting ${field.label}`, () => {
        // The very value that the game put there, if that has only been replaced.
        if (live && replica.applier.matches(value, live)) Reflect.set(instance, field.name, live);
        else applyField(object, field, unlinked(value), replica.applier);
      });
    }
  }

  private readWritable(instance: Synchronisable): Map<Field, Snapshot> {
    const values = new Map<Field, Snapshot>();
    for (const field of this.replica.registry.schemaOf(instance).writable) {
      try {
        values.set(field, this.capture.run(field.codec, (instance as unknown as Members)[field.name]));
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
  private spawnValues(instance: object, fields: Field[]): unknown[] {
    const limits = new WriteLimits(this.limits);
    const parts = fields.map((field) => {
      const value = (instance as Members)[field.name];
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
