import { Section } from "../../protocol/handshake.js";
import type { Budget } from "../budget/budget.js";
import type { Grant } from "../ownership/grant.js";
import type { Capturer } from "./capture.js";
import { Roster } from "./roster.js";
import type { ServerObject } from "./server-object.js";

/** What one peer has of one object beyond its open fields. Both lists are by field index. */
export interface Detail {
  /** The tick up to which it has the fields that it sees. */
  since: number;
  sees: boolean[];
  /** The fields that it may write. */
  grants: (Grant | undefined)[];
}

/** What one peer has been sent. */
export class Baseline {
  /** The tick up to which it has been told everything. */
  sentTick = 0;
  /** Shared with other peers while they are all in step. */
  common: Roster;
  readonly personal: Roster;
  readonly details = new Map<ServerObject, Detail>();
  /** Objects whose details its next frame has to look at, and those that every frame has to. */
  readonly due = new Set<ServerObject>();
  readonly guarded = new Set<ServerObject>();
  /** How many of its writes have been dealt with, and how many it has been told of. */
  processed = 0;
  processedTold = 0;
  /** Pairs of a spawn request's number and the ObjectID that it got. */
  adoptions: number[] = [];
  /** By ObjectID: the last input dealt with, where it has not been told yet. */
  readonly stepped = new Map<number, number>();
  ready = false;
  /** The `place` of its last search. */
  place = 0;
  budget: Budget | null = null;
  /** Whether its budget held anything back from its last frame. */
  behind = false;

  constructor(private readonly capturer: Capturer) {
    this.common = new Roster(Section.common, capturer);
    this.personal = new Roster(Section.personal, capturer);
  }

  knows(object: ServerObject): boolean {
    return this.common.has(object) || this.personal.has(object);
  }

  /** The objects that leave in the frame being written. */
  leaving(): Set<ServerObject> {
    const indexes = [this.common, this.personal].flatMap(({ departures }) => [
      ...departures.items.subarray(0, departures.count),
    ]);
    return new Set(indexes.map((index) => this.capturer.log.object(index)));
  }

  review(object: ServerObject): void {
    if (this.knows(object)) this.due.add(object);
  }

  /** For a peer that has gone. Objects name their owners, so one kept peer would keep all that it met, and so on back. */
  clear(): void {
    this.common = new Roster(Section.common, this.capturer);
    this.details.clear();
    this.due.clear();
    this.guarded.clear();
    this.budget = null;
  }

  forget(object: ServerObject): void {
    if (this.details.size > 0) this.details.delete(object);
    if (this.due.size > 0) this.due.delete(object);
    if (this.guarded.size > 0) this.guarded.delete(object);
  }
}
