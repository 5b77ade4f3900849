import { BitWriter } from "../../codec/bit-writer.js";
import { writeValue } from "../../protocol/record.js";
import { toClient } from "../../schema/direction.js";
import type { IndexList } from "../../util/arrays.js";
import { Ranking } from "../../util/heap.js";
import type { Settings } from "../options.js";
import type { Connection } from "../peers/session.js";
import type { Capturer } from "../state/capture.js";
import type { Ledger } from "../state/change-log.js";
import type { Roster } from "../state/roster.js";
import type { Entry } from "../state/server-object.js";
import type { Visibility } from "../visibility/visibility.js";
import { Budget } from "./budget.js";

/** In place of the tick up to which a client has an object: it does not have it at all. */
const ARRIVING = -1;
/** A record's gap, kind and list of slots, and an arrival's ID, class and owner on top, roughly. */
const RECORD_BITS = 16;
const ARRIVAL_BITS = 40;

/**
 * Chooses what a peer's frame leaves out to stay within its budget, by marking it in `ledger.holds`. The choice shows in
 * the frame, so it must not depend on anything that the peer may not see, such as the size of a secret.
 */
export class Scheduler {
  /** Whether the last plan left out anything of the peer's first state. */
  firstStatePending = false;
  private readonly ranking = new Ranking();
  /**
   * By the number that `ranking` knows it by: an object's index, the tick up to which the client has it, and whether
   * the client can take its shared record.
   */
  private readonly indexes: number[] = [];
  private readonly sinces: number[] = [];
  private readonly inSteps: boolean[] = [];
  private count = 0;
  private readonly scratch = new BitWriter();
  private readonly ledger: Ledger;

  constructor(
    private readonly capturer: Capturer,
    private readonly visibility: Visibility,
    private readonly settings: Settings,
  ) {
    this.ledger = capturer.ledger;
  }

  /** Returns the mark of what is to be held back, or 0 for a peer without a budget. */
  plan(connection: Connection, common: IndexList, personal: IndexList): number {
    const { ledger, settings, ranking } = this;
    const { knowledge, peer, meter } = connection;
    this.firstStatePending = false;
    if (peer.bytesPerSecond === Infinity) {
      knowledge.budget = null;
      knowledge.behind = false;
      return 0;
    }
    const { bytesSent } = meter.traffic;
    knowledge.budget ??= new Budget(ledger.previousTick, bytesSent);
    const { budget } = knowledge;
    budget.earn(peer.bytesPerSecond, ledger.tick, settings.tickRate, settings.ticksPerSend, bytesSent);

    const hold = ledger.nextMark();
    this.count = 0;
    ranking.clear();
    this.gather(connection, knowledge.common, common, hold);
    this.gather(connection, knowledge.personal, personal, hold);
    for (let item = -1; budget.credit > 0; ) {
      item = ranking.take();
      if (item < 0) break;
      const index = this.indexes[item];
      ledger.holds[index] = 0;
      budget.spend(this.bitsOf(connection, ledger.entry(index), this.sinces[item], this.inSteps[item]) / 8);
    }
    this.noteWaiting(connection, budget, hold);
    return hold;
  }

  /** Ranks every visible object that has news and can wait, and marks it as held until it is chosen. */
  private gather(connection: Connection, roster: Roster, visible: IndexList, hold: number): void {
    const { ledger } = this;
    const { knowledge, peer, mailbag } = connection;
    const { waitingSince } = knowledge.budget as Budget;
    const consider = (index: number, since: number, inStep: boolean): void => {
      const entry = ledger.entry(index);
      const arriving = since === ARRIVING;
      const detailsSince = entry.schema.guarded && !arriving ? this.detailsSince(connection, entry) : Infinity;
      const oldest = Math.min(ledger.stamps[index] > since ? since : Infinity, detailsSince);
      if (oldest === Infinity) return;
      if (entry.ownedBy === peer || mailbag.urgent.has(entry.id)) return;
      // An object that only changes rosters must not vanish meanwhile.
      if (arriving ? knowledge.knows(entry) : entry.ownershipAt > since) return;
      const waited = ledger.tick - (arriving ? (waitingSince.get(index) ?? ledger.previousTick) : oldest);
      const distance = roster === knowledge.personal ? ledger.distances[index] : 0;
      ledger.holds[index] = hold;
      this.ranking.add(this.count, (ledger.priorities[index] * waited) / (0.25 + Math.min(distance, 2)));
      this.indexes[this.count] = index;
      this.inSteps[this.count] = inStep;
      this.sinces[this.count++] = since;
    };
    roster.survey(visible, consider, ARRIVING);
  }

  /** For a class with audience functions, the tick up to which the peer has its restricted fields, if they have news. */
  private detailsSince({ knowledge, peer }: Connection, entry: Entry): number {
    const { table, row, schema } = entry;
    const detail = knowledge.details.get(entry);
    const hasNews = schema.slots.some(
      ({ field }, slot) =>
        !field.open &&
        detail?.sees[field.index] &&
        table.stamps[row * table.width + slot] > detail.since &&
        this.visibility.seesField(peer, entry, field),
    );
    return hasNews && detail ? detail.since : Infinity;
  }

  private bitsOf({ knowledge, peer }: Connection, entry: Entry, since: number, inStep: boolean): number {
    const { ledger, scratch } = this;
    const { table, row, index, schema } = entry;
    if (since === ARRIVING) this.capturer.refresh(entry);
    const shared =
      inStep && since === ledger.previousTick && ledger.stamps[index] > since ? ledger.spans[index] >>> 1 : 0;
    if (shared > 0 && !schema.guarded) return shared;
    const detail = knowledge.details.get(entry);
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
      if (field.open || this.visibility.seesField(peer, entry, field)) writeValue(scratch, table, row, slot);
    });
    return shared + scratch.length + (since === ARRIVING ? ARRIVAL_BITS : RECORD_BITS);
  }

  private noteWaiting({ knowledge }: Connection, budget: Budget, hold: number): void {
    const { ledger } = this;
    const before = budget.waitingSince;
    let waiting = 0;
    knowledge.behind = false;
    for (let item = 0; item < this.count; item++) {
      const index = this.indexes[item];
      const held = ledger.holds[index] === hold;
      knowledge.behind ||= held;
      if (this.sinces[item] !== ARRIVING) continue;
      const since = before.get(index);
      if (!held) before.delete(index);
      else if (since === undefined) before.set(index, ledger.previousTick);
      if (held) waiting++;
      this.firstStatePending ||= held && (since ?? ledger.previousTick) <= budget.openedAt;
    }
    // Objects that went out of view while they waited are cleared away in bulk.
    if (before.size > 2 * waiting)
      budget.waitingSince = new Map([...before].filter(([index]) => ledger.holds[index] === hold));
  }
}
