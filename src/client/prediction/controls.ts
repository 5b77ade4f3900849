import { checkOption, SyncError } from "../../errors.js";
import { Stepper } from "../../motion/stepper.js";
import { readStepped } from "../../protocol/motion.js";
import { Section } from "../../protocol/sections.js";
import type { PredictedSet } from "../../schema/predicted-set.js";
import type { Schema } from "../../schema/schema.js";
import type { Predictor, Stage } from "../motion/predictor.js";
import type { ClientObject } from "../state/client-object.js";
import { InputSender } from "./input-sender.js";
import { LonePrediction } from "./lone-prediction.js";
import { type PredictionParts, takesInputs } from "./parts.js";
import { PredictedSpawns } from "./predicted-spawns.js";
import { Presence } from "./presence.js";
import type { SetPrediction } from "./set-prediction.js";

/** One login's controlled objects. It predicts each lone one by itself, and leaves the members of a set to that. */
export class Controls implements Predictor, PredictionParts {
  readonly controls: PredictionParts["controls"] = new Map();
  readonly stepped = new Map<number, number>();
  readonly stepper: Stepper;
  readonly sender: InputSender;
  readonly presence: Presence;
  readonly spawns: PredictedSpawns;
  private readonly lone = new Map<ClientObject, LonePrediction>();
  /** This client's classes that are in the server's predicted set. */
  private readonly members: Set<Schema>;
  private set: SetPrediction | undefined;
  private serial = 0;
  private stepping = false;

  constructor(
    readonly stage: Stage,
    /** Only a game that declares a set has it. */
    private readonly SetPredictor: typeof SetPrediction | undefined,
  ) {
    const { session, ticks, connection } = stage;
    const { replica } = connection;
    const { translation } = session;
    this.members = new Set(
      replica.registry.schemas.filter((schema) =>
        session.members.includes(translation ? (translation.classes.get(schema)?.wire.classID ?? 0) : schema.classID),
      ),
    );
    this.stepper = new Stepper("client", session.tickRate, replica.registry, (source, describe) =>
      replica.reportOnce(source, "step", describe),
    );
    this.sender = new InputSender(session);
    this.presence = new Presence(session);
    this.spawns = new PredictedSpawns(stage, this.presence);
    session.frames.sections.set(Section.stepped, (reader) => this.stepped.set(...readStepped(reader)));
    ticks.isWanted = () => [...this.controls.keys()].some(({ schema }) => !this.set || !this.members.has(schema));
    ticks.ticked.add((now) => {
      this.exclusively(() => this.step(now));
      this.presence.announce();
    });
    session.applied.add(() => this.exclusively(() => this.reconcile()));
    session.delivering.add(() => this.presence.announce());
    session.expectationChanged.add(() => {
      this.set?.invalidate();
      if (session.applying) return;
      this.exclusively(() => this.replay());
      connection.inTurn(() => this.presence.announce());
    });
    // The server drops what was pressed before a link broke, except in a set.
    session.interrupted.add(() => this.releaseAll());
    session.ending.add(() => {
      this.releaseAll();
      this.set?.end();
      this.spawns.drop(() => true);
      this.presence.announce();
    });
  }

  control(object: ClientObject, read: () => unknown): () => void {
    checkOption(typeof read === "function", "control takes the function that reads the input");
    if (object.ownerID === "everyone") {
      throw new SyncError(
        "no-owner",
        `A ${object.schema.name} that "everyone" owns cannot be controlled: it takes one owner's inputs`,
      );
    }
    const control: { read: (() => unknown) | null } = { read };
    this.controls.set(object, control);
    this.start();
    return () => {
      // What is in flight goes on being predicted, or the object would jump back.
      control.read = null;
    };
  }

  predict(set: PredictedSet): void {
    checkOption(!!this.SetPredictor, "predict takes what predictedSet has returned");
    this.set ??= new this.SetPredictor(set, this.members, this);
    this.start();
  }

  takeOver(previous: this): void {
    for (const [object, control] of previous.controls) if (object.alive) this.controls.set(object, control);
    this.start();
  }

  exclusively(run: () => void): void {
    if (this.stepping) return;
    this.stepping = true;
    try {
      run();
    } finally {
      this.stepping = false;
    }
  }

  private start(): void {
    if (this.controls.size === 0) return;
    this.stage.ticks.start();
    this.set?.start();
  }

  private reconcile(): void {
    const { stepped, members, stage } = this;
    if (this.controls.size === 0 && this.spawns.pending.size === 0 && !this.set) return;
    if (this.lone.size > 0 || this.set?.isRunning) stage.stats.frames++;
    for (const object of this.controls.keys()) {
      if (!takesInputs(object)) this.release(object);
      if (!object.alive) this.controls.delete(object);
    }
    this.spawns.drop(
      ({ source, input }) =>
        !takesInputs(source) || (!members.has(source.schema) && input <= (stepped.get(source.id) ?? 0)),
    );
    this.replay();
    if (stepped.size > 0) stepped.clear();
  }

  private replay(): void {
    const now = this.stage.connection.clock.now();
    for (const [{ id }, prediction] of this.lone) prediction.reconcile(this.stepped.get(id), now);
    this.set?.reconcile(now);
  }

  private release(object: ClientObject): void {
    this.lone.get(object)?.end();
    this.lone.delete(object);
  }

  private releaseAll(): void {
    for (const object of this.lone.keys()) this.release(object);
  }

  private step(now: number): void {
    for (const [object, { read }] of this.controls) {
      if (this.members.has(object.schema)) {
        if (!this.set) this.refuse(object);
        continue;
      }
      let prediction = this.lone.get(object);
      if (!object.alive || (!read && (prediction?.isShownBy(this.stage.clock.tick) ?? true))) {
        this.release(object);
        this.controls.delete(object);
      }
      if (!takesInputs(object) || !read) continue;
      prediction ??= new LonePrediction(object, this);
      this.lone.set(object, prediction);
      prediction.step(read, ++this.serial, now);
    }
  }

  private refuse({ schema, replica }: ClientObject): void {
    const message = `${schema.name} is in the world's predicted set, so it takes no input until motion.predict is given that set`;
    replica.reportOnce(schema, "predict", () => new SyncError("bad-option", message));
  }
}
