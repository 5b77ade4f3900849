import { Applier, defineField } from "../../codec/apply.js";
import { BitWriter } from "../../codec/bit-writer.js";
import { Capture, Unfit } from "../../codec/codec.js";
import { equal, isObject, itemsIn, type Snapshot } from "../../codec/snapshot.js";
import { callbackFailed, SyncError } from "../../errors.js";
import { blend, type Span } from "../../motion/blend.js";
import { change, type Layout, layoutOf } from "../../motion/layout.js";
import type { Stepper } from "../../motion/stepper.js";
import { writeInput } from "../../protocol/motion.js";
import type { Encoded } from "../../protocol/sections.js";
import { ABSENT } from "../../protocol/state-table.js";
import { withEffect } from "../../schema/effects.js";
import { type Field, type Members, readPath } from "../../schema/field.js";
import { applyField, holderOf } from "../../schema/own-values.js";
import type { Session } from "../connection/session.js";
import { effectCallsOf } from "../messages/effect-calls.js";
import { DECAYS, EXPONENTIAL, Fader } from "../motion/fader.js";
import type { ClientObject } from "../state/client-object.js";
import { HiddenState } from "./hidden-state.js";

/** A correction has faded to a third after this long. */
const EASE_MS = 100;
/** With this much unacknowledged, no more input is taken. */
const PENDING_SECONDS = 2;
/** A field that the step changes and gets wrong for this long, nearly every time, is reported. */
const STEADY_SECONDS = 2;
/** A step that changes a member without `@sync` is reported once this many replays have come out differently. */
const ODD_REPLAYS = 3;

const INPUT = { writable: true };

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
export class Prediction {
  private pending: Pending[] = [];
  private readonly layout: Layout;
  private readonly smoothed: number[];
  /** Two rows of numbers: before the last step, and after it. */
  private readonly rows: Float64Array;
  private readonly span: Span;
  private readonly fader: Fader;
  /** The tick of the last frame that acknowledged an input. */
  private acknowledgedAt = -Infinity;
  private steppedAt = -Infinity;
  /** By slot: rises with each misprediction, and falls faster with each good one. */
  private readonly suspicion: Float64Array;
  /** How many replays have taken the same input from the same values to another result. */
  private oddReplays = 0;
  private readonly getters: Field[];
  private readonly hidden: HiddenState;
  private readonly capture: Capture;
  private readonly writer = new BitWriter();

  constructor(
    readonly object: ClientObject,
    private readonly session: Session,
    private readonly stepper: Stepper,
  ) {
    this.layout = layoutOf(object.schema);
    this.smoothed = [...this.layout.interpolated, ...this.layout.reckoned];
    this.rows = new Float64Array(2 * this.layout.width);
    this.span = { from: 0, to: this.layout.width, part: 0.5 };
    const curves = new Uint8Array(this.smoothed.length).fill(EXPONENTIAL);
    this.fader = new Fader(this.layout, this.smoothed, curves, DECAYS * EASE_MS);
    this.suspicion = new Float64Array(this.layout.width);
    this.capture = new Capture(object.replica, session.outbox.valueLimits);
    this.hidden = new HiddenState(object);
    this.getters = object.schema.fields.filter(({ getterOnly, writable }) => getterOnly && !writable);
    this.wakeGetters();
    this.readNumbers(0);
    this.readNumbers(this.layout.width);
    object.ahead = true;
  }

  /** Whether the object's own timeline has all of its inputs by `displayTick`, so that it can take over without a jump. */
  isShownBy(displayTick: number): boolean {
    return this.pending.length === 0 && displayTick >= this.acknowledgedAt;
  }

