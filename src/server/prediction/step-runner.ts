import type { Snapshot } from "../../codec/snapshot.js";
import { checkKeys } from "../../errors.js";
import { roundSpawned } from "../../motion/rounding.js";
import type { Stepper } from "../../motion/stepper.js";
import { type SpawnRecord, writeSpawnRecord } from "../../protocol/prediction.js";
import type { StepSpawnOptions } from "../../schema/decorators/predicted.js";
import { type EffectCalls, withEffect } from "../../schema/effects.js";
import type { SomeWorld, Synchronisable } from "../../schema/synchronisable.js";
import { StateMap } from "../../util/state-map.js";
import type { MessageSender } from "../messages/sender.js";
import type { Session } from "../peers/session.js";
import type { Recipient } from "../state/baseline.js";
import type { WorldObjects } from "../state/objects.js";
import type { Send } from "../state/send.js";
import type { ServerObject } from "../state/server-object.js";
import type { WorldTime } from "../time.js";
import type { Sight, Sights } from "./sights.js";

/** The client that has predicted an input: what it knows that by, and the screen that it made it on. */
export interface Predictor {
  session: Session;
  input: number;
  sight: Sight;
}

/** Runs one input through a `@predicted` method, and tells the owner what that has spawned. */
export class StepRunner {
  private readonly records = new StateMap<Recipient, SpawnRecord[]>(() => []);

  constructor(
    readonly stepper: Stepper,
    private readonly objects: WorldObjects,
    send: Send,
    private readonly messages: MessageSender,
    private readonly sights: Sights,
    private readonly effectCalls: StateMap<Session, EffectCalls>,
    private readonly time: WorldTime,
  ) {
    send.writer.preamble.add((writer, { recipient }) => {
      const records = this.records.get(recipient);
      if (records?.length) for (const record of records.splice(0)) writeSpawnRecord(writer, record);
    });
  }

  run(object: ServerObject, value: Snapshot, predictor?: Predictor): void {
    const { sights, time } = this;
    const spawned: ServerObject[] = [];
    const latest = predictor && sights.of(predictor.session);
    // While it runs, `seenBy` gives the screen that this input was made on.
    if (predictor) sights.set(predictor.session, { ...predictor.sight, appliedAt: time.tickNumber });
    const effect = predictor && {
      input: predictor.input,
      calls: this.effectCalls.of(predictor.session),
      peer: predictor.session.peer,
    };
    this.stepper.runMethod(object, value, {
      once: (run) => withEffect(effect, run),
      spawn: (instance, count, options) => {
        const made = this.objects.objectOf(this.spawn(instance, options, object));
        spawned.push(made);
        if (predictor) this.tell(predictor, object, count, made);
        return instance;
      },
      finish() {
        for (const made of spawned) roundSpawned(made);
      },
    });
    if (predictor) sights.set(predictor.session, latest as Sight);
  }

  spawn(instance: Synchronisable, options: StepSpawnOptions = {}, source?: ServerObject): Synchronisable {
    checkKeys("A step's spawn", options, ["audience", "onOwnerLeave", "saved"]);
    const world: SomeWorld = this.objects.world;
    return world.spawn(instance, { ...options, owner: source?.owner ?? null });
  }

  private tell({ session, input }: Predictor, source: ServerObject, count: number, made: ServerObject): void {
    const { id: objectID, classID } = made;
    this.records.of(session).push({ sourceID: source.id, input, count, objectID, classID, tick: this.time.tickNumber });
    this.messages.announce(session, made);
  }
}
