import { withRounding } from "../../motion/rounding.js";
import { Stepper } from "../../motion/stepper.js";
import { type Input, readInput } from "../../protocol/motion.js";
import { Section } from "../../protocol/sections.js";
import type { EffectCalls } from "../../schema/effects.js";
import type { PredictedSet } from "../../schema/predicted-set.js";
import type { Registry } from "../../schema/registry.js";
import type { Schema } from "../../schema/schema.js";
import type { StateMap } from "../../util/state-map.js";
import type { MessageSender } from "../messages/sender.js";
import type { Settings } from "../options.js";
import type { FrameReader } from "../peers/frame-reader.js";
import type { Session } from "../peers/session.js";
import type { Shares } from "../peers/share.js";
import type { Problems } from "../problems.js";
import type { Reckoning } from "../reckoning/reckoning.js";
import type { Baselines } from "../state/baseline.js";
import type { Capturer } from "../state/capture.js";
import type { WorldObjects } from "../state/objects.js";
import type { Send } from "../state/send.js";
import type { ServerObject } from "../state/server-object.js";
import type { WorldTime } from "../time.js";
import { Acknowledgements } from "./acknowledgements.js";
import { LoneInputs } from "./lone-inputs.js";
import { ServerControls } from "./server-controls.js";
import { SetRunner } from "./set-runner.js";
import type { Sights } from "./sights.js";
import { StepRunner } from "./step-runner.js";

export interface PredictionParts {
  registry: Registry;
  frames: FrameReader;
  objects: WorldObjects;
  capturer: Capturer;
  send: Send;
  baselines: Baselines;
  messages: MessageSender;
  effectCalls: StateMap<Session, EffectCalls>;
  sights: Sights;
  shares: Shares;
  reckoning: Reckoning;
  time: WorldTime;
  problems: Problems;
  settings: Settings;
}

/** All that runs `@predicted` methods in a world that has any: it takes each input to its lone object or to the set. */
export class Prediction {
  readonly controls: ServerControls;
  private readonly set: SetRunner | undefined;
  private readonly lone: LoneInputs;
  private readonly runner: StepRunner;
  private readonly acknowledgements: Acknowledgements;

  constructor(
    private readonly parts: PredictionParts,
    set: PredictedSet | undefined,
    private readonly members: ReadonlySet<Schema>,
  ) {
    const { registry, frames, objects, capturer, send, sights, shares, reckoning, time, problems, settings } = parts;
    const { tickRate } = settings;
    const stepper = new Stepper("server", tickRate, registry, (source, describe) =>
      problems.once(source, "step", describe),
    );
    const runner = new StepRunner(stepper, objects, send, parts.messages, sights, parts.effectCalls, time);
    const acknowledgements = new Acknowledgements(send);
    const controls = new ServerControls(problems);
    this.runner = runner;
    this.acknowledgements = acknowledgements;
    this.controls = controls;
    this.lone = new LoneInputs(objects, capturer, runner, acknowledgements, sights, time, tickRate);
    this.set =
      set &&
      new SetRunner(
        set,
        members,
        objects,
        send,
        runner,
        controls,
        acknowledgements,
        sights,
        shares,
        time,
        problems,
        settings,
      );

    const setExact = (object: ServerObject, exact: boolean): void =>
      reckoning.senderOf(object)?.setExact(object.row, exact);
    this.lone.controlChanged.add(setExact);
    objects.spawned.add((object) => members.has(object.schema) && setExact(object, true));
    objects.despawned.add((object) => controls.readers.delete(object));
    frames.beforeMessage.add((session) => this.lone.catchUp(session));
    frames.register(Section.input, (reader, session, seenTick) => {
      const input = readInput(reader, registry);
      return () => this.add(session, input, seenTick);
    });
  }

  /** Whether a peer's screen has an object as its own steps leave it, and not as it was sent. */
  isPredictedBy(session: Session, object: ServerObject): boolean {
    if (this.members.has(object.schema)) return !!this.set?.relay.predicts(session);
    return object.ownedBy === session.peer && !!object.schema.step;
  }

  /** While `paused`, it runs only for the sake of inputs that are under way. */
  run(paused: boolean): void {
    const { set, controls } = this;
    this.lone.run();
    for (const object of paused ? [] : [...controls.readers.keys()]) {
      if (this.members.has(object.schema) || !controls.readers.has(object)) continue;
      const input = controls.read(object);
      this.parts.objects.handOut(object);
      withRounding([object], () => this.runner.run(object, input));
    }
    if (!paused || set?.isWaiting) set?.run();
    set?.relay.keepSending();
  }

  private add(session: Session, input: Input, seenTick: number): void {
    const object = this.parts.objects.get(input.objectID);
    if (object?.schema !== input.schema) return;
    const isMember = this.members.has(object.schema);
    if (object.ownedBy !== session.peer || (!isMember && this.controls.readers.has(object))) {
      // It may get the object back before it hears of losing it, and would then wait for these for ever.
      if (this.parts.baselines.get(session)?.knows(object)) this.acknowledgements.add(session, object.id, input.serial);
    } else {
      (isMember ? (this.set as SetRunner) : this.lone).add(session, object, input, seenTick);
    }
  }
}