  /** Takes one input, sends it and runs it. `now` is when its tick began. */
  step(read: () => unknown, serial: number, now: number, send: (section: Encoded) => void): void {
    const { object, session } = this;
    const { schema, replica } = object;
    if (this.pending.length >= PENDING_SECONDS * session.tickRate) return;
    const label = `The input of ${schema.step?.label}`;
    let input: Snapshot;
    try {
      input = this.capture.run(schema.step?.input as never, read(), undefined, INPUT);
      const { repair } = this.capture;
      if (repair) replica.reportOnce(schema, `input ${repair.code}`, () => repair.toError(label));
      const { classID } = session.translation?.classes.get(schema)?.wire ?? schema;
      writeInput(
        this.writer.reset(),
        { objectID: object.id, schema, serial, resumes: session.resumes, value: input },
        classID,
      );
      send(session.outbox.checkSize({ bytes: this.writer.finish(), items: itemsIn(input) }));
    } catch (problem) {
      replica.reportOnce(schema, "input", () =>
        problem instanceof Unfit ? problem.toError(label) : callbackFailed(label, problem),
      );
      return;
    }
    const pending: Pending = { serial, input, before: [], after: [] };
    this.pending.push(pending);
    this.readNumbers(0);
    const { hidden } = this;
    hidden.look(false);
    this.run(pending, this.readSlots(), (run) => {
      // What an effect changes is not replayed, and so does no harm.
      hidden.look(true);
      try {
        return withEffect({ input: serial, calls: effectCallsOf(session) }, run);
      } finally {
        hidden.look(false);
      }
    });
    hidden.look(true);
    this.readNumbers(this.layout.width);
    this.steppedAt = now;
    replica.markChanged(object);
  }

  /** Call it when a frame's values are in. `acknowledged` is the last input that they include, if that is news. */
  reconcile(acknowledged: number | undefined, now: number): void {
    const { object, rows, fader } = this;
    const { width, isAngle } = this.layout;
    if (acknowledged !== undefined) {
      const last = this.pending.find(({ serial }) => serial === acknowledged);
      // Another version's step may well differ.
      if (last && !this.session.translation) this.judge(last);
      this.acknowledgedAt = this.session.outbox.seenTick;
      this.pending = this.pending.filter(({ serial }) => serial > acknowledged);
    }
    const shown = rows.slice(width);
    const restoreWrites = this.keepWrites();
    if (this.replay()) {
      restoreWrites();
      // Nothing else can change between these two, so a difference now proves that the step keeps something to itself.
      this.noteOddReplay(this.replay());
    }
    restoreWrites();
    this.readNumbers(width);

    const jump = object.teleportedAt === this.session.outbox.seenTick;
    fader.begin(now);
    this.smoothed.forEach((slot, i) => {
      const correction = change(shown[slot], rows[width + slot], isAngle[slot] !== 0) || 0;
      rows[slot] = jump ? rows[width + slot] : rows[slot] + correction;
      fader.set(i, -correction, 0);
    });
    fader.end(jump);
  }

  /** The smoothed numbers: on their way through the last step, with what is left of any correction. */
  read({ now }: { now: number }, out: Float64Array): void {
    const { layout, smoothed, span, rows } = this;
    span.part = Math.min(Math.max(((now - this.steppedAt) * this.session.tickRate) / 1000, 0), 1);
    blend(layout, smoothed, rows, span, out);
    if (span.part === 1) for (let i = 0; i < smoothed.length; i++) out[smoothed[i]] = rows[layout.width + smoothed[i]];
    this.fader.time = now;
    this.fader.addTo(out);
  }

  /** Gives the object back to the server's values. */
  end(): void {
    this.object.ahead = false;
    if (this.object.alive) this.restore();
  }

  private restore(): void {
    const { object } = this;
    for (const { name } of this.getters)
      if (!Object.hasOwn(object.instance, name)) defineField(object.instance, name, undefined);
    for (const field of object.schema.fields)
      if (!object.local?.[field.index]) object.replica.show(object, field, true);
    object.replica.retrySetters();
  }

