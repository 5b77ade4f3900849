import { BitWriter } from "../../codec/bit-writer.js";
import type { Ref } from "../../codec/snapshot.js";
import { guard } from "../../errors.js";
import { writeScreen } from "../../protocol/motion.js";
import { MAX_NESTING } from "../../protocol/record.js";
import { Timer } from "../../util/clock.js";
import { observe } from "../callbacks/watch.js";
import type { Connection } from "../connection/connection.js";
import type { Session } from "../connection/session.js";
import type { OwnerWrites } from "../ownership/owner-writes.js";
import type { ClientObject } from "../state/client-object.js";
import { ClientTicks } from "./client-ticks.js";
import { DisplayClock } from "./display-clock.js";
import { DisplayedObject } from "./displayed-object.js";
import { type PredictionStats, type Predictor, predictors, type Stage } from "./predictor.js";

/** The display timeline of one login: its clock, its objects' timelines, and what waits for the screen to get there. */
export class MotionSession implements Stage {
  readonly clock: DisplayClock;
  readonly ticks: ClientTicks;
  readonly predictor: Predictor | undefined;
  /** By ObjectID, until they have left the screen. */
  readonly displayedObjects = new Map<number, DisplayedObject>();
  /** Counts the comings and goings on the screen. */
  appearances = 0;
  private readonly byObject = new WeakMap<ClientObject, DisplayedObject>();
  private readonly cues: { tick: number; run(): unknown }[] = [];
  /** Objects that are displayed in a parent which may not be on the screen yet. */
  private readonly early: DisplayedObject[] = [];
  private readonly timer: Timer;
  private readonly writer = new BitWriter();
  private screenSent = "";
  private ended = false;

  constructor(
    readonly connection: Connection,
    readonly session: Session,
    ownerWrites: OwnerWrites,
    delayMs: number | undefined,
    readonly stats: PredictionStats,
    private readonly setVisible: (displayed: DisplayedObject, visible: boolean) => void,
  ) {
    this.clock = new DisplayClock(session, delayMs, connection.meter);
    this.clock.update(connection.clock.now());
    this.ticks = new ClientTicks(connection, session, ownerWrites, this.clock);
    this.timer = new Timer(connection.clock, () => connection.inTurn(() => this.update()));
    session.applied.add((tick) => this.clock.noteFrame(tick, connection.clock.now()));
    session.delivering.add(() => {
      if (this.early.length > 0)
        for (const displayed of this.early.splice(0)) if (displayed.visible) this.showNow(displayed);
    });
    // Arriving frames run the cues too, so that they do not pile up in a tab whose timers are throttled.
    session.finished.add(() => this.update());
    if (session.rewinds) session.sending.add(() => this.sendScreen());
    this.predictor = predictors.make?.(this);
    session.ended.add(() => this.end());
  }

  displayedOf(object: ClientObject): DisplayedObject {
    let displayed = this.byObject.get(object);
    if (!displayed) {
      displayed = new DisplayedObject(object, this.session, this.clock, this.resolve, this.movedEarly);
      this.byObject.set(object, displayed);
      observe(object, displayed);
    }
    return displayed;
  }

  addDisplayed(object: ClientObject): DisplayedObject {
    const displayed = this.displayedOf(object);
    this.displayedObjects.set(object.id, displayed);
    return displayed;
  }

  renumbered(object: ClientObject, before: number): void {
    if (this.displayedObjects.delete(before)) this.addDisplayed(object);
  }

  /** Puts an object on the screen ahead of its time, after those that it is inside. */
  showNow(displayed: DisplayedObject): void {
    for (const each of [...this.ancestorsOf(displayed).reverse(), displayed])
      if (!each.visible) this.setVisible(each, true);
  }

  /** Takes on the objects that have outlasted a restart of the server. */
  takeOver(previous: MotionSession): DisplayedObject[] {
    const kept = [...previous.displayedObjects.values()].filter(({ object }) => object.alive);
    this.predictor?.takeOver(previous.predictor as Predictor);
    return kept.map((old) => {
      old.object.observers?.delete(old);
      return Object.assign(this.addDisplayed(old.object), { visible: old.visible });
    });
  }

  /** Runs `run` when the screen reaches the last frame that has arrived. */
  cue(run: () => unknown): void {
    this.cues.push({ tick: this.session.outbox.seenTick, run });
    if (this.ended) this.update();
    else if (!this.timer.running) this.timer.start(0);
  }

  /** Moves the clock on, and runs what is due. */
  update(): void {
    const { clock, cues, connection } = this;
    clock.update(connection.clock.now());
    let done = 0;
    // Taken off first, as a cue may add cues or update again.
    while (done < cues.length && (this.ended || cues[done].tick <= clock.tick + 1e-9)) done++;
    for (const { run } of done > 0 ? cues.splice(0, done) : [])
      guard(connection.replica.report, "A deferred callback", run);
    if (cues.length === 0 || this.ended) this.timer.stop();
    else this.timer.start(Math.max(1, ((cues[0].tick - clock.tick) * 1000) / this.session.tickRate));
  }

  /** Tells the server what is on the screen, ahead of anything that it may want to judge by that. */
  private sendScreen(): void {
    const { clock, writer, session } = this;
    const { seenTick } = session.outbox;
    clock.read(this.connection.clock);
    const screen = `${clock.tick} ${seenTick}`;
    if (screen === this.screenSent) return;
    this.screenSent = screen;
    writeScreen(writer.reset(), { displayTick: clock.tick, presentTick: clock.presentTick }, seenTick);
    session.outbox.add({ bytes: writer.finish(), items: 0 }, 0);
  }

  /** There will be no later frames to wait for. */
  private end(): void {
    this.ended = true;
    this.update();
  }

  private ancestorsOf(displayed: DisplayedObject): DisplayedObject[] {
    const ancestors: DisplayedObject[] = [];
    const parentOf = ({ object }: DisplayedObject): DisplayedObject | undefined =>
      this.displayedObjects.get(object.parentID);
    for (
      let above = parentOf(displayed);
      above?.object.alive && ancestors.length < MAX_NESTING;
      above = parentOf(above)
    )
      ancestors.push(above);
    return ancestors;
  }

  /** Its ancestors move with it, or one of them could still be displayed inside it. */
  private readonly movedEarly = (displayed: DisplayedObject): void => {
    for (const above of this.ancestorsOf(displayed)) if (above.parentID !== above.object.parentID) above.moveNow();
    this.early.push(displayed);
  };

  private readonly resolve = ({ id }: Ref): object | null => {
    const displayed = this.displayedObjects.get(id);
    return displayed?.visible ? displayed.object.instance : null;
  };
}
