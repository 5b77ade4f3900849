import type { Field } from "../../schema/field.js";
import type { SomePeer } from "../../schema/synchronisable.js";
import { fitted, type IndexList } from "../../util/arrays.js";
import type { Baseline } from "./baseline.js";
import type { ChangeLog } from "./change-log.js";
import type { Roster } from "./roster.js";
import type { ServerObject } from "./server-object.js";

/** Decides who sees what. The state knows no more of visibility than this. */
export interface Selector {
  /** The objects that every peer sees, in the order in which they became so. */
  readonly common: IndexList;
  /** By object index: a number that rises along `common`, or 0. And how often an object has left that list. */
  readonly serials: Float64Array;
  readonly removals: number;
  /** Whether a selection can change only when some object is touched. */
  readonly isSteady: boolean;
  /** Called once a send, before any peer's turn. Afterwards `common` holds no despawned object. */
  prepare(): void;
  /** The send is over, and game code may run again. */
  finish(): void;
  /** Adds the other objects that a peer sees now. */
  select(peer: SomePeer, selection: Selection): void;
  /** Then says which objects enter and leave its tracked roster. */
  track(peer: SomePeer, baseline: Baseline, selection: Selection): void;
  /** The highest stamp among the objects that are tracked. */
  latestTracked(): number;
  /** It changes when the peer's groups or its `seesAll` do. */
  versionOf(peer: SomePeer): number;
  /** The peers beside its owner that may see some field of it, leaving aside those that a function decides on. */
  viewersOfFields(object: ServerObject): Iterable<SomePeer>[];
  /** For a despawned object: whether the peer, or without one every peer, could see it at that moment. */
  sawLast(object: ServerObject, peer?: SomePeer): boolean;
  seesField(peer: SomePeer, object: ServerObject, field: Field): boolean;
}

/** Turns the objects that a peer sees into those that enter its roster and those that leave. One serves all rosters in turn. */
export class Selection {
  roster!: Roster;
  /** If `ranked` is set, by object index: how far away each one that was added is, from 0 up. */
  ranked = false;
  distances = new Float32Array();
  /** By object index: `mark` where it has been added. */
  private marks = new Int32Array();
  private mark = 0;
  private kept = 0;

  constructor(private readonly log: ChangeLog) {}

  begin(roster: Roster, ranked: boolean): void {
    const { length } = this.log.objects;
    this.marks = fitted(this.marks, length);
    if (ranked) this.distances = fitted(this.distances, length);
    if (++this.mark === 2 ** 30) {
      this.marks.fill(0);
      this.mark = 1;
    }
    this.roster = roster;
    this.ranked = ranked;
    this.kept = roster.entering.count = roster.leaving.count = 0;
  }

  has(index: number): boolean {
    return this.marks[index] === this.mark;
  }

  add(index: number, distance: number): void {
    if (this.marks[index] === this.mark) return;
    this.marks[index] = this.mark;
    if (this.ranked) this.distances[index] = distance;
    if (this.roster.has(index)) this.kept++;
    else this.roster.entering.push(index);
  }

  end(): void {
    const { marks, mark } = this;
    const { indexes, count, leaving } = this.roster;
    for (let place = 0, missing = count - this.kept; missing > 0; place++) {
      if (marks[indexes[place]] === mark) continue;
      leaving.push(place);
      missing--;
    }
  }
}
