import { BitReader } from "../../codec/bit-reader.js";
import { equal, type Snapshot } from "../../codec/snapshot.js";
import type { Effects } from "../../motion/stepper.js";
import { inputKey } from "../../protocol/prediction.js";
import { bindingOf } from "../../schema/binding.js";
import { toClient } from "../../schema/direction.js";
import { withEffect } from "../../schema/effects.js";
import type { PredictedSet } from "../../schema/predicted-set.js";
import type { Schema } from "../../schema/schema.js";
import type { Synchronisable } from "../../schema/synchronisable.js";
import { effectCallsOf } from "../messages/effect-calls.js";
import type { ClientObject } from "../state/client-object.js";
import { keepWrites } from "./kept-writes.js";
import { Member, type Row } from "./member.js";
import type { OwnInputs } from "./own-inputs.js";
import type { PredictionParts } from "./parts.js";
import type { Spawn } from "./predicted-spawns.js";

/** What a tick has come to: the members that were left, in order, and their values. */
export interface Outcome {
  readonly members: Member[];
  readonly rows: Row[];
}

/** A set's members on a client, and the ticks that have been run on them since the last frame. */
export class SetSimulation {
  readonly members = new Map<ClientObject, Member>();
  /** The tick that the server's values are of, and the outcome of each one after it. */
  base = 0;
  outcomes: Outcome[] = [];
  /** The members at the newest tick. */
  present: Member[] = [];
  /** The spawns that the ticks since the last rewind have come to. */
  readonly spawned = new Set<Spawn>();
  /** Other players' last inputs. */
  private readonly relayed = new WeakMap<ClientObject, Snapshot>();
  private readonly reader = new BitReader();
  /** The members that the tick at hand has spawned and despawned. */
  private readonly born: Member[] = [];
  private readonly despawned = new Set<unknown>();

  constructor(
    private readonly set: PredictedSet,
    private readonly schemas: ReadonlySet<Schema>,
    private readonly parts: PredictionParts,
  ) {}

  get tick(): number {
    return this.base + this.outcomes.length;
  }

  /** The members that the server has, in its order. One that a mode holds still is left out, as its values are stale. */
  get confirmed(): Member[] {
    const { tables } = this.parts.stage.connection.replica;
    const members: Member[] = [];
    for (const { classID } of this.schemas) {
      for (const object of tables[classID - 1].objects) {
        if (object?.isSpawned && (object.objectMode & toClient) !== 0) members.push(this.memberOf(object));
      }
    }
    return members.sort((a, b) => a.object.id - b.object.id);
  }

  memberOf(object: ClientObject): Member {
    if (!this.members.has(object)) this.members.set(object, new Member(object));
    return this.members.get(object) as Member;
  }

  /** Returns whether that changes what is guessed for another player. */
  relay(object: ClientObject, bytes: Uint8Array): boolean {
    const { step } = object.schema;
    if (!step) return false;
    const before = this.guessFor(object);
    this.relayed.set(object, step.input.read(this.reader.reset(bytes)));
    return !this.members.get(object)?.inputs && !equal(before, this.guessFor(object));
  }

  /** Goes back to the server's values, which are of the tick `base`, and runs the ticks up to `until` again. */
  replay(base: number, until: number, confirmed: Member[], beforeRunning?: () => void): void {
    const restoreWrites: (() => void)[] = [];
    for (const { object } of confirmed)
      if (object.local || object.table.unpaired) restoreWrites.push(keepWrites(object));
    this.base = base;
    this.outcomes = [];
    this.present = confirmed;
    if (this.spawned.size > 0) this.spawned.clear();
    for (const member of confirmed) {
      member.rewind();
      member.inputs?.rewind();
      if (until <= base) member.round();
    }
    beforeRunning?.();
    while (this.tick < until) this.run(false);
    for (const restore of restoreWrites) restore();
  }

  /** Runs the next tick. Effects run only the `first` time, and a press's wherever that first runs. */
  run(first: boolean): void {
    const { born, despawned } = this;
    const { stepper } = this.parts;
    const tick = this.tick + 1;
    for (const { object, inputs } of this.present) {
      if (inputs) this.runOwn(object, inputs, tick, first);
      else if (object.schema.step) stepper.runMethod(object, this.guessFor(object));
    }
    // Outcomes share these lists, so none is ever edited.
    let members = born.length > 0 ? this.present.concat(born.splice(0)) : this.present;
    const instances: Synchronisable[] = [];
    for (const { object } of members) instances.push(object.instance);
    stepper.runSet(this.set, instances, { once: this.onceFor(inputKey(tick, false), first) }, this.despawn);
    if (despawned.size > 0) {
      members = members.filter(({ object }) => !despawned.has(object));
      despawned.clear();
    }
    const rows: Row[] = [];
    for (const member of members) rows.push(member.round());
    this.present = members;
    this.outcomes.push({ members, rows });
  }

  private runOwn(object: ClientObject, inputs: OwnInputs, tick: number, first: boolean): void {
    const { value, key, isNew = first } = inputs.take(tick, this.guessFor(object));
    const { spawn, finish } = this.parts.spawns.effectsFor(object, key, this.noteSpawn);
    this.parts.stepper.runMethod(object, value, { spawn, finish, once: this.onceFor(key, isNew) });
  }

  private onceFor(input: number, isNew: boolean): Effects["once"] {
    return isNew ? (run) => withEffect({ input, calls: effectCallsOf(this.parts.stage.session) }, run) : undefined;
  }

  private readonly noteSpawn = (spawn: Spawn): void => {
    this.spawned.add(spawn);
    if (spawn.object.alive && this.schemas.has(spawn.object.schema))
      this.born.push(Object.assign(this.memberOf(spawn.object), { bornAt: this.tick + 1 }));
  };

  private readonly despawn = (member: Synchronisable): void => void this.despawned.add(bindingOf(member));

  private guessFor(object: ClientObject): Snapshot {
    return this.relayed.has(object) ? this.relayed.get(object) : object.schema.step?.rules.initial;
  }
}
