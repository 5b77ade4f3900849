import { BitWriter } from "../../codec/bit-writer.js";
import { checkOption } from "../../errors.js";
import { toClient } from "../../schema/direction.js";
import type { Schema } from "../../schema/schema.js";
import { fitted } from "../../util/arrays.js";
import { Heap } from "../../util/heap.js";
import { Hook } from "../../util/hook.js";
import type { Families } from "../containment/families.js";
import type { Settings } from "../options.js";
import type { Recipient } from "../state/baseline.js";
import type { ChangeLog } from "../state/change-log.js";
import type { Frame } from "../state/frame.js";
import type { WorldObjects } from "../state/objects.js";
import type { Roster } from "../state/roster.js";
import type { Selection, Selector } from "../state/selection.js";
import type { Send } from "../state/send.js";
import type { ServerObject } from "../state/server-object.js";
import { ArrivingFamilies } from "./arriving-families.js";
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
  /** For an arrival: whether it goes one send after it has been chosen. */
  prepares?: boolean;
  /** The next of its family. They wait and go together. */
  next?: Candidate;
}

/** What is kept for a peer while it has a budget. */
class Account {
  readonly common: WaitingArrivals;
  /** For personal objects, by index: the tick since which each has been waiting to arrive. */
  waitingSince = new Map<number, number>();
  /** From the selection: the arrivals that can wait, and for the personal and tracked rosters, their objects' distances by place. */
  arrivals: (Arrival & { distance: number; personal: boolean; prepares: boolean })[] = [];
  readonly distances = [new Float32Array(), new Float32Array()];
  families: ArrivingFamilies | null = null;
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
  readonly changed = new Hook<[ServerObject]>();
  private readonly accounts = new WeakMap<Recipient, Account>();
  /** By object index: its priority, and `mark` where the frame at hand holds it back. */
  private priorities = new Float32Array();
  private held = new Float64Array();
  private mark = 0;
  private readonly heap = new Heap();
  private candidates: Candidate[] = [];
  /** By the top of a family: its candidates, and the best of their scores. */
  private readonly kin = new Map<ServerObject, { first: Candidate; score: number }>();
  private readonly scratch = new BitWriter();

  constructor(
    private readonly objects: WorldObjects,
    private readonly families: Families,
    send: Send,
    private readonly log: ChangeLog,
    private readonly selector: Selector,
    private readonly settings: Settings,
    /** The IDs of the objects that must not wait for a peer, for a reason that another feature has. */
    private readonly urgentFor: (recipient: Recipient) => ReadonlySet<number> | undefined,
    /** The classes whose objects wait for nobody. */
    private readonly neverWait: ReadonlySet<Schema>,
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
    if (Math.fround(priority) === this.priorities[object.index]) return;
    this.priorities[object.index] = priority;
    this.changed.emit(object);
  }

  priorityOf(object: ServerObject): number {
    return this.priorities[object.index];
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
    if (this.neverWait.has(object.schema)) return false;
    return object.directOwner !== recipient.peer && !this.urgentFor(recipient)?.has(object.id);
  }

  /**
   * Showing some objects takes work before the capture, which others notice: a sleeper is woken, or a velocity forgotten.
   * So that is not done for all that wait, but one send after they have been chosen.
   */
  private readonly takesPreparing = (object: ServerObject): boolean => {
    const { guarded, reckons, grouped } = object.schema;
    return object.asleep || guarded || (reckons && (grouped || object.mayHaveBeenSecret(this.log.tick)));
  };

