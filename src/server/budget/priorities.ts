import { BitWriter } from "../../codec/bit-writer.js";
import { checkOption } from "../../errors.js";
import { toClient } from "../../schema/direction.js";
import { fitted } from "../../util/arrays.js";
import { Heap } from "../../util/heap.js";
import type { Settings } from "../options.js";
import type { Recipient } from "../state/baseline.js";
import type { ChangeLog } from "../state/change-log.js";
import type { Frame } from "../state/frame.js";
import type { WorldObjects } from "../state/objects.js";
import type { Roster } from "../state/roster.js";
import type { Selection, Selector } from "../state/selection.js";
import type { Send } from "../state/send.js";
import type { ServerObject } from "../state/server-object.js";
import { Budget, mostCredit } from "./budget.js";
import { type Arrival, WaitingArrivals } from "./waiting-arrivals.js";

/** In place of the tick up to which a client has an object: it does not have it at all. */
const ARRIVING = -1;
/** A record's gap, kind and list of slots, and an arrival's ID, class and owner on top, roughly. */
const RECORD_BITS = 16;
const ARRIVAL_BITS = 40;
/** At least so many of the common objects that wait are ranked at a send. */
const FEWEST_RANKED = 256;

export function checkPriority(priority: number): void {
  checkOption(
    typeof priority === "number" && priority >= 1e-6 && priority <= 1e6,
    `A priority must be between 0.000001 and 1,000,000, not ${priority}`,
  );
}

/** An object that has news for a peer, and can wait. */
interface Candidate {
  object: ServerObject;
  /** The tick up to which the client has it, and whether the client can take its shared record. */
  since: number;
  shares: boolean;
}

/** What is kept for a peer while it has a budget. */
class Account {
  readonly common: WaitingArrivals;
  /** For personal objects, by index: the tick since which each has been waiting to arrive. */
  waitingSince = new Map<number, number>();
  /** From the selection: the arrivals that can wait, and the distances of the personal roster's objects by place. */
  arrivals: (Arrival & { distance: number; personal: boolean })[] = [];
  distances = new Float32Array();
  /** Arrivals that have been paid for, and go with the next frame. */
  paid = new Set<ServerObject>();
  /** Whether anything was held back from its last frame. */
  behind = false;

  constructor(readonly budget: Budget) {
    this.common = new WaitingArrivals(budget.openedAt);
  }
}

/**
 * Chooses what a peer's frame leaves out to stay within its budget. The choice shows in the frame, so it must not depend
 * on anything that the peer may not see, such as the size of a secret.
 */
export class Priorities {
  private readonly accounts = new WeakMap<Recipient, Account>();
  /** By object index: its priority, and `mark` where the frame at hand holds it back. */
  private priorities = new Float32Array();
  private held = new Float64Array();
  private mark = 0;
  private readonly heap = new Heap();
  private candidates: Candidate[] = [];
  private readonly scratch = new BitWriter();

  constructor(
    private readonly objects: WorldObjects,
    send: Send,
    private readonly log: ChangeLog,
    private readonly selector: Selector,
    private readonly settings: Settings,
    /** The IDs of the objects that must not wait for a peer, for a reason that another feature has. */
    private readonly urgentFor: (recipient: Recipient) => ReadonlySet<number> | undefined,
  ) {
    objects.spawned.add((object) => {
      this.priorities = fitted(this.priorities, object.index);
      this.priorities[object.index] = 1;
    });
    send.opening.add((frame) => this.open(frame));
    send.selected.add((frame, selection) => (frame.ranked ? this.noteSelection(frame, selection) : this.close(frame)));
    send.writer.planning.add((frame) => frame.ranked && this.plan(frame));
  }

  setPriority(object: ServerObject, priority: number): void {
    checkPriority(priority);
    this.priorities[object.index] = priority;
  }

  isBehind(recipient: Recipient): boolean {
    return !!this.accounts.get(recipient)?.behind;
  }

  forget(recipient: Recipient): void {
    this.accounts.delete(recipient);
  }

  private readonly holds = (index: number): boolean => this.held[index] === this.mark;

  private open(frame: Frame): void {
    const { recipient } = frame;
    frame.ranked = recipient.peer.bytesPerSecond < Infinity;
    if (frame.ranked && !this.accounts.has(recipient)) {
      this.accounts.set(recipient, new Account(new Budget(this.log.tick, recipient.meter.traffic.bytesSent)));
    }
  }

