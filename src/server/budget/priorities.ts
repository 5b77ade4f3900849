import { BitWriter } from "../../codec/bit-writer.js";
import { writeValue } from "../../protocol/record.js";
import { toClient } from "../../schema/direction.js";
import type { IndexList } from "../../util/arrays.js";
import { Heap } from "../../util/heap.js";
import type { Settings } from "../options.js";
import type { Session } from "../peers/session.js";
import type { Capturer } from "../state/capture.js";
import type { ChangeLog } from "../state/change-log.js";
import type { Roster } from "../state/roster.js";
import type { ServerObject } from "../state/server-object.js";
import type { Visibility } from "../visibility/visibility.js";
import { Budget } from "./budget.js";

/** In place of the tick up to which a client has an object: it does not have it at all. */
const ARRIVING = -1;
/** A record's gap, kind and list of slots, and an arrival's ID, class and owner on top, roughly. */
const RECORD_BITS = 16;
const ARRIVAL_BITS = 40;

/**
 * Chooses what a peer's frame leaves out to stay within its budget, by marking it in `log.holds`. The choice shows in
 * the frame, so it must not depend on anything that the peer may not see, such as the size of a secret.
 */
export class Priorities {
  /** Whether the last plan left out anything of the peer's first state. */
  firstStatePending = false;
  private readonly heap = new Heap();
  /**
   * By the number that `heap` knows it by: an object's index, the tick up to which the client has it, and whether
   * the client can take its shared record.
   */
  private readonly indexes: number[] = [];
  private readonly sinces: number[] = [];
  private readonly inSteps: boolean[] = [];
  private count = 0;
  private readonly scratch = new BitWriter();
  private readonly log: ChangeLog;

  constructor(
    private readonly capturer: Capturer,
    private readonly visibility: Visibility,
    private readonly settings: Settings,
  ) {
    this.log = capturer.log;
  }

  /** Returns the mark of what is to be held back, or 0 for a peer without a budget. */
  plan(session: Session, common: IndexList, personal: IndexList): number {
    const { log, settings, heap } = this;
    const { baseline, peer, meter } = session;
    this.firstStatePending = false;
    if (peer.bytesPerSecond === Infinity) {
      baseline.budget = null;
      baseline.behind = false;
      return 0;
    }
    const { bytesSent } = meter.traffic;
    baseline.budget ??= new Budget(log.previousTick, bytesSent);
    const { budget } = baseline;
    budget.earn(peer.bytesPerSecond, log.tick, settings.tickRate, settings.ticksPerSend, bytesSent);

    const hold = log.nextMark();
    this.count = 0;
    heap.clear();
    this.gather(session, baseline.common, common, hold);
    this.gather(session, baseline.personal, personal, hold);
    for (let item = -1; budget.credit > 0; ) {
      item = heap.take();
      if (item < 0) break;
      const index = this.indexes[item];
      log.holds[index] = 0;
      budget.spend(this.bitsOf(session, log.object(index), this.sinces[item], this.inSteps[item]) / 8);
    }
    this.noteWaiting(session, budget, hold);
    return hold;
  }

  /** Ranks every visible object that has news and can wait, and marks it as held until it is chosen. */
  private gather(session: Session, roster: Roster, visible: IndexList, hold: number): void {
    const { log } = this;
    const { baseline, peer, mailbag } = session;
    const { waitingSince } = baseline.budget as Budget;
    const consider = (index: number, since: number, inStep: boolean): void => {
      const object = log.object(index);
      const arriving = since === ARRIVING;
      const detailsSince = object.schema.guarded && !arriving ? this.detailsSince(session, object) : Infinity;
      const oldest = Math.min(log.stamps[index] > since ? since : Infinity, detailsSince);
      if (oldest === Infinity) return;
      if (object.ownedBy === peer || mailbag.urgent.has(object.id)) return;
      // An object that only changes rosters must not vanish meanwhile.
      if (arriving ? baseline.knows(object) : object.ownershipAt > since) return;
      const waited = log.tick - (arriving ? (waitingSince.get(index) ?? log.previousTick) : oldest);
      const distance = roster === baseline.personal ? log.distances[index] : 0;
      log.holds[index] = hold;
      this.heap.add(this.count, (log.priorities[index] * waited) / (0.25 + Math.min(distance, 2)));
      this.indexes[this.count] = index;
      this.inSteps[this.count] = inStep;
      this.sinces[this.count++] = since;
    };
    roster.survey(visible, consider, ARRIVING);
  }

  /** For a class with audience functions, the tick up to which the peer has its restricted fields, if they have news. */
  private detailsSince({ baseline, peer }: Session, object: ServerObject): number {
    const { table, row, schema } = object;
    const detail = baseline.details.get(object);
    const hasNews = schema.slots.some(
      ({ field }, slot) =>
        !field.open &&
        detail?.sees[field.index] &&
        table.stamps[row * table.width + slot] > detail.since &&
        this.visibility.seesField(peer, object, field),
    );
    return hasNews && detail ? detail.since : Infinity;
  }

  private bitsOf({ baseline, peer }: Session, object: ServerObject, since: number, inStep: boolean): number {
    const { log, scratch } = this;
    const { table, row, index, schema } = object;
    if (since === ARRIVING) this.capturer.refresh(object);
    const shared = inStep && since === log.previousTick && log.stamps[index] > since ? log.spans[index] >>> 1 : 0;
    if (shared > 0 && !schema.guarded) return shared;
    const detail = baseline.details.get(object);
    // A field that is revealed later does not wait, and is paid for afterwards.
    const unseenSince = since === ARRIVING ? ARRIVING : Infinity;
    scratch.reset();
    schema.slots.forEach(({ field }, slot) => {
      const from = field.open
        ? shared > 0
          ? Infinity
          : since
        : detail?.sees[field.index]
          ? detail.since
          : unseenSince;
      if (table.stamps[row * table.width + slot] <= from || !(field.direction & toClient)) return;
      if (field.open || this.visibility.seesField(peer, object, field)) writeValue(scratch, table, row, slot);
    });
    return shared + scratch.length + (since === ARRIVING ? ARRIVAL_BITS : RECORD_BITS);
  }

  private noteWaiting({ baseline }: Session, budget: Budget, hold: number): void {
    const { log } = this;
    const before = budget.waitingSince;
    let waiting = 0;
    baseline.behind = false;
    for (let item = 0; item < this.count; item++) {
      const index = this.indexes[item];
      const held = log.holds[index] === hold;
      baseline.behind ||= held;
      if (this.sinces[item] !== ARRIVING) continue;
      const since = before.get(index);
      if (!held) before.delete(index);
      else if (since === undefined) before.set(index, log.previousTick);
      if (held) waiting++;
      this.firstStatePending ||= held && (since ?? log.previousTick) <= budget.openedAt;
    }
    // Objects that went out of view while they waited are cleared away in bulk.
    if (before.size > 2 * waiting)
      budget.waitingSince = new Map([...before].filter(([index]) => log.holds[index] === hold));
  }
}