  private noteSelection(frame: Frame, selection: Selection): void {
    const { log, takesPreparing } = this;
    const { recipient, baseline } = frame;
    const account = this.accounts.get(recipient) as Account;
    const [common, ...others] = baseline.rosters;
    const families =
      this.families.isEmpty && !frame.passing
        ? null
        : new ArrivingFamilies(this.families, log, baseline, this.isCommon);
    const pressing = families || account.common.size > 0 ? this.listPressing(frame, account, families) : [];
    // One that only changes rosters must not vanish meanwhile.
    const goesNow = (object: ServerObject): boolean =>
      account.paid.has(object) ||
      baseline.knows(object) ||
      !this.canWait(recipient, object) ||
      !!families?.hurried.has(object);
    const distanceOf = (index: number): number => {
      for (let object = families && log.object(index); object?.parent && !selection.has(index); object = object.parent)
        index = object.parent.index;
      return selection.has(index) ? selection.distances[index] : 0;
    };
    const units = new Map<ServerObject[], boolean>();
    /** Offers the common objects that come with this one, and returns whether any of them all takes preparing. */
    const offer = (object: ServerObject): boolean => {
      const unit = families?.unitOf(object) ?? [object];
      let prepares = families ? units.get(unit) : undefined;
      if (prepares !== undefined) return prepares;
      prepares = unit.some(takesPreparing);
      if (families) units.set(unit, prepares);
      for (const member of unit) {
        const waiting = this.isCommon(member) && account.common.get(member);
        if (waiting) account.arrivals.push({ ...waiting, distance: 0, personal: false, prepares });
        if (waiting && !prepares) common.entering.push(member.index);
      }
      return prepares;
    };
    account.families = families;
    account.arrivals = [];
    common.postpone((index) => {
      const object = log.object(index);
      const waits = !goesNow(object);
      if (waits) account.common.add(object, log.tick);
      else account.common.remove(object);
      return waits;
    });
    for (const object of pressing)
      if (account.common.remove(object) && this.isCommon(object)) common.entering.push(object.index);
    if (account.common.size > 0) for (const { object } of this.takeFront(recipient, account)) offer(object);
    others.forEach((roster, i) => {
      const distances = fitted(account.distances[i], roster.count);
      account.distances[i] = distances;
      for (let place = 0; place < roster.count; place++) distances[place] = distanceOf(roster.indexes[place]);
      roster.postpone((index) => {
        const object = log.object(index);
        if (goesNow(object)) return false;
        const since = account.waitingSince.get(index) ?? log.tick;
        const prepares = families ? offer(object) : takesPreparing(object);
        account.arrivals.push({ object, since, distance: distanceOf(index), personal: true, prepares });
        return prepares;
      });
    });
    account.paid.clear();
  }

  /** The objects that cannot wait any longer, if the peer lacks them. */
  private listPressing(
    { recipient, passing }: Frame,
    { paid }: Account,
    families: ArrivingFamilies | null,
  ): ServerObject[] {
    const { objects } = this;
    const urgent = Array.from(this.urgentFor(recipient) ?? [], (id) => objects.get(id) ?? []).flat();
    const own = [...objects.ownedBy(recipient.peer)].filter(({ identity }) => identity === null);
    const pressing = [...paid, ...own, ...urgent];
    if (!families) return pressing;
    for (const object of [...pressing, ...(passing ?? [])]) families.hurry(object);
    for (const { Class } of this.neverWait) {
      for (const instance of objects.population.all(Class)) {
        const object = objects.objectOf(instance);
        if (families.arrives(object)) families.hurry(object);
      }
    }
    families.hurryNewParents();
    return [...families.hurried];
  }

  /** The waiting common objects that this send may choose. */
  private takeFront({ peer }: Recipient, { common }: Account): Arrival[] {
    const { log, settings } = this;
    const bytes = mostCredit(peer.bytesPerSecond, settings.tickRate, settings.ticksPerSend);
    const count = Math.max(FEWEST_RANKED, Math.ceil((8 * bytes) / ARRIVAL_BITS));
    const scoreOf = ({ object, since }: Arrival): number => this.priorities[object.index] * (log.tick + 1 - since);
    return common.takeFront(count, this.isCommon, scoreOf);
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
    baseline.rosters.forEach((roster, i) => void this.rankUpdates(frame, account, roster, account.distances[i - 1]));
    for (const { object, since, distance, prepares } of arrivals)
      this.rank(account, { object, since: ARRIVING, shares: false, prepares }, since, distance);
    for (const { first, score } of this.kin.values()) heap.add(this.candidates.push(first) - 1, score);
    while (budget.credit > 0) {
      let candidate: Candidate | undefined = this.candidates[heap.take()];
      if (!candidate) break;
      for (; candidate; candidate = candidate.next) {
        budget.spend(this.bitsOf(frame, candidate) / 8);
        if (candidate.prepares) account.paid.add(candidate.object);
        else this.held[candidate.object.index] = 0;
      }
    }
    this.noteWaiting(frame, account);
    this.candidates = [];
    this.kin.clear();
    account.families = null;
  }

