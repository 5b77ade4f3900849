import { Capture } from "../../codec/codec.js";
import { equal, type Snapshot } from "../../codec/snapshot.js";
import { SyncError } from "../../errors.js";
import { withRounding } from "../../motion/rounding.js";
import type { Effects } from "../../motion/stepper.js";
import { ABSENT } from "../../protocol/state-table.js";
import { LOCAL_REFERENCES } from "../../schema/binding.js";
import { withEffect } from "../../schema/effects.js";
import { readPath } from "../../schema/field.js";
import { effectCallsOf } from "../messages/effect-calls.js";
import type { ClientObject } from "../state/client-object.js";
import { HiddenState } from "./hidden-state.js";
import { keepWrites } from "./kept-writes.js";
import type { PredictionParts } from "./parts.js";
import { PredictedDisplay } from "./predicted-display.js";
import { restore, uncoverGetters } from "./rewinding.js";
import { Suspicion } from "./suspicion.js";

/** With this much unacknowledged, no more input is taken. */
const PENDING_SECONDS = 2;
/** A step that changes a member without `@sync` is reported once this many replays have come out differently. */
const ODD_REPLAYS = 3;

function sameSlots(a: Snapshot[], b: Snapshot[]): boolean {
  return a.every((value, slot) => equal(value, b[slot]));
}

interface Pending {
  serial: number;
  input: Snapshot;
  /** By slot, the values before the step and after it. */
  before: Snapshot[];
  after: Snapshot[];
}

/** Runs one controlled object ahead of the server, and replays its inputs on top of whatever the server says. */
export class LonePrediction {
  private pending: Pending[] = [];
  private readonly display: PredictedDisplay;
  /** The tick of the last frame that acknowledged an input. */
  private acknowledgedAt = -Infinity;
  private readonly suspicion: Suspicion;
  /** How many replays have taken the same input from the same values to another result. */
  private oddReplays = 0;
  private readonly hidden: HiddenState;
  private readonly capture = new Capture(LOCAL_REFERENCES);

  constructor(
    readonly object: ClientObject,
    private readonly parts: PredictionParts,
  ) {
    const { stage } = parts;
    this.suspicion = new Suspicion(stage.session);
    this.hidden = new HiddenState(object);
    uncoverGetters(object);
    this.display = new PredictedDisplay(object, 1000 / stage.session.tickRate);
    stage.displayedOf(object).prediction = this.display;
    object.ahead = true;
  }

  /** Whether the object's own timeline has all of its inputs by `displayTick`, so that it can take over without a jump. */
  isShownBy(displayTick: number): boolean {
    return this.pending.length === 0 && displayTick >= this.acknowledgedAt;
  }

  /** Takes one input, sends it and runs it. `now` is when its tick began. */
  step(read: () => unknown, serial: number, now: number): void {
    const { object, hidden } = this;
    const { session } = this.parts.stage;
    if (this.pending.length >= PENDING_SECONDS * session.tickRate) return;
    const input = this.parts.sender.send(object, read, serial);
    if (!input) return;
    const pending: Pending = { serial, input: input.value, before: [], after: [] };
    this.pending.push(pending);
    hidden.look(false);
    this.run(pending, this.readSlots(), (run) =>
      hidden.overlooking(() => withEffect({ input: serial, calls: effectCallsOf(session) }, run)),
    );
    hidden.look(true);
    this.display.stepped(now);
    object.replica.markChanged(object);
  }

  /** Call it when a frame's values are in. `acknowledged` is the last input that they include, if that is news. */
  reconcile(acknowledged: number | undefined, now: number): void {
    const { object } = this;
    const { session, stats } = this.parts.stage;
    const predicted = this.pending.at(-1)?.after;
    if (acknowledged !== undefined) {
      const last = this.pending.find(({ serial }) => serial === acknowledged);
      // Another version's step may well differ.
      if (last && !session.translation) this.judge(last);
      this.acknowledgedAt = session.outbox.seenTick;
      this.pending = this.pending.filter(({ serial }) => serial > acknowledged);
    }
    const restoreWrites = keepWrites(object);
    if (this.replay()) {
      restoreWrites();
      // Nothing else can change between these two, so a difference now proves that the step keeps something to itself.
      this.noteOddReplay(this.replay());
    }
    restoreWrites();
    this.display.corrected(now, object.teleportedAt === session.outbox.seenTick);
    stats.replays++;
    stats.replayedTicks += this.pending.length;
    stats.ticksAhead = this.pending.length;
    const values = this.pending.at(-1)?.after ?? this.readSlots();
    const { slots } = object.schema;
    const corrected = predicted && slots.find(({ field }, i) => field.smooth && !equal(predicted[i], values[i]));
    if (corrected) Object.assign(stats, { corrections: stats.corrections + 1, lastCorrected: corrected.label });
  }

  /** Gives the object back to the server's values. */
  end(): void {
    const { object } = this;
    object.ahead = false;
    this.parts.stage.displayedOf(object).prediction = null;
    if (object.alive) restore(object);
  }

  /** Returns whether some input took the same values as last time to another result. */
  private replay(): boolean {
    restore(this.object);
    uncoverGetters(this.object);
    let values = this.readSlots();
    let odd = false;
    for (const pending of this.pending) {
      const { before, after } = pending;
      values = this.run(pending, values);
      odd ||= sameSlots(before, pending.before) && !sameSlots(after, values);
    }
    return odd;
  }

  private noteOddReplay(proven: boolean): void {
    const { schema, replica } = this.object;
    const names = [...this.hidden.changed].join(", ");
    if (this.parts.stage.session.translation || (!proven && (++this.oddReplays < ODD_REPLAYS || !names))) return;
    const cause = names ? `It changes ${names}, without @sync` : "It depends on something that is not synchronised";
    const message = `${schema.step?.label} is mispredicted, as its replays come out differently. ${cause}`;
    replica.reportOnce(schema, "replayed", () => new SyncError("mispredicted", message));
  }

  private run(pending: Pending, before: Snapshot[], once?: Effects["once"]): Snapshot[] {
    const { object } = this;
    const { stepper, spawns } = this.parts;
    pending.before = before;
    withRounding([object], () =>
      stepper.runMethod(object, pending.input, { ...spawns.effectsFor(object, pending.serial), once }),
    );
    pending.after = this.readSlots();
    return pending.after;
  }

  private judge({ before, after }: Pending): void {
    const { object } = this;
    const { table, row, schema, replica } = object;
    schema.slots.forEach((slot, i) => {
      const actual = table.get(row, i);
      if (actual === ABSENT || object.local?.[slot.field.index] || equal(before[i], after[i])) return;
      if (!this.suspicion.isSteady(slot, !equal(after[i], actual))) return;
      const advice = `${schema.step?.label} must depend only on its input and on synchronised fields`;
      const message = `${slot.label} keeps being mispredicted: ${advice}, and the server should change it nowhere else`;
      replica.reportOnce(slot, "mispredicted", () => new SyncError("mispredicted", message));
    });
  }

  private readSlots(): Snapshot[] {
    const { instance, schema } = this.object;
    return schema.slots.map(({ path, codec }) => {
      try {
        return path.length > 0 ? this.capture.run(codec, readPath(instance, path)) : undefined;
      } catch {
        return undefined;
      }
    });
  }
}
