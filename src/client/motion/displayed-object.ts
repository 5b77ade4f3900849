import { defineField } from "../../codec/apply.js";
import type { Ref } from "../../codec/snapshot.js";
import { normaliseQuaternions } from "../../motion/blend.js";
import { type Layout, layoutOf } from "../../motion/layout.js";
import { blankStandIn, StandIn } from "../../motion/stand-in.js";
import { Timeline } from "../../motion/timeline.js";
import { toClient } from "../../schema/direction.js";
import type { Members } from "../../schema/field.js";
import type { Session } from "../connection/session.js";
import { Corrections } from "../reckoning/corrections.js";
import type { ClientObject, Observer } from "../state/client-object.js";
import type { DisplayClock } from "./display-clock.js";

/** Why a field is not displayed late. */
const OWN = 1;
const EXPECTED = 2;

/** One object on the display timeline. It lasts until the screen has caught up with the object's going. */
export class DisplayedObject implements Observer {
  /** Whether the screen has reached its arrival, and not yet its departure. */
  visible = false;
  readonly lasts = true;
  /** While it is predicted: what gives its smoothed numbers, for good or `until` a time. */
  prediction: { readonly until?: number; read(clock: DisplayClock, out: Float64Array): void } | null = null;
  private readonly layout: Layout;
  private readonly timeline: Timeline;
  private readonly corrections: Corrections | null;
  private standIn: StandIn | null = null;
  /** Shows the fields that are not displayed late. It shares the instance's own structs and collections. */
  private immediate: { instance: Members; marks: Uint8Array } | null = null;
  private appearancesShown = -1;
  /** A change of parent that is displayed before the screen has reached it. */
  private earlyMove: { tick: number; until: number } | null = null;

  constructor(
    readonly object: ClientObject,
    private readonly session: Session,
    private readonly clock: DisplayClock,
    private readonly resolve: (ref: Ref) => object | null,
    private readonly movedEarly: (displayed: DisplayedObject) => void,
  ) {
    this.layout = layoutOf(object.schema);
    this.timeline = new Timeline(this.layout);
    this.corrections = this.layout.reckoned.length > 0 ? new Corrections(this.layout, session.tickRate) : null;
    this.check();
  }

  check(): void {
    const { object, timeline, clock, session } = this;
    const tick = session.outbox.seenTick;
    this.dropPastPrediction();
    const jump = object.teleportedAt === tick;
    timeline.trim(clock.tick);
    const since = object.changingSince < 0 ? tick - session.ticksPerSend : object.changingSince;
    object.changingSince = -1;
    timeline.record(object.table, object.row, tick, since, jump, object.parentID || undefined);
    if (jump && this.runsAhead && timeline.lastMoveBy(tick) === tick) {
      this.moveNow();
      this.movedEarly(this);
    }
    // The screen has shown this client's own writes and calls already, and must not go back over them when it loses the field.
    this.immediate?.marks.forEach((mark, i, marks) => {
      const field = object.schema.fields[i];
      if (!(mark === EXPECTED || (mark && field.writable)) || this.markOf(i)) return;
      marks[i] = 0;
      timeline.backdate(field);
    });
    if (!(object.objectMode & toClient)) timeline.halt();
    this.corrections?.correct(timeline.numbers, timeline.newest, clock.presentTick, jump);
  }

  /** Whether it comes and goes at once, as it is not displayed in the past. */
  get isPredicted(): boolean {
    return !!this.prediction || this.object.id < 0;
  }

  /** Displays the parent of the last frame, and the values that go with it, without waiting for the screen to get there. */
  moveNow(): void {
    this.earlyMove = { tick: this.session.outbox.seenTick, until: Infinity };
  }

  /** The ObjectID of the parent that goes with `display`. */
  get parentID(): number {
    return (this.timeline.parentAt(this.moment.tick) as number | undefined) ?? 0;
  }

  /** Whether some of it is displayed as it is now. Its coordinates may be, and then all of it has to change parents now. */
  private get runsAhead(): boolean {
    const { schema, local } = this.object;
    return (
      !!this.prediction ||
      schema.reckons ||
      schema.writable.some(({ index, direction, smooth }) => local?.[index] && (smooth || direction & toClient))
    );
  }

  private get moment(): { tick: number; until: number } {
    return this.earlyMove !== null && this.earlyMove.tick > this.clock.tick ? this.earlyMove : this.clock;
  }

  /** `appearances` counts the comings and goings on the screen, which decide what references read. */
  display(appearances: number): object {
    this.dropPastPrediction();
    const { object, layout, clock, prediction } = this;
    this.standIn ??= new StandIn(layout, object.instance, this.resolve);
    const { standIn } = this;
    const { numbers } = standIn;
    const others = this.timeline.read(this.moment, numbers);
    if (this.corrections) this.corrections.read(clock, numbers);
    if (prediction) prediction.read(clock, numbers);
    if (this.corrections || prediction) normaliseQuaternions(layout, numbers);
    standIn.show(others, appearances !== this.appearancesShown);
    this.appearancesShown = appearances;
    return object.local || object.expected || prediction || object.table.unpaired
      ? this.withOwnFields(standIn.instance)
      : standIn.instance;
  }

  /** By slot, its numbers as they would be displayed without a prediction. */
  readLate(): Float64Array {
    const numbers = new Float64Array(this.layout.width);
    this.timeline.read(this.moment, numbers);
    return numbers;
  }

  private dropPastPrediction(): void {
    if (this.prediction !== null && (this.prediction.until ?? Infinity) <= this.clock.now) this.prediction = null;
  }

  private markOf(index: number): number {
    const { object } = this;
    return object.isLocal(index) ? OWN : object.expected?.[index] ? EXPECTED : 0;
  }

  /** What this client writes or predicts is never displayed late. */
  private withOwnFields(late: Members): Members {
    const { object, prediction } = this;
    const { fields } = object.schema;
    if (!this.immediate) {
      this.immediate = { instance: blankStandIn(object.instance), marks: new Uint8Array(fields.length) };
      for (const { name } of fields) defineField(this.immediate.instance, name, late[name]);
    }
    const { instance, marks } = this.immediate;
    for (let i = 0; i < fields.length; i++)
      marks[i] = prediction ? Number(this.markOf(i) === OWN || !fields[i].smooth) : this.markOf(i);
    this.layout.mix(instance, late, object.instance as unknown as Members, marks);
    return instance;
  }
}
