import { checkKeys, checkOption, guard } from "../../errors.js";
import type { PredictedSet } from "../../schema/predicted-set.js";
import type { Class, Synchronisable } from "../../schema/synchronisable.js";
import { EachListeners } from "../callbacks/each.js";
import type { Client } from "../client.js";
import type { Connection } from "../connection/connection.js";
import type { OwnerWrites } from "../ownership/owner-writes.js";
import type { ClientObject } from "../state/client-object.js";
import type { DisplayedObject } from "./displayed-object.js";
import { MotionSession } from "./motion-session.js";
import { motions, type PredictionStats } from "./predictor.js";

export interface MotionOptions {
  /** A fixed distance behind the server's time, in place of one that adapts to the link. */
  delayMs?: number;
}

/** Smooths what a client displays, and predicts what it controls. It lasts as long as its client. */
export class Motion {
  private readonly connection: Connection;
  private readonly displayedObjects = new WeakMap<object, DisplayedObject>();
  private readonly subscriptions: EachListeners;
  private readonly ownerWrites: Client["ownerWrites"];
  /** The objects that have yet to be taken off the screen. */
  private readonly onScreen = new WeakSet<ClientObject>();
  private current: MotionSession | null = null;
  private set: PredictedSet | undefined;
  private readonly counts: PredictionStats = {
    frames: 0,
    replays: 0,
    replayedTicks: 0,
    corrections: 0,
    lastCorrected: "",
    ticksAhead: 0,
    lateInputs: 0,
  };

  constructor(
    client: Pick<Client, "ready">,
    private readonly options: MotionOptions = {},
  ) {
    checkKeys("new Motion", options, ["delayMs"]);
    const { delayMs = 0 } = options;
    checkOption(Number.isFinite(delayMs) && delayMs >= 0, "delayMs must be a number of milliseconds, 0 or more");
    checkOption("connection" in Object(client) && !motions.has(client), "new Motion takes a Client that has none yet");
    motions.set(client, this);
    this.connection = (client as Client).connection;
    this.ownerWrites = (client as Client).ownerWrites;
    this.connection.replica.lingers = (object) => this.onScreen.has(object);
    this.subscriptions = new EachListeners(this.connection.replica);
    let present = true;
    this.connection.lifecycle.each(Object, (instance) => this.follow(instance, present));
    present = false;
    this.connection.started.add(() => void this.motionSession);
  }

  /** Seconds, on the scale of `world.time`: the moment that is displayed. */
  get time(): number {
    const motionSession = this.readSession();
    return motionSession ? motionSession.clock.tick / motionSession.session.tickRate : 0;
  }

  /** How far that is behind `client.time`. */
  get delayMs(): number {
    return this.readSession()?.clock.delayMs ?? 0;
  }

  /** How prediction has been doing. */
  get stats(): PredictionStats {
    return { ...this.counts };
  }

  /** An object's synchronised fields as they should be drawn now. The result is reused by the next call for it. */
  display<T extends Synchronisable>(instance: T): Readonly<T> {
    const displayed = this.displayedObjects.get(instance) ?? this.displayedOf(instance);
    return displayed.display(this.readSession()?.appearances ?? 0) as T;
  }

  /** The parent that goes with `display`, so that a child's own coordinates are added to the right ones. */
  parentOf(instance: Synchronisable): Synchronisable | null {
    const displayed = this.displayedObjects.get(instance) ?? this.displayedOf(instance);
    const parent = this.readSession()?.displayedObjects.get(displayed.parentID);
    return parent?.visible ? parent.object.instance : null;
  }

  /** Like `client.each`, but objects come and go when the display gets there. */
  each<T extends object>(Class: Class<T>, listener: (instance: T) => unknown): () => void {
    const present = [...(this.motionSession?.displayedObjects.values() ?? [])]
      .filter((displayed) => displayed.visible)
      .map(({ object }) => object);
    return this.subscriptions.add(
      Class,
      listener as (instance: object) => unknown,
      this.connection.families.sort(present),
    );
  }