  /**
   * A plain property with the server's result hides each getter, and would not follow what a step changes. So a getter that
   * gives that same result here is uncovered. One that needs what only the server knows stays hidden.
   */
  private wakeGetters(): void {
    const instance = this.object.instance as unknown as Members;
    for (const { name, codec } of this.getters) {
      try {
        const own = this.capture.run(codec, Reflect.get(Object.getPrototypeOf(instance), name, instance));
        if (Object.is(own, instance[name]) && !isObject(own)) delete instance[name];
      } catch {
        // It cannot run on a client at all.
      }
    }
  }

  /** Returns whether some input took the same values as last time to another result. */
  private replay(): boolean {
    this.restore();
    this.wakeGetters();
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
    if (this.session.translation || (!proven && (++this.oddReplays < ODD_REPLAYS || !names))) return;
    const cause = names ? `It changes ${names}, without @sync` : "It depends on something that is not synchronised";
    const message = `${schema.step?.label} is mispredicted, as its replays come out differently. ${cause}`;
    replica.reportOnce(schema, "replayed", () => new SyncError("mispredicted", message));
  }

  /** Fields that this client writes are not wound back, so a replay must not change them a second time. */
  private keepWrites(): () => void {
    const { instance, schema, local, replica, table } = this.object;
    const kept = (table.unpaired ? schema.fields : schema.writable).flatMap((field) => {
      if (!local?.[field.index] && !table.unpaired?.[field.index]) return [];
      try {
        const value = (instance as unknown as Members)[field.name];
        return [{ field, value: Object(value) === value ? this.capture.run(field.codec, value) : value }];
      } catch {
        return [];
      }
    });
    const applier = Object.assign(new Applier((ref) => replica.resolve(ref)), { thorough: true });
    return () => {
      for (const { field, value } of kept) {
        try {
          const now = (instance as unknown as Members)[field.name];
          // Putting back a value that has not changed would round it.
          const untouched =
            Object(now) === now &&
            equal(
              value as Snapshot,
              this.capture.run(field.codec, now, undefined, field, holderOf(this.object, field)),
            );
          if (!untouched) applyField(this.object, field, value as Snapshot, applier);
        } catch {
          // A value that cannot be read or set is reported when it is collected.
        }
      }
    };
  }

  private run(pending: Pending, before: Snapshot[], runEffect?: (effect: () => unknown) => unknown): Snapshot[] {
    pending.before = before;
    this.stepper.run(this.object, pending.input, runEffect);
    pending.after = this.readSlots();
    return pending.after;
  }

  private judge({ before, after }: Pending): void {
    const { object, suspicion } = this;
    const { table, row, schema, replica } = object;
    schema.slots.forEach(({ field, label }, slot) => {
      const actual = table.get(row, slot);
      if (actual === ABSENT || object.local?.[field.index] || equal(before[slot], after[slot])) return;
      const weight = equal(after[slot], actual) ? -4 : 1;
      suspicion[slot] = Math.max(0, suspicion[slot] + weight * this.session.ticksPerSend);
      if (suspicion[slot] < STEADY_SECONDS * this.session.tickRate) return;
      const advice = `${schema.step?.label} must depend only on its input and on synchronised fields`;
      const message = `${label} keeps being mispredicted: ${advice}, and the server should change it nowhere else`;
      replica.reportOnce(schema.slots[slot], "mispredicted", () => new SyncError("mispredicted", message));
    });
  }

  private readSlots(): Snapshot[] {
    return this.object.schema.slots.map((_, slot) => this.readSlot(slot));
  }

  private readSlot(slot: number): Snapshot {
    const { path, codec } = this.object.schema.slots[slot];
    try {
      return path.length > 0 ? this.capture.run(codec, readPath(this.object.instance, path)) : undefined;
    } catch {
      return undefined;
    }
  }

  private readNumbers(at: number): void {
    for (const slot of this.smoothed) {
      const value = this.readSlot(slot);
      this.rows[at + slot] = typeof value === "number" ? value : NaN;
    }
  }
}
