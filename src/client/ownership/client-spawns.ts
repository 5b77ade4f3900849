import { BitWriter } from "../../codec/bit-writer.js";
import { Capture, located } from "../../codec/codec.js";
import { hashOf } from "../../codec/diff.js";
import { Composite, equal, itemsIn, type Snapshot, unlinked } from "../../codec/snapshot.js";
import { guard, SyncError } from "../../errors.js";
import { errorOf, objectGone, tooMany } from "../../protocol/failure.js";
import { Section } from "../../protocol/sections.js";
import {
  labelOf,
  readSpawnOutcome,
  type SpawnOutcome,
  type SpawnRequest,
  writeSpawnRequest,
} from "../../protocol/spawn.js";
import { WriteLimits } from "../../protocol/write.js";
import { bindingOf } from "../../schema/binding.js";
import type { Field, Members } from "../../schema/field.js";
import { applyField } from "../../schema/own-values.js";
import type { Schema } from "../../schema/schema.js";
import type { Synchronisable } from "../../schema/synchronisable.js";
import type { Session } from "../connection/session.js";
import type { ClientObject } from "../state/client-object.js";
import type { Replica } from "../state/replica.js";

/** A request that waits for its outcome. One to spawn has the game's instance, and what was sent of its writable fields. */
interface Waiting {
  instance?: Synchronisable;
  sent?: Map<Field, Snapshot>;
  resolve(objectID: number): void;
  reject(error: SyncError): void;
}

/** Asks the server for objects, and has the game's own instances become their copies. */
export class ClientSpawns {
  /** By request. None times out: it would still arrive, and make an object that the game was told it did not get. */
  private readonly waiting = new Map<number, Waiting>();
  private lastID = 0;
  private ended: SyncError | undefined;
  /** Those of the frame at hand. */
  private readonly outcomes: SpawnOutcome[] = [];
  /** What the game wrote to this frame's adopted instances while they waited. */
  private readonly interimWrites: { instance: Synchronisable; field: Field; value: Snapshot }[] = [];
  private readonly replica: Replica;
  private readonly capture: Capture;

  constructor(private readonly session: Session) {
    this.replica = session.host.replica;
    this.capture = new Capture(this.replica);
    session.frames.sections.set(Section.spawned, (reader) => this.outcomes.push(readSpawnOutcome(reader)));
    session.applier.beginning.add(() => {
      for (const outcome of this.outcomes) this.adopt(outcome);
    });
    session.applied.add(() => this.interimWrites.length > 0 && this.restoreInterimWrites());
    session.delivering.add(() => this.outcomes.length > 0 && this.settle());
    session.ending.add((reason) => {
      this.ended = reason;
      for (const { reject } of this.waiting.values()) reject(reason);
      this.waiting.clear();
    });
  }

  async spawn(instance: Synchronisable): Promise<void> {
    const schema = this.replica.registry.schemaOf(instance);
    if ((await this.requestSpawn(instance, schema)) === instance.objectID) return;
    throw new SyncError("object-gone", `The server has made the ${schema.name}, but hides it from this client`);
  }

  async despawn({ schema, id, isSpawned }: ClientObject): Promise<void> {
    const request = { schema, objectID: id, fields: [] };
    // The ID of an object from an earlier login may be another's now.
    if (!isSpawned) throw objectGone(labelOf(request));
    await this.request(request, {});
  }

  /** Apart from `spawn`, which would keep the captured values for as long as it waits. */
  private requestSpawn(instance: Synchronisable, schema: Schema): Promise<number> {
    if (bindingOf(instance)?.alive || [...this.waiting.values()].some((each) => each.instance === instance)) {
      throw new SyncError("already-spawned", `This ${schema.name} is spawned already`);
    }
    const fields = this.spawnValues(instance, schema.fields);
    return this.request({ schema, objectID: 0, fields }, { instance, sent: this.readWritable(instance) });
  }