  /** Marks a candidate as held until it is chosen. */
  private rank({ families }: Account, candidate: Candidate, waitedFrom: number, distance: number): void {
    const { object } = candidate;
    const { index } = object;
    this.held[index] = this.mark;
    const score = (this.priorities[index] * (this.log.tick - waitedFrom)) / (0.25 + Math.min(distance, 2));
    if (families && (object.parent || this.families.hasChildren(index))) {
      const top = families.topOf(object);
      const kin = this.kin.get(top);
      candidate.next = kin?.first;
      this.kin.set(top, { first: candidate, score: Math.max(score, kin?.score ?? 0) });
    } else {
      this.heap.add(this.candidates.push(candidate) - 1, score);
    }
  }

  private rankUpdates(frame: Frame, account: Account, roster: Roster, distances: Float32Array | undefined): void {
    const { log } = this;
    const { leaving } = roster;
    const anyPrivate = frame.baseline.guarded.size + frame.baseline.due.size > 0;
    if (!anyPrivate && roster.held === 0 && log.latest <= roster.sentTick) return;
    for (let place = 0, left = 0; place < roster.count; place++) {
      if (left < leaving.count && leaving.items[left] === place) {
        left++;
        continue;
      }
      const index = roster.indexes[place];
      const since = roster.sinceAt(place);
      const privateSince = anyPrivate ? this.privateSince(frame, log.object(index)) : Infinity;
      const oldest = Math.min(log.stamps[index] > since ? since : Infinity, privateSince);
      if (oldest === Infinity) continue;
      const object = log.object(index);
      if (object.ownershipAt > since || this.families.hasMoved(object, since) || !this.canWait(frame.recipient, object))
        continue;
      this.rank(account, { object, since, shares: roster.sharesAt(place) }, oldest, distances?.[place] ?? 0);
    }
  }

  /** The tick up to which the peer has an object's restricted fields, if they have news. */
  private privateSince({ baseline }: Frame, object: ServerObject): number {
    const { table, row, schema } = object;
    const state = (schema.guarded || baseline.due.has(object)) && baseline.privateStates.get(object);
    if (!state) return Infinity;
    const since = baseline.sinceOf(state);
    const hasNews = schema.restricted.some(({ index, firstSlot, endSlot }) => {
      if (!state.sees[index] || !state.selected[index]) return false;
      for (let slot = firstSlot; slot < endSlot; slot++)
        if (table.stamps[row * table.width + slot] > since) return true;
      return false;
    });
    return hasNews ? since : Infinity;
  }

  /** A field that is revealed later does not wait, and is paid for afterwards. */
  private bitsOf({ baseline, recipient }: Frame, { object, since, shares }: Candidate): number {
    const { scratch } = this;
    const { table, row, index, schema } = object;
    const shared = shares ? this.log.spans[index] >>> 1 : 0;
    if (shares && schema.restricted.length === 0) return shared;
    const state = baseline.privateStates.get(object);
    scratch.reset();
    schema.slots.forEach(({ field }, slot) => {
      const kept = state?.sees[field.index] && state.selected[field.index];
      const keptSince = kept ? Math.max(baseline.sinceOf(state), state.shownAt?.[field.index] ?? 0) : Infinity;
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
    account.behind =
      account.common.size > 0 || account.paid.size > 0 || this.candidates.some(({ object }) => holds(object.index));
    // Objects that have arrived, or went out of view while they waited, are cleared away in bulk.
    if (before.size > 2 * waiting) account.waitingSince = new Map([...before].filter(([index]) => holds(index)));
  }
}
