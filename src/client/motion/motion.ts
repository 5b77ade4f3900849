import { checkKeys, checkOption, guard } from "../../errors.js";
import type { Class, Synchronisable } from "../../schema/synchronisable.js";
import { Subscriptions } from "../callbacks/each.js";
import type { Client } from "../client.js";
import type { Connection } from "../connection/connection.js";
import type { Track } from "./displayed-object.js";
import { Stage } from "./motion-session.js";

export interface MotionOptions {
  /** A fixed distance behind the server's time, in place of one that adapts to the link. */
  delayMs?: number;
}

const attached = new WeakSet<object>();

/** Smooths what a client displays, and predicts what it controls. It lasts as long as its client. */
export class Motion {
  private readonly connection: Connection;
  private readonly tracks = new WeakMap<object, Track>();
  private readonly subscriptions: Subscriptions;
  private current: Stage | null = null;

  constructor(
    client: Pick<Client, "ready">,
    private readonly options: MotionOptions = {},
  ) {
    checkKeys("new Motion", options, ["delayMs"]);
    const { delayMs = 0 } = options;
    checkOption(Number.isFinite(delayMs) && delayMs >= 0, "delayMs must be a number of milliseconds, 0 or more");
    checkOption("connection" in Object(client) && !attached.has(client), "new Motion takes a Client that has none yet");
    attached.add(client);
    this.connection = (client as Client).connection;
    this.subscriptions = new Subscriptions(this.connection.replica);
    let present = true;
    this.connection.lifecycle.each(Object, (object) => this.follow(object, present));
    present = false;
  }

  /** Seconds, on the scale of `world.time`: the moment that is displayed. */
  get time(): number {
    const stage = this.readStage();
    return stage ? stage.clock.tick / stage.session.tickRate : 0;
  }

  /** How far that is behind `client.time`. */
  get delayMs(): number {
    return this.readStage()?.clock.delayMs ?? 0;
  }

  /** An object's synchronised fields as they should be drawn now. The result is reused by the next call for it. */
  display<T extends Synchronisable>(object: T): Readonly<T> {
    const track = this.tracks.get(object) ?? this.trackOf(object);
    return track.display(this.readStage()?.appearances ?? 0) as T;
  }

  /** Like `client.each`, but objects come and go when the display gets there. */
  each<T extends object>(Class: Class<T>, listener: (object: T) => unknown): () => void {
    const present = [...(this.stage?.tracks.values() ?? [])].filter((track) => track.visible).map(({ copy }) => copy);
    return this.subscriptions.add(Class, listener as (object: object) => unknown, present);
  }

  /** Runs `run` when the display reaches the frame being applied, such as from inside a call or a watcher. */
  defer(run: () => unknown): void {
    if (this.stage) this.stage.cue(run);
    else guard(this.connection.replica.report, "A deferred callback", run);
  }

  /** Runs what is due of `each` and `defer` now. Timers do it anyway, but may be a few milliseconds late for a frame. */
  update(): void {
    this.stage?.update();
  }

  /**
   * Predicts an object while this client owns it: `readInput` is sampled once a tick, for its `@predicted` method.
   * Returns the function that stops it.
   */
  control(object: Synchronisable, readInput: () => unknown): () => void {
    this.connection.replica.presentCopyOf(object);
    const track = this.trackOf(object);
    return (this.stage as Stage).controls.control(track, readInput);
  }

  private get stage(): Stage | null {
    const { connection } = this;
    const { session } = connection;
    if (session && this.current?.session !== session)
      this.current = new Stage(connection, session, this.options.delayMs);
    return this.current;
  }

  private readStage(): Stage | null {
    const { stage } = this;
    stage?.clock.read(this.connection.clock);
    return stage;
  }

  private trackOf(object: object): Track {
    const copy = this.connection.replica.copyOf(object);
    let track = this.tracks.get(object);
    if (track?.copy !== copy) {
      checkOption(
        this.connection.replica.copies.get(copy.id) === copy,
        `This ${copy.schema.name} left before Motion was made`,
      );
      track = (this.stage as Stage).addTrack(copy);
      this.tracks.set(object, track);
    }
    return track;
  }

  private follow(object: object, present: boolean): () => void {
    const track = this.trackOf(object);
    const stage = this.stage as Stage;
    const { copy } = track;
    copy.displayed = true;
    const setVisible = (visible: boolean): void => {
      track.visible = visible;
      stage.appearances++;
      // An object that has come back into view meanwhile has a new track under the same ID.
      if (!visible && stage.tracks.get(copy.id) === track) stage.tracks.delete(copy.id);
      if (visible) this.subscriptions.arrive(copy);
      else this.subscriptions.depart(copy);
      copy.displayed = visible;
    };
    if (present || (copy.isOwner && (copy.claims || copy.schema.step))) setVisible(true);
    else stage.cue(() => setVisible(true));
    return () => stage.cue(() => setVisible(false));
  }
}
