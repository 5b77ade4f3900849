import { Applier } from "../../codec/apply.js";
import { Capture } from "../../codec/codec.js";
import { equal, type Snapshot, targetOf, unlinked } from "../../codec/snapshot.js";
import { guard, SyncError } from "../../errors.js";
import { roundSpawned } from "../../motion/rounding.js";
import type { Effects } from "../../motion/stepper.js";
import { readSpawnRecord, type SpawnRecord } from "../../protocol/prediction.js";
import { Section } from "../../protocol/sections.js";
import { bindingOf, LOCAL_REFERENCES } from "../../schema/binding.js";
import { bidirectional } from "../../schema/direction.js";
import { type Field, type Members, readPath } from "../../schema/field.js";
import { applyField } from "../../schema/own-values.js";
import type { Schema } from "../../schema/schema.js";
import { bind, type Synchronisable } from "../../schema/synchronisable.js";
import { Hook } from "../../util/hook.js";
import type { Stage } from "../motion/predictor.js";
import { ClientObject } from "../state/client-object.js";
import type { Presence } from "./presence.js";

/** An object that a step has spawned here, and that the server has yet to confirm. */
export interface Spawn {
  readonly object: ClientObject;
  /** The object whose method made it, that input's serial or key, and how many it had made before. */
  readonly source: ClientObject;
  input: number;
  count: number;
  /** Its writable fields as the step has left them. Anything else in them is the game's write. */
  unwritten?: Snapshot[];
}

/** Makes the objects that steps spawn, keeps each one instance through replays, and has it become the server's copy. */
export class PredictedSpawns {
  readonly pending = new Set<Spawn>();
  /** With the tick in which the server has spawned it. */
  readonly confirmed = new Hook<[ClientObject, tick: number]>();
  /** Whether a spawn that its own input has not brought may pass for one of a later input, in a replay or for the server's. */
  mayPass: (spawn: Spawn, input: number, isConfirming: boolean) => boolean = () => false;
  /** Those that the frame at hand has given an ID. */
  private readonly arriving: ClientObject[] = [];
  /** What the game has written to those, to be sent once the server's values and grants are in. */
  private readonly writes: { object: ClientObject; field: Field; value: Snapshot }[] = [];
  private readonly capture = new Capture(LOCAL_REFERENCES);
  private readonly applier = Object.assign(new Applier(targetOf), { thorough: true });
  private lastID = 0;

  constructor(
    private readonly stage: Stage,
    private readonly presence: Presence,
  ) {
    const { frames, applier } = stage.session;
    frames.sections.set(Section.predictedSpawn, (reader) => this.confirm(readSpawnRecord(reader)));
    applier.beginning.add(() => {
      for (const object of this.arriving.splice(0)) {
        // The server hides it from its own owner.
        if (frames.awaited.delete(object)) presence.end(object);
        object.teleportedAt = -1;
      }
    });
    stage.session.applied.add(() => {
      for (const { object, field, value } of this.writes.splice(0))
        if (object.local?.[field.index])
          guard(object.replica.report, `Setting ${field.label}`, () =>
            applyField(object, field, unlinked(value), object.replica.applier),
          );
    });
  }

  /** The effects of one run of a method. `made` is told of each spawn, new or not, once its values are in. */
  effectsFor(source: ClientObject, input: number, made?: (spawn: Spawn) => void): Effects {
    const spawned: { spawn: Spawn; fresh: Synchronisable; values: Snapshot[] }[] = [];
    return {
      spawn: (fresh, count) => {
        const schema = source.replica.registry.schemaOf(fresh);
        if (bindingOf(fresh)?.alive)
          throw new SyncError("already-spawned", `This ${schema.name} is spawned already: make another`);
        const known = this.find(source, input, count, schema);
        const spawn = Object.assign(known ?? this.make(source, schema, fresh), { input, count });
        const values = known ? this.copy(fresh, spawn.object, []) : [];
        // The step may go on with the instance that it has made, and keep a reference to that.
        if (known) bind(fresh, spawn.object);
        spawned.push({ spawn, fresh, values });
        return spawn.object.instance;
      },
      finish: () => {
        for (const { spawn, fresh, values } of spawned) {
          if (fresh !== spawn.object.instance) this.copy(fresh, spawn.object, values);
          this.record(spawn.object);
          spawn.unwritten ??= this.readWritable(spawn.object);
          made?.(spawn);
        }
      },
    };
  }