  /** For a peer whose budget may have been lifted. */
  private close({ recipient, baseline }: Frame): void {
    const account = baseline.partial && this.accounts.get(recipient);
    if (!account) return;
    const { entering } = baseline.common;
    for (let i = 0; i < entering.count; i++) account.common.remove(this.log.object(entering.items[i]));
    for (const object of account.common.objects) if (this.isCommon(object)) entering.push(object.index);
    this.accounts.delete(recipient);
  }

  private readonly isCommon = (object: ServerObject): boolean =>
    object.alive && this.selector.serials[object.index] !== 0;

  private canWait(recipient: Recipient, object: ServerObject): boolean {
    return object.ownedBy !== recipient.peer && !this.urgentFor(recipient)?.has(object.id);
  }

  /**
   * Showing some objects takes work before the capture, which others notice: a sleeper is woken, or a velocity forgotten.
   * So that is not done for all that wait, but one send after they have been chosen.
   */
  private takesPreparing({ asleep, schema, audience, ownershipAt }: ServerObject, lastTick: number): boolean {
    return asleep || schema.guarded || (schema.reckons && (audience !== "everyone" || ownershipAt > lastTick));
  }

  private noteSelection({ recipient, baseline }: Frame, { distances }: Selection): void {
    const { log } = this;
    const account = this.accounts.get(recipient) as Account;
    const { common, personal } = baseline;
    // One that only changes rosters must not vanish meanwhile.
    const goesNow = (object: ServerObject): boolean =>
      account.paid.has(object) || baseline.knows(object) || !this.canWait(recipient, object);
    account.distances = fitted(account.distances, personal.count);
    for (let place = 0; place < personal.count; place++) account.distances[place] = distances[personal.indexes[place]];
    account.arrivals = [];
    common.postpone((index) => {
      const object = log.object(index);
      const waits = !goesNow(object);
      if (waits) account.common.add(object, log.tick);
      else account.common.remove(object);
      return waits;
    });
    if (account.common.size > 0) this.offerWaiting(recipient, account, common);
    personal.postpone((index) => {
      const object = log.object(index);
      if (goesNow(object)) return false;
      const since = account.waitingSince.get(index) ?? log.tick;
      account.arrivals.push({ object, since, distance: distances[index], personal: true });
      return this.takesPreparing(object, log.tick);
    });
    account.paid.clear();
  }

  /** Puts into `entering` the common objects that cannot wait any longer, and those that this send may choose. */
  private offerWaiting(recipient: Recipient, { common, paid, arrivals }: Account, { entering }: Roster): void {
    const { log, objects, settings } = this;
    const urgent = Array.from(this.urgentFor(recipient) ?? [], (id) => objects.get(id));
    for (const object of [...paid, ...objects.ownedBy(recipient.peer), ...urgent]) {
      if (object && common.remove(object) && this.isCommon(object)) entering.push(object.index);
    }
    const bytes = mostCredit(recipient.peer.bytesPerSecond, settings.tickRate, settings.ticksPerSend);
    const count = Math.max(FEWEST_RANKED, Math.ceil((8 * bytes) / ARRIVAL_BITS));
    const scoreOf = ({ object, since }: Arrival): number => this.priorities[object.index] * (log.tick + 1 - since);
    for (const { object, since } of common.takeFront(count, this.isCommon, scoreOf)) {
      arrivals.push({ object, since, distance: 0, personal: false });
      if (!this.takesPreparing(object, log.tick)) entering.push(object.index);
    }
  }

  private plan(frame: Frame): void {
    const { log, settings, heap } = this;
    const { recipient, baseline } = frame;
    const account = this.accounts.get(recipient) as Account;
    const { budget, arrivals } = account;
    const { bytesSent } = recipient.meter.traffic;
    budget.earn(recipient.peer.bytesPerSecond, log.tick, settings.tickRate, settings.ticksPerSend, bytesSent);
    this.held = fitted(this.held, log.objects.length);
    this.mark++;
    frame.holds = this.holds;
    heap.clear();
    for (const roster of [baseline.common, baseline.personal]) {
      this.rankUpdates(frame, roster, roster === baseline.personal ? account.distances : null);
    }
    for (const { object, since, distance } of arrivals)
      this.rank({ object, since: ARRIVING, shares: false }, since, distance);
    while (budget.credit > 0) {
      const candidate = this.candidates[heap.take()];
      if (!candidate) break;
      const { object, since } = candidate;
      budget.spend(this.bitsOf(frame, candidate) / 8);
      if (since === ARRIVING && this.takesPreparing(object, log.previousTick)) account.paid.add(object);
      else this.held[object.index] = 0;
    }
    this.noteWaiting(frame, account);
    this.candidates = [];
  }

