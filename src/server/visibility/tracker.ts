import { Section } from "../../protocol/sections.js";
import { fitted } from "../../util/arrays.js";
import { StateMap } from "../../util/state-map.js";
import type { Families } from "../containment/families.js";
import type { Peer } from "../peer.js";
import type { Baseline } from "../state/baseline.js";
import type { ChangeLog } from "../state/change-log.js";
import type { WorldObjects } from "../state/objects.js";
import { Roster } from "../state/roster.js";
import type { Selection } from "../state/selection.js";
import type { ServerObject } from "../state/server-object.js";
import type { Groups } from "./groups.js";
import type { SightRules } from "./rules.js";
import { COMMON, type Sorter, TRACKED } from "./sorter.js";
import type { Views } from "./views.js";

/** How far one peer's tracked roster has been kept up. */
class Progress {
  round = -1;
  version = 0;
  /** How many objects it should have, unless a budget has made some wait. */
  count = 0;
  /** Objects that it could see but for a function, which has to be asked at every send. */
  readonly asked = new Set<ServerObject>();
}

/**
 * Selects children, and objects that belong to a group or an identity. For a peer that has had the last send, it looks only at
 * those that something has happened to, and at the children of what has come or gone.
 */
export class Tracker {
  private readonly progress = new StateMap<Baseline, Progress>(() => new Progress());
  /** Whether some function has been asked in this send. */
  asks = false;
  private round = 0;
  /** By object index: `mark` if the peer at hand sees it, its negative if not, and anything else until that is known. */
  private marks = new Float64Array();
  private mark = 0;
  private peer!: Peer;
  private roster!: Roster;
  private personal!: Selection;
  private asked!: Set<ServerObject>;
  /** Whether the roster is being worked out from nothing. */
  private afresh = false;
  private leavers = 0;

  constructor(
    private readonly objects: WorldObjects,
    private readonly log: ChangeLog,
    private readonly families: Families,
    private readonly views: Views | null,
    private readonly groups: Groups,
    private readonly sorter: Sorter,
    private readonly rules: SightRules,
  ) {}

  prepare(): void {
    this.round++;
    this.asks = false;
  }

  latest(): number {
    const { kinds, trackedCount } = this.sorter;
    const { stamps, objects, latest, previousTick } = this.log;
    if (trackedCount === 0 || latest <= previousTick) return latest;
    let most = 0;
    for (let index = 0; index < objects.length; index++)
      if (kinds[index] === TRACKED && stamps[index] > most) most = stamps[index];
    return most;
  }

  select(peer: Peer, baseline: Baseline, personal: Selection): void {
    if (this.sorter.trackedCount === 0 && !baseline.tracked?.count) return;
    const progress = this.progress.of(baseline);
    const version = this.groups.versionOf(peer);
    baseline.tracked ??= new Roster(Section.tracked, this.log);
    const roster = baseline.tracked;
    this.afresh = progress.round !== this.round - 1 || progress.version !== version || progress.count !== roster.count;
    this.marks = fitted(this.marks, this.log.objects.length);
    this.mark++;
    this.leavers = 0;
    this.peer = peer;
    this.roster = roster;
    this.personal = personal;
    this.asked = progress.asked;
    if (this.afresh) this.visitAll();
    else this.visitChanged();
    if (this.afresh || this.leavers > 0) this.findLeavers();
    this.asks ||= progress.asked.size > 0;
    progress.round = this.round;
    progress.version = version;
    progress.count = roster.count + roster.entering.count - roster.leaving.count;
  }

  private visitAll(): void {
    const { peer, objects, sorter, personal } = this;
    const { indexes, count, entering } = personal.roster;
    this.asked.clear();
    const lists = peer.seesAll
      ? [objects.population.byID.values()]
      : [objects.ownedBy(peer), ...Array.from([null, ...peer.groups], (name) => sorter.roots.of(name))];
    for (const list of lists) for (const object of list) if (sorter.kinds[object.index] === TRACKED) this.visit(object);
    for (let place = 0; place < count; place++) if (personal.has(indexes[place])) this.visitChildren(indexes[place]);
    for (let i = 0; i < entering.count; i++) this.visitChildren(entering.items[i]);
  }

  private visitChanged(): void {
    const { events } = this.sorter;
    const { indexes, entering, leaving } = this.personal.roster;
    for (let i = 0; i < events.length; i++) this.visit(events[i]);
    for (let i = 0; i < entering.count; i++) this.visitChildren(entering.items[i]);
    for (let i = 0; i < leaving.count; i++) this.visitChildren(indexes[leaving.items[i]]);
    if (this.asked.size > 0) for (const object of this.asked) this.visit(object);
  }

  private visitChildren(index: number): void {
    if (this.families.hasChildren(index))
      for (const child of this.families.childrenOf(this.log.object(index))) this.visit(child);
  }

  /** Returns whether the object belongs on the roster. */
  private visit(object: ServerObject): boolean {
    const { marks, mark, peer, roster } = this;
    const { index } = object;
    if (Math.abs(marks[index]) === mark) return marks[index] > 0;
    const isPlaced = this.sorter.kinds[index] === TRACKED && (peer.seesAll || this.isPlaced(object));
    // Visiting its parent may have led here.
    if (Math.abs(marks[index]) === mark) return marks[index] > 0;
    const seen = isPlaced && (peer.seesAll || this.rules.admits(peer, object));
    marks[index] = seen ? mark : -mark;
    if (isPlaced && typeof object.audience === "function") this.asked.add(object);
    else if (this.asked.size > 0) this.asked.delete(object);
    const had = roster.has(index);
    if (seen && !had) roster.entering.push(index);
    if (had && !seen) this.leavers++;
    if (this.afresh ? seen : seen !== had) this.visitChildren(index);
    return seen;
  }

  private isPlaced(object: ServerObject): boolean {
    const { parent } = object;
    if (object.directOwner === this.peer) return true;
    if (!parent) return !this.views?.isContained(object) || object.isOwnedBy(this.peer);
    const kind = this.sorter.kinds[parent.index];
    return kind === TRACKED ? this.visit(parent) : kind === COMMON || this.personal.has(parent.index);
  }

  private findLeavers(): void {
    const { marks, mark, afresh } = this;
    const { indexes, count, leaving } = this.roster;
    for (let place = 0; place < count; place++)
      if (afresh ? marks[indexes[place]] !== mark : marks[indexes[place]] === -mark) leaving.push(place);
  }
}
