import { Capture } from "../../codec/codec.js";
import { equal, type Snapshot } from "../../codec/snapshot.js";
import { SyncError } from "../../errors.js";
import { roundSpawned, withRounding } from "../../motion/rounding.js";
import type { Effects } from "../../motion/stepper.js";
import type { Input } from "../../protocol/motion.js";
import { aheadTicks, inputKey, repeatTicks } from "../../protocol/prediction.js";
import { LOCAL_REFERENCES } from "../../schema/binding.js";
import { EffectCalls, withEffect } from "../../schema/effects.js";
import type { Field, Members } from "../../schema/field.js";
import type { InputRules } from "../../schema/input-rules.js";
import type { PredictedSet } from "../../schema/predicted-set.js";
import type { Schema } from "../../schema/schema.js";
import type { Settings } from "../options.js";
import type { Session } from "../peers/session.js";
import type { Shares } from "../peers/share.js";
import type { Problems } from "../problems.js";
import type { WorldObjects } from "../state/objects.js";
import type { Send } from "../state/send.js";
import type { ServerObject } from "../state/server-object.js";
import type { WorldTime } from "../time.js";
import type { Acknowledgements } from "./acknowledgements.js";
import { InputRelay } from "./input-relay.js";
import { type InputBounds, MemberInputs } from "./member-inputs.js";
import type { ServerControls } from "./server-controls.js";
import type { Sights } from "./sights.js";
import type { StepRunner } from "./step-runner.js";
import { isCurrent, takesInput } from "./tenure.js";

/** Steps a world's predicted set: each member's method with one input, and then the set's own `step`. */
export class SetRunner {
  readonly relay: InputRelay;
  private readonly members = new Set<ServerObject>();
  /** The same by ID, until one comes or goes. */
  private order: ServerObject[] | null = null;
  private readonly inputs = new Map<ServerObject, MemberInputs>();
  private readonly bounds: InputBounds;
  private readonly effectCalls = new EffectCalls();
  private readonly capture = new Capture(LOCAL_REFERENCES);

  constructor(
    private readonly set: PredictedSet,
    schemas: ReadonlySet<Schema>,
    private readonly objects: WorldObjects,
    send: Send,
    private readonly runner: StepRunner,
    private readonly controls: ServerControls,
    private readonly acknowledgements: Acknowledgements,
    private readonly sights: Sights,
    private readonly shares: Shares,
    private readonly time: WorldTime,
    private readonly problems: Problems,
    { tickRate, ticksPerSend }: Settings,
  ) {
    this.bounds = { repeat: repeatTicks(tickRate), waiting: 2 * aheadTicks(tickRate, ticksPerSend) };
    this.relay = new InputRelay(send, time, this.bounds.repeat + 1);
    objects.spawned.add((object) => {
      if (!schemas.has(object.schema)) return;
      this.members.add(object);
      this.order = null;
    });
    objects.sleepChanged.add((object) => object.asleep && this.members.has(object) && objects.setAsleep(object, false));
    objects.despawning.add((object) => {
      if (!this.members.delete(object)) return;
      this.order = null;
      this.inputs.delete(object);
      this.relay.forget(object);
    });
  }

  /** Whether some input has yet to run. */
  get isWaiting(): boolean {
    return [...this.inputs.values()].some(({ isWaiting }) => isWaiting);
  }

  /** Takes an input from the member's owner. */
  add(session: Session, object: ServerObject, { serial: tick, value }: Input, seenTick: number): void {
    const { rules } = object.schema.step as NonNullable<Schema["step"]>;
    const dealtWith = (pressed: number): void => this.acknowledgements.add(session, object.id, pressed);
    const sight = this.sights.of(session);
    if (!takesInput(object, seenTick)) {
      dealtWith(tick);
      if (tick <= this.time.tickNumber + this.bounds.waiting) this.relay.noteArrival(session, tick);
      return;
    }
    const inputs =
      this.inputsOf(object) ?? new MemberInputs(session, object.ownershipAt, rules, this.bounds, sight, dealtWith);
    this.inputs.set(object, inputs);
    if (inputs.add(tick, value, sight, this.time.tickNumber)) this.relay.noteArrival(session, tick);
  }

  run(): void {
    const { objects, runner } = this;
    const first = this.sorted();
    const hidden = first.flatMap((object) => object.schema.restricted.map((field) => this.watchHidden(object, field)));
    let born: ServerObject[] = [];
    withRounding(first, () => {
      for (const object of first)
        if (object.alive && object.schema.step) this.runMethod(object, object.schema.step.rules);
      const members = this.sorted();
      const newestID = first.at(-1)?.id ?? 0;
      born = members.filter(({ id }) => id > newestID);
      const effect = { input: inputKey(this.time.tickNumber, false), calls: this.effectCalls };
      const effects: Effects = {
        once: (run) => withEffect(effect, run),
        spawn: (instance, _count, options) => runner.spawn(instance, options),
      };
      const instances = members.map((object) => objects.handOut(object));
      runner.stepper.runSet(this.set, instances, effects, (member) => objects.world.despawn(member));
    });
    for (const object of born) roundSpawned(object);
    for (const check of hidden) check();
  }

  /** A saved world loads its objects in any order. */
  private sorted(): ServerObject[] {
    this.order ??= [...this.members].sort((a, b) => a.id - b.id);
    return this.order;
  }

  private runMethod(object: ServerObject, rules: InputRules): void {
    const inputs = this.inputsOf(object);
    const taken = inputs?.take(this.time.tickNumber);
    const isServers = this.controls.readers.has(object);
    const value = isServers ? this.controls.read(object) : taken ? taken.value : rules.initial;
    const bytes = this.relay.noteInput(object, rules, value);
    if (inputs && !isServers) this.shares.of(inputs.session.peer).chargePassedOn(bytes);
    this.objects.handOut(object);
    this.runner.run(object, value, isServers ? undefined : taken?.predictor);
  }

  /** Those of its present owner. */
  private inputsOf(object: ServerObject): MemberInputs | undefined {
    const inputs = this.inputs.get(object);
    if (!inputs || isCurrent(object, inputs)) return inputs;
    inputs.close();
    this.inputs.delete(object);
    return undefined;
  }

  /** Returns what reports a field with an audience, if the steps have changed it meanwhile. */
  private watchHidden({ instance }: ServerObject, field: Field): () => void {
    const read = (before?: Snapshot): Snapshot => {
      try {
        return field.getterOnly
          ? null
          : this.capture.run(field.codec, (instance as unknown as Members)[field.name], before);
      } catch {
        return before;
      }
    };
    const before = read();
    return () => {
      if (equal(before, read(before))) return;
      const cause =
        "it has an audience, and the predicted set changes it. Players who are not sent it step from a wrong value";
      const message = `${field.label} will be mispredicted: ${cause}. Remove the audience, or change it in the tick event`;
      this.problems.once(field, "mispredicted", () => new SyncError("mispredicted", message));
    };
  }
}
