import { Section } from "../../protocol/sections.js";
import type { SomePeer } from "../../schema/synchronisable.js";
import type { Channel } from "../../transport/channel.js";
import type { Meter } from "../../transport/traffic.js";
import type { StateMap } from "../../util/state-map.js";
import type { ChangeLog } from "./change-log.js";
import { Roster } from "./roster.js";
import type { ServerObject } from "./server-object.js";

/** Whoever frames are written for: one login of a peer. */
export interface Recipient {
  readonly peer: SomePeer;
  readonly channel: Channel;
  readonly meter: Meter;
}

/** What one peer has of an object beyond its open fields. The lists are by field index. */
export interface PrivateState {
  /** While their values are held back: the tick up to which it has the fields that it sees. */
  heldSince: number | null;
  sees: boolean[];
  /** For fields that it was shown while the others were held back: the tick of that. */
  shownAt: number[] | null;
  /** What it may see now. */
  selected: boolean[];
}

/** What one peer has been sent. */
export class Baseline {
  /** The tick up to which it has been told everything. */
  sentTick = 0;
  /** Shared with other peers while they are all in step. */
  common: Roster;
  readonly personal: Roster;
  /** Objects that come and go only with some event, so that they cost a send nothing. Made when there is one. */
  tracked: Roster | null = null;
  /** The selector's `versionOf` its peer, as of its last frame. */
  version = 0;
  readonly privateStates = new Map<ServerObject, PrivateState>();
  /** Objects whose private state its next frame has to look at, and those that every frame has to. */
  readonly due = new Set<ServerObject>();
  readonly guarded = new Set<ServerObject>();
  /** Whether it has been told that its first state is complete, and until then, how many objects it expects. */
  ready = false;
  remaining = 0;
  /** How many sends in a row it has been made to wait for others to catch up. */
  deferrals = 0;
  /** Whether its last frame was written under a budget, so that it may have some objects only up to an earlier tick. */
  partial = false;

  constructor(log: ChangeLog) {
    this.common = new Roster(Section.common, log);
    this.personal = new Roster(Section.personal, log);
  }

  get rosters(): Roster[] {
    return this.tracked ? [this.common, this.personal, this.tracked] : [this.common, this.personal];
  }

  /** How many objects it has that it shares with no other peer's roster. */
  get unshared(): number {
    return this.personal.count + (this.tracked?.count ?? 0);
  }

  knows({ index }: ServerObject): boolean {
    return this.common.has(index) || this.personal.has(index) || !!this.tracked?.has(index);
  }

  /** The tick up to which it has the private fields of an object. */
  sinceOf(state: PrivateState): number {
    return state.heldSince ?? this.sentTick;
  }

  forget(object: ServerObject): void {
    this.privateStates.delete(object);
    this.due.delete(object);
    this.guarded.delete(object);
  }
}

export type Baselines = StateMap<Recipient, Baseline>;