  /** Runs `run` when the display reaches the frame being applied, such as from inside a call or a watcher. */
  defer(run: () => unknown): void {
    if (this.motionSession) this.motionSession.cue(run);
    else guard(this.connection.replica.report, "A deferred callback", run);
  }

  /** Runs what is due of `each` and `defer` now. Timers do it anyway, but may be a few milliseconds late for a frame. */
  update(): void {
    this.motionSession?.update();
  }

  /**
   * Predicts an object while this client owns it: `readInput` is sampled once a tick, for its `@predicted` method.
   * Returns the function that stops it.
   */
  control(instance: Synchronisable, readInput: () => unknown): () => void {
    const object = this.connection.replica.presentObjectOf(instance);
    const { predictor } = this.motionSession as MotionSession;
    checkOption(!!object.schema.step && !!predictor, `${object.schema.name} has no @predicted method to control it by`);
    return predictor.control(object, readInput);
  }

  /** Predicts all the members of the world's set together, for as long as this client controls one of them. */
  predict(set: PredictedSet): void {
    checkOption(!this.set || this.set === set, "A client predicts one set, which is the world's");
    checkOption(Array.isArray(set?.classes), "predict takes what predictedSet has returned");
    this.set = set;
    this.motionSession?.predictor?.predict(set);
  }

  private get motionSession(): MotionSession | null {
    const { connection } = this;
    const { session } = connection;
    const previous = this.current;
    if (!session || previous?.session === session) return previous;
    const ownerWrites = this.ownerWrites.get(session) as OwnerWrites;
    this.current = new MotionSession(
      connection,
      session,
      ownerWrites,
      this.options.delayMs,
      this.counts,
      this.setVisible,
    );
    if (this.set) this.current.predictor?.predict(this.set);
    for (const displayed of previous ? this.current.takeOver(previous) : [])
      this.displayedObjects.set(displayed.object.instance, displayed);
    return this.current;
  }

  private readSession(): MotionSession | null {
    const { motionSession } = this;
    motionSession?.clock.read(this.connection.clock);
    return motionSession;
  }

  private displayedOf(instance: object): DisplayedObject {
    const object = this.connection.replica.objectOf(instance);
    let displayed = this.displayedObjects.get(instance);
    if (displayed?.object !== object) {
      checkOption(
        this.connection.replica.objects.get(object.id) === object,
        `This ${object.schema.name} left before Motion was made`,
      );
      displayed = (this.motionSession as MotionSession).addDisplayed(object);
      this.displayedObjects.set(instance, displayed);
    }
    return displayed;
  }

  private follow(instance: object, present: boolean): () => void {
    const displayed = this.displayedOf(instance);
    const motionSession = this.motionSession as MotionSession;
    const { object } = displayed;
    this.onScreen.add(object);
    // One that a predicted step had despawned may come back.
    motionSession.addDisplayed(object);
    if (present || displayed.isPredicted || (object.isOwner && (object.local || object.schema.step)))
      motionSession.showNow(displayed);
    else
      motionSession.cue(
        () =>
          displayed.visible ||
          (displayed.isPredicted && (!object.alive || object.replica.isHidden(object))) ||
          this.setVisible(displayed, true),
      );
    return () => {
      // After a restart of the server it is another.
      const last = this.current?.displayedObjects.get(object.id) ?? displayed;
      if (last.isPredicted) this.setVisible(last, false);
      else this.current?.cue(() => this.setVisible(last, false));
    };
  }

  private readonly setVisible = (displayed: DisplayedObject, visible: boolean): void => {
    const motionSession = this.current as MotionSession;
    const { object } = displayed;
    displayed.visible = visible;
    motionSession.appearances++;
    // An object that has come back into view meanwhile has a new timeline under the same ID.
    if (!visible && motionSession.displayedObjects.get(object.id) === displayed)
      motionSession.displayedObjects.delete(object.id);
    if (visible) this.subscriptions.arrive(object);
    else this.subscriptions.depart(object);
    if (!visible) this.onScreen.delete(object);
  };
}
