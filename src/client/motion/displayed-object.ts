import { defineField } from "../../codec/apply.js";
import type { Ref } from "../../codec/snapshot.js";
import { normaliseQuaternions } from "../../motion/blend.js";
import { type Layout, layoutOf } from "../../motion/layout.js";
import { Likeness, standIn } from "../../motion/stand-in.js";
import { Timeline } from "../../motion/timeline.js";
import { toClient } from "../../schema/direction.js";
import type { Members } from "../../schema/field.js";
import type { Session } from "../connection/session.js";
import type { Prediction } from "../prediction/prediction.js";
import { Convergence } from "../reckoning/corrections.js";
import type { Copy, Observer } from "../state/client-object.js";
import type { DisplayClock } from "./display-clock.js";

/** One object on the display timeline. It lasts until the screen has caught up with the object's going. */
export class Track implements Observer {
  /** Whether the screen has reached its arrival, and not yet its departure. */
  visible = false;
  prediction: Prediction | null = null;
  private readonly layout: Layout;
  private readonly timeline: Timeline;
  private readonly convergence: Convergence | null;
  private likeness: Likeness | null = null;
  /** Shows the fields that are not displayed late. It shares the instance's own structs and collections. */
  private immediate: { object: Members; marks: Uint8Array } | null = null;
  private appearancesShown = -1;

  constructor(
    readonly copy: Copy,
    private readonly session: Session,
    private readonly clock: DisplayClock,
    private readonly resolve: (ref: Ref) => object | null,
  ) {
    this.layout = layoutOf(copy.schema);
    this.timeline = new Timeline(this.layout);
    this.convergence = this.layout.reckoned.length > 0 ? new Convergence(this.layout, session.tickRate) : null;
    this.check();
  }

  check(): void {
    const { copy, timeline, clock, session } = this;
    const tick = session.outbox.seenTick;
    const jump = copy.teleportedAt === tick;
    timeline.trim(clock.tick);
    const since = copy.changingSince < 0 ? tick - session.ticksPerSend : copy.changingSince;
    copy.changingSince = -1;
    timeline.record(copy.table, copy.row, tick, since, jump);
    // The screen has shown this client's own writes already, and must not go back over them when it loses the field.
    this.immediate?.marks.forEach((mark, i, marks) => {
      const field = copy.schema.fields[i];
      if (!mark || !field.writable || copy.claims?.[i]) return;
      marks[i] = 0;
      timeline.backdate(field);
    });
    if (!(copy.objectMode & toClient)) timeline.halt();
    this.convergence?.correct(timeline.numbers, timeline.newest, clock.presentTick, jump);
  }

  /** `appearances` counts the comings and goings on the screen, which decide what references read. */
  display(appearances: number): object {
    const { copy, layout, clock, prediction } = this;
    this.likeness ??= new Likeness(layout, copy.object, this.resolve);
    const { likeness } = this;
    const { numbers } = likeness;
    const others = this.timeline.read(clock, numbers);
    if (this.convergence) this.convergence.read(clock, numbers);
    if (prediction) prediction.read(clock, numbers);
    if (this.convergence || prediction) normaliseQuaternions(layout, numbers);
    likeness.show(others, appearances !== this.appearancesShown);
    this.appearancesShown = appearances;
    return copy.claims || prediction ? this.withOwnFields(likeness.object) : likeness.object;
  }

  /** What this client writes or predicts is never displayed late. */
  private withOwnFields(late: Members): Members {
    const { copy, prediction } = this;
    const { fields } = copy.schema;
    if (!this.immediate) {
      this.immediate = { object: standIn(copy.object), marks: new Uint8Array(fields.length) };
      for (const { name } of fields) defineField(this.immediate.object, name, late[name]);
    }
    const { object, marks } = this.immediate;
    for (let i = 0; i < fields.length; i++) marks[i] = copy.claims?.[i] || (prediction && !fields[i].smooth) ? 1 : 0;
    this.layout.mix(object, late, copy.object as unknown as Members, marks);
    return object;
  }
}