  /** Destroys those that the server has done without. */
  drop(isRefused: (spawn: Spawn) => boolean): void {
    for (const spawn of this.pending)
      if (isRefused(spawn) && this.pending.delete(spawn)) this.presence.end(spawn.object);
  }

  private find(
    source: ClientObject | undefined,
    input: number,
    count: number,
    schema: Schema | undefined,
    isConfirming = false,
  ): Spawn | undefined {
    let earlier: Spawn | undefined;
    for (const spawn of this.pending) {
      if (spawn.source !== source || spawn.object.schema !== schema) continue;
      if (spawn.input === input && spawn.count === count) return spawn;
      if (!earlier && this.mayPass(spawn, input, isConfirming)) earlier = spawn;
    }
    return earlier;
  }

  private make(source: ClientObject, schema: Schema, instance: Synchronisable): Spawn {
    const { replica } = source;
    const object = new ClientObject(--this.lastID, replica.tables[schema.classID - 1], replica);
    Object.assign(object, { ownerID: replica.peerID, objectMode: bidirectional, rosters: 1, ahead: true });
    replica.objects.set(object.id, object);
    this.stage.session.applier.construct(object, instance);
    this.presence.add(object);
    const spawn = { object, source, input: 0, count: 0 };
    this.pending.add(spawn);
    return spawn;
  }

  /** Gives an object those of an instance's values that differ from `before`, but none that its owner writes. Returns them all. */
  private copy(from: Synchronisable, object: ClientObject, before: Snapshot[]): Snapshot[] {
    return object.schema.fields.map((field) => {
      try {
        const value = this.capture.run(field.codec, (from as unknown as Members)[field.name]);
        const isNew = field.index >= before.length || !equal(value, before[field.index]);
        if (isNew && !field.getterOnly && !field.writable) applyField(object, field, unlinked(value), this.applier);
        return value;
      } catch {
        // The server reports a value that does not fit.
        return undefined;
      }
    });
  }

  private readWritable({ instance, schema }: ClientObject): Snapshot[] {
    return schema.writable.map(({ codec, name }) => {
      try {
        return this.capture.run(codec, (instance as unknown as Members)[name]);
      } catch {
        // A value that cannot be sent gives way to the server's.
        return undefined;
      }
    });
  }

  /** Rounds its values, and has its row stand for the server's. */
  private record(object: ClientObject): void {
    const { schema, table, row, instance } = object;
    roundSpawned(object);
    schema.slots.forEach(({ path, codec, initial }, slot) => {
      try {
        table.set(row, slot, path.length > 0 ? this.capture.run(codec, readPath(instance, path)) : initial);
      } catch {
        table.set(row, slot, initial);
      }
    });
    object.replica.markChanged(object);
  }

  private confirm({ sourceID, input, count, objectID, classID, tick }: SpawnRecord): void {
    const { frames, translation, host } = this.stage.session;
    const { objects, population, registry } = host.replica;
    const schema = translation
      ? translation.classes.get(translation.wire.schemas[classID - 1])?.own
      : registry.schemas[classID - 1];
    const spawn = this.find(objects.get(sourceID), input, count, schema, true);
    if (!spawn || objects.has(objectID)) return;
    const { object } = spawn;
    const before = object.id;
    this.readWritable(object).forEach((value, i) => {
      if (value !== undefined && !equal(value, spawn.unwritten?.[i]))
        this.writes.push({ object, field: object.schema.writable[i], value });
    });
    this.pending.delete(spawn);
    objects.delete(before);
    objects.set(objectID, object);
    if (population.byID.delete(before)) population.byID.set(objectID, object);
    Object.assign(object, { id: objectID, rosters: 0, ahead: false });
    frames.awaited.add(object);
    this.arriving.push(object);
    this.stage.renumbered(object, before);
    this.confirmed.emit(object, tick);
  }
}
