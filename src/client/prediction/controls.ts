import { checkOption, SyncError } from "../../errors.js";
import { Stepper } from "../../motion/stepper.js";
import { readStepped } from "../../protocol/motion.js";
import { Section } from "../../protocol/sections.js";
import { bidirectional } from "../../schema/direction.js";
import { Timer } from "../../util/clock.js";
import type { Connection } from "../connection/connection.js";
import type { Session } from "../connection/session.js";
import type { DisplayClock } from "../motion/display-clock.js";
import type { DisplayedObject } from "../motion/displayed-object.js";
import type { OwnerWrites } from "../ownership/owner-writes.js";
import { OwnerSender } from "../reckoning/owner-sender.js";
import type { ClientObject } from "../state/client-object.js";
import { Prediction } from "./prediction.js";

/** Ticks that a late timer makes up for. A throttled tab loses the rest, as nobody is at the keys. */
const CATCH_UP = 3;

/** In place of the reader of a control that has been stopped. */
const NO_INPUT = (): void => {};

/** Once a tick of the server's time, samples the input of each controlled object and paces reckoned writes. */
export class Controls {
  private readonly controlled = new Map<DisplayedObject, { read(): unknown }>();
  private readonly stepper: Stepper;
  private readonly ownerSender: OwnerSender | null;
  private readonly timer: Timer;
  /** By ObjectID: the last input that the frame being applied includes. */
  private readonly stepped = new Map<number, number>();
  /** What was controlled when the login ended. */
  private lastControlled = this.controlled;
  private serial = 0;
  private tick: number | null = null;

  constructor(
    private readonly connection: Connection,
    private readonly session: Session,
    ownerWrites: OwnerWrites,
    private readonly display: DisplayClock,
  ) {
    const { replica, clock } = connection;
    this.stepper = new Stepper("client", session.tickRate, (schema, describe) =>
      replica.reportOnce(schema, "step", describe),
    );
    const paced = replica.registry.schemas.some(({ writable }) => writable.some((field) => field.tolerance));
    this.ownerSender = paced ? new OwnerSender(ownerWrites, session.tickRate) : null;
    this.timer = new Timer(clock, () => connection.inTurn(() => this.wake()));
    session.frames.sections.set(Section.stepped, (reader) => this.stepped.set(...readStepped(reader)));
    if (paced) this.timer.start(0);
  }

  control(displayed: DisplayedObject, read: () => unknown): () => void {
    const { schema } = displayed.object;
    checkOption(!!schema.step, `${schema.name} has no @predicted method to control it by`);
    checkOption(typeof read === "function", "control takes the function that reads the input");
    if (displayed.object.ownerID === "everyone") {
      throw new SyncError(
        "no-owner",
        `A ${schema.name} that "everyone" owns cannot be controlled: it takes one owner's inputs`,
      );
    }
    const control = { read };
    this.controlled.set(displayed, control);
    if (!this.timer.running) this.timer.start(0);
    return () => {
      // What is in flight goes on being predicted, or the object would jump back.
      control.read = NO_INPUT;
    };
  }

  /** Goes on with a control from before a restart of the server. */
  takeOver(previous: Controls, old: DisplayedObject, displayed: DisplayedObject): void {
    const control = previous.lastControlled.get(old);
    if (!control) return;
    this.controlled.set(displayed, control);
    this.timer.start(0);
  }

  /** Call it when a frame's values are in, and before any of its callbacks. */
  reconcile(now: number): void {
    const { stepped } = this;
    for (const displayed of this.controlled.keys()) {
      const { object, prediction } = displayed;
      if (this.isOurs(object)) prediction?.reconcile(stepped.get(object.id), now);
      else this.release(displayed, !object.alive);
    }
    if (stepped.size > 0) stepped.clear();
  }

  /** The server drops what was pressed before a link broke. */
  interrupt(): void {
    for (const displayed of this.controlled.keys()) this.release(displayed, false);
  }

  end(): void {
    this.timer.stop();
    this.lastControlled = new Map(this.controlled);
    for (const displayed of this.controlled.keys()) this.release(displayed, true);
  }

  private release(displayed: DisplayedObject, forGood: boolean): void {
    displayed.prediction?.end();
    displayed.prediction = null;
    if (forGood) this.controlled.delete(displayed);
  }

  private isOurs({ alive, rosters, ownerID, objectMode, replica }: ClientObject): boolean {
    return alive && rosters > 0 && ownerID === replica.peerID && objectMode === bidirectional;
  }

  private wake(): void {
    const { session, connection } = this;
    const now = connection.clock.now();
    const tickMs = 1000 / session.tickRate;
    const present = session.time.read(now) / tickMs;
    const due = Math.floor(present + 1e-6);
    if (this.controlled.size > 0 || this.ownerSender) this.timer.start((due + 1 - present) * tickMs);
    const first = Math.max((this.tick ?? due - 1) + 1, due - CATCH_UP + 1);
    this.tick = this.timer.running ? Math.max(due, this.tick ?? due) : null;
    if (connection.status !== "connected" || first > due) return;
    this.display.update(now);
    for (let tick = first; tick <= due && !connection.paused; tick++) this.step(now - (present - tick) * tickMs);
    this.ownerSender?.run(due);
    session.flush();
  }

  private step(now: number): void {
    const { session } = this;
    for (const [displayed, { read }] of this.controlled) {
      const over = read === NO_INPUT && (displayed.prediction?.isShownBy(this.display.tick) ?? true);
      if (over || !displayed.object.alive) this.release(displayed, true);
      if (!this.isOurs(displayed.object) || read === NO_INPUT) continue;
      displayed.prediction ??= new Prediction(displayed.object, session, this.stepper);
      displayed.prediction.step(read, ++this.serial, now, (section) => session.enqueue(section, 0));
    }
  }
}