  private request(
    request: Omit<SpawnRequest, "requestID">,
    spawning: Pick<Waiting, "instance" | "sent">,
  ): Promise<number> {
    const { session, waiting, replica } = this;
    const { pendingCalls } = session.limits;
    if (this.ended) throw this.ended;
    if (waiting.size >= pendingCalls) {
      const error = tooMany(labelOf(request), pendingCalls);
      // A despawn may go unheeded, and one that was never sent must not vanish.
      if (request.objectID) replica.reportOnce(request.schema, error.code, () => error);
      throw error;
    }
    const requestID = ++this.lastID;
    const writer = new BitWriter();
    const own = { ...request, requestID };
    const sent = session.translation?.spawnRequest(own, new WriteLimits(session.limits)) ?? own;
    writeSpawnRequest(writer, sent);
    const items = sent.fields.reduce((sum, { value }) => sum + itemsIn(value), 0);
    session.message({ bytes: writer.finish(), items }, labelOf(request));
    return new Promise((resolve, reject) => waiting.set(requestID, { ...spawning, resolve, reject }));
  }

  /** Offers the instance that waits for an outcome, just before the server's values go into it. */
  private adopt({ requestID, objectID }: SpawnOutcome): void {
    const { instance, sent } = this.waiting.get(requestID) ?? {};
    if (!instance || !objectID) return;
    this.session.applier.adopted.set(objectID, instance);
    for (const [field, value] of this.readWritable(instance)) {
      if (!equal(value, sent?.get(field))) this.interimWrites.push({ instance, field, value });
    }
  }

  private settle(): void {
    for (const { requestID, objectID, failure } of this.outcomes.splice(0)) {
      const waiting = this.waiting.get(requestID);
      this.waiting.delete(requestID);
      this.session.host.meter.traffic.messagesReceived++;
      if (failure) waiting?.reject(errorOf(failure));
      else waiting?.resolve(objectID);
    }
    this.session.delivered.emit();
  }

  /** Puts back what the server's values replaced, to be sent as ordinary writes. */
  private restoreInterimWrites(): void {
    const { replica } = this;
    for (const { instance, field, value } of this.interimWrites.splice(0)) {
      const live = value instanceof Composite && value.live;
      const object = bindingOf(instance) as ClientObject | undefined;
      if (!object?.local?.[field.index]) continue;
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
   * Each field's value. An initial value that is too large to send gives way to its hash, largest first: the server makes
   * its own, and says so if that differs.
   */
  private spawnValues(instance: object, fields: Field[]): SpawnRequest["fields"] {
    const { limits } = this.session;
    const writeLimits = new WriteLimits(limits);
    const parts = fields.map((field) => {
      const live = (instance as Members)[field.name];
      let hash: number | undefined;
      try {
        const value = this.capture.run(field.codec, live, undefined, field);
        const { repair } = this.capture;
        if (equal(value, field.initial)) hash = hashOf(value);
        writeLimits.check(field.codec, value);
        if (repair) this.replica.reportOnce(field, repair.code, () => repair.toError(field.label));
        return { value, hash, bytes: writeLimits.bytes, items: itemsIn(value), sent: true };
      } catch (problem) {
        if (hash !== undefined || Object.is(live, field.hidden)) return { hash, bytes: 0, items: 0, sent: false };
        throw located(problem, field.label);
      }
    });
    let excess = parts.reduce((sum, { bytes }) => sum + bytes + 8, 64) - limits.messageBytes;
    let extraItems = parts.reduce((sum, { items }) => sum + items, 0) - limits.items;
    for (const part of [...parts].sort((a, b) => b.bytes - a.bytes)) {
      if ((excess <= 0 && extraItems <= 0) || part.hash === undefined) continue;
      extraItems -= part.items;
      excess -= part.bytes;
      part.sent = false;
    }
    return parts.map(({ value, hash, sent }) => (sent ? { value } : { hash }));
  }
}