  /** Marks a candidate as held until it is chosen. */
  private rank(candidate: Candidate, waitedFrom: number, distance: number): void {
    const { index } = candidate.object;
    this.held[index] = this.mark;
    const score = (this.priorities[index] * (this.log.tick - waitedFrom)) / (0.25 + Math.min(distance, 2));
    this.heap.add(this.candidates.push(candidate) - 1, score);
  }

  private rankUpdates(frame: Frame, roster: Roster, distances: Float32Array | null): void {
    const { log } = this;
    const { leaving } = roster;
    const anyGuarded = frame.baseline.guarded.size > 0;
    if (!anyGuarded && roster.held === 0 && log.latest <= roster.sentTick) return;
    for (let place = 0, left = 0; place < roster.count; place++) {
      if (left < leaving.count && leaving.items[left] === place) {
        left++;
        continue;
      }
      const index = roster.indexes[place];
      const since = roster.sinceAt(place);
      const privateSince = anyGuarded ? this.privateSince(frame, log.object(index)) : Infinity;
      const oldest = Math.min(log.stamps[index] > since ? since : Infinity, privateSince);
      if (oldest === Infinity) continue;
      const object = log.object(index);
      if (object.ownershipAt > since || !this.canWait(frame.recipient, object)) continue;
      this.rank({ object, since, shares: roster.sharesAt(place) }, oldest, distances?.[place] ?? 0);
    }
  }

  /** For a class with audience functions, the tick up to which the peer has its restricted fields, if they have news. */
  private privateSince({ baseline }: Frame, object: ServerObject): number {
    const { table, row, schema } = object;
    const state = schema.guarded && baseline.privateStates.get(object);
    if (!state) return Infinity;
    const hasNews = schema.slots.some(
      ({ field: { open, index } }, slot) =>
        !open && state.sees[index] && state.selected[index] && table.stamps[row * table.width + slot] > state.since,
    );
    return hasNews ? state.since : Infinity;
  }

  /** A field that is revealed later does not wait, and is paid for afterwards. */
  private bitsOf({ baseline, recipient }: Frame, { object, since, shares }: Candidate): number {
    const { scratch } = this;
    const { table, row, index, schema } = object;
    const shared = shares ? this.log.spans[index] >>> 1 : 0;
    if (shares && !schema.guarded) return shared;
    const state = baseline.privateStates.get(object);
    scratch.reset();
    schema.slots.forEach(({ field }, slot) => {
      const kept = state?.sees[field.index] && state.selected[field.index];
      const keptSince = kept ? Math.max(state.since, state.shownAt?.[field.index] ?? 0) : Infinity;
      const from = field.open ? (shares ? Infinity : since) : kept ? keptSince : since === ARRIVING ? since : Infinity;
      if (table.stamps[row * table.width + slot] <= from || !(field.direction & toClient)) return;
      if (field.open || kept || this.selector.seesField(recipient.peer, object, field))
        table.records.writeSince(scratch, row, slot, from);
    });
    return shared + scratch.length + (since === ARRIVING ? ARRIVAL_BITS : RECORD_BITS);
  }

  private noteWaiting(frame: Frame, account: Account): void {
    const { holds } = this;
    const before = account.waitingSince;
    let waiting = 0;
    for (const { object, since, personal } of account.arrivals) {
      const { index } = object;
      if (!personal) {
        if (!holds(index)) account.common.remove(object);
      } else if (holds(index)) {
        before.set(index, since);
        waiting++;
        if (since <= account.budget.openedAt) frame.remaining++;
      } else {
        before.delete(index);
      }
    }
    frame.remaining += account.common.first;
    account.behind = account.common.size > 0 || this.candidates.some(({ object }) => holds(object.index));
    // Objects that have arrived, or went out of view while they waited, are cleared away in bulk.
    if (before.size > 2 * waiting) account.waitingSince = new Map([...before].filter(([index]) => holds(index)));
  }
}
