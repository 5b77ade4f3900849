import { BitReader } from "../../codec/bit-reader.js";
import { equal, type Snapshot } from "../../codec/snapshot.js";
import type { Effects } from "../../motion/stepper.js";
import { inputKey } from "../../protocol/prediction.js";
import { bindingOf } from "../../schema/binding.js";
import { toClient } from "../../schema/direction.js";
import { withEffect } from "../../schema/effects.js";
import type { PredictedSet } from "../../schema/predicted-set.js";
import type { Schema } from "../../schema/schema.js";
import { effectCallsOf } from "../messages/effect-calls.js";
import type { ClientObject } from "../state/client-object.js";
import { keepWrites } from "./kept-writes.js";
import { Member, type Row } from "./member.js";
import type { PredictionParts } from "./parts.js";
import type { Spawn } from "./predicted-spawns.js";

/** What a tick has come to: the members that were left, in order, and their values. */
export interface Outcome {
  readonly members: Member[];
  readonly rows: Row[];
}

const NO_EFFECTS: Effects = {};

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
    const objects = [...this.schemas].flatMap(({ classID }) => tables[classID - 1].objects);
    return objects
      .filter((object): object is ClientObject => !!object?.isSpawned && (object.objectMode & toClient) !== 0)
      .sort((a, b) => a.id - b.id)
      .map((object) => this.memberOf(object));
  }

  memberOf(object: ClientObject): Member {
    const member = this.members.get(object) ?? new Member(object);
    this.members.set(object, member);
    return member;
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
    const restoreWrites = confirmed.flatMap(({ object }) =>
      object.local || object.table.unpaired ? [keepWrites(object)] : [],
    );
    this.base = base;
    this.outcomes = [];
    this.present = confirmed;
    this.spawned.clear();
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
    const { stepper, stage } = this.parts;
    const tick = this.tick + 1;
    const effectOf = (input: number, isNew = first): Effects["once"] =>
      isNew ? (run) => withEffect({ input, calls: effectCallsOf(stage.session) }, run) : undefined;
    const members = [...this.present];
    const made = (spawn: Spawn): void => {
      this.spawned.add(spawn);
      if (spawn.object.alive && this.schemas.has(spawn.object.schema))
        members.push(Object.assign(this.memberOf(spawn.object), { bornAt: tick }));
    };
    for (const { object, inputs } of this.present) {
      if (!object.schema.step) continue;
      const own = inputs?.take(tick, this.guessFor(object));
      const effects = own && {
        ...this.parts.spawns.effectsFor(object, own.key, made),
        once: effectOf(own.key, own.isNew),
      };
      stepper.runMethod(object, own ? own.value : this.guessFor(object), effects ?? NO_EFFECTS);
    }
    const despawned = new Set<unknown>();
    const instances = members.map(({ object }) => object.instance);
    stepper.runSet(this.set, instances, { once: effectOf(inputKey(tick, false)) }, (member) =>
      despawned.add(bindingOf(member)),
    );
    this.present = despawned.size > 0 ? members.filter(({ object }) => !despawned.has(object)) : members;
    this.outcomes.push({ members: this.present, rows: this.present.map((member) => member.round()) });
  }

  private guessFor(object: ClientObject): Snapshot {
    return this.relayed.has(object) ? this.relayed.get(object) : object.schema.step?.rules.initial;
  }
}
