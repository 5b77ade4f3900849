import type { Field } from "../../schema/field.js";
import { Group, type GroupName } from "../../schema/group.js";
import type { Procedure } from "../../schema/procedures.js";
import { fitted, IndexList } from "../../util/arrays.js";
import type { Families } from "../containment/families.js";
import type { Peer } from "../peer.js";
import type { Problems } from "../problems.js";
import type { Baseline, Baselines } from "../state/baseline.js";
import type { ChangeLog } from "../state/change-log.js";
import type { WorldObjects } from "../state/objects.js";
import type { Selection, Selector } from "../state/selection.js";
import type { ServerObject } from "../state/server-object.js";
import type { Groups } from "./groups.js";
import type { View } from "./interest.js";
import { SightRules } from "./rules.js";
import { PERSONAL, Sorter } from "./sorter.js";
import { Tracker } from "./tracker.js";
import type { Views } from "./views.js";
import { NO_WITNESSES, Witnesses } from "./witnesses.js";

export interface Addressees {
  name: GroupName | null;
  members: Peer[];
}

/**
 * Decides who sees what. Objects that every peer sees are *common*, and peers in step share one encoding of them. *Personal*
 * ones are looked for at every send, for each peer. *Tracked* ones come and go only when something happens.
 */
export class Visibility implements Selector {
  readonly rules: SightRules;
  private readonly sorter: Sorter;
  private readonly tracker: Tracker;
  /** The peers that may know an object, as of the send at `tick`. */
  private knowers: { tick: number; list: { peer: Peer; baseline: Baseline }[] } = { tick: -1, list: [] };
  /** By object index: how many calls on it are waiting, for which peers that never had it may yet be shown it. */
  private calls = new Int32Array();
  /** Only for objects of which that cannot be worked out afterwards. */
  private readonly witnesses = new WeakMap<ServerObject, Witnesses>();
  private readonly doubtful = new IndexList();
  private selection!: Selection;

  constructor(
    objects: WorldObjects,
    private readonly log: ChangeLog,
    private readonly peers: ReadonlySet<Peer>,
    private readonly baselines: Baselines,
    private readonly views: Views | null,
    families: Families,
    private readonly groups: Groups,
    problems: Problems,
  ) {
    this.rules = new SightRules(baselines, views, groups, problems);
    this.sorter = new Sorter(families, views, groups);
    this.tracker = new Tracker(objects, log, families, views, groups, this.sorter, this.rules);
    objects.spawned.add((object) => this.add(object));
    families.moved.add((object) => views?.follow(object));
    const sort = (object: ServerObject): void => this.sorter.sort(object);
    for (const hook of [objects.ownershipChanged, objects.sleepChanged, families.moved, groups.objectRegrouped])
      hook.add(sort);
    objects.identityChanged.add(sort);
    objects.despawning.add((object) => this.remove(object));
  }

  get common(): IndexList {
    return this.sorter.common;
  }

  get serials(): Float64Array {
    return this.sorter.serials;
  }

  get removals(): number {
    return this.sorter.removals;
  }

  get isSteady(): boolean {
    return !this.views && this.sorter.asked.size === 0 && this.groups.isSteady && !this.tracker.asks;
  }

  /** Keeps an object, and the knowledge of who saw it, for a call that is waiting. */
  retain({ index }: ServerObject): void {
    this.calls[index]++;
    this.log.retain(index);
  }

  release({ index }: ServerObject): void {
    this.calls[index]--;
    this.log.release(index);
  }

  /** For an object that may have moved far within a tick. */
  relocate(object: ServerObject): void {
    this.views?.relocate(object);
  }

  prepare(): void {
    this.views?.updateAll();
    // It must not keep peers that have left.
    if (this.knowers.list.length > 0) this.knowers = { tick: -1, list: [] };
    this.groups.refresh();
    this.sorter.prepare();
    this.tracker.prepare();
    this.rules.frozen = true;
  }

  finish(): void {
    this.rules.frozen = false;
  }

  select(peer: Peer, selection: Selection): void {
    const { views, rules } = this;
    const { asked, own } = this.sorter;
    if (peer.seesAll) {
      this.selectAll(selection);
      return;
    }
    if (asked.size > 0) for (const object of asked) if (rules.admits(peer, object)) selection.add(object.index, 0);
    if (own.size > 0) for (const object of own.of(peer)) if (rules.admits(peer, object)) selection.add(object.index, 0);
    if (views && peer.view) this.selectInView(peer, views, peer.view, selection);
  }

  track(peer: Peer, baseline: Baseline, selection: Selection): void {
    this.tracker.select(peer, baseline, selection);
  }

  latestTracked(): number {
    return this.tracker.latest();
  }

  versionOf(peer: Peer): number {
    return this.groups.versionOf(peer);
  }

  viewersOfFields(object: ServerObject): Iterable<Peer>[] {
    return this.groups.viewersOfFields(object);
  }

  sees(peer: Peer, object: ServerObject): boolean {
    if (!object.alive) return this.sawLast(object, peer);
    return peer.seesAll || this.rules.sees(peer, object);
  }

  /** Whether a peer would see an object, and a field of it, without `seesAll`. */
  seesByRight(peer: Peer, object: ServerObject, field?: Field): boolean {
    return this.rules.sees(peer, object) && (!field || this.rules.admits(peer, object, field));
  }

  /** For a call to a group: its name and its members at the moment of the call. */
  groupOf(procedure: Procedure, object: ServerObject): Addressees | undefined {
    const { audience } = procedure;
    if (!(audience instanceof Group)) return undefined;
    const name = this.groups.ask(audience, object, procedure);
    return { name, members: [...this.groups.membersOf(name)] };
  }

  /** The peers that a call on an object is for, if they see the object. */
  audienceOf(procedure: Procedure, object: ServerObject, group: Addressees | undefined): Iterable<Peer> {
    const { groups, rules } = this;
    const { audience = "everyone" } = procedure;
    if (audience === "everyone" || (audience === "owner" && object.ownedBy === "everyone")) return this.peers;
    if (typeof audience === "function")
      return [...this.peers].filter(
        (peer) => peer.seesAll || (this.sees(peer, object) && rules.isIn(audience, peer, object, procedure)),
      );
    const owners = object.owner ? [object.owner] : [];
    const peers = group ? group.members.filter((peer) => groups.membersOf(group.name).has(peer)) : owners;
    return groups.seeingAll.size === 0 ? peers : new Set([...peers, ...groups.seeingAll]);
  }

  sawLast(object: ServerObject, peer?: Peer): boolean {
    const witnesses = this.witnesses.get(object);
    return !witnesses || witnesses.everyone || (!!peer && witnesses.has(peer));
  }

  seesField(peer: Peer, object: ServerObject, field: Field): boolean {
    const witnesses = object.alive ? undefined : this.witnesses.get(object);
    if (witnesses && typeof field.audience !== "string") return witnesses.sawField(peer, field);
    return peer.seesAll || this.rules.admits(peer, object, field);
  }

  private add(object: ServerObject): void {
    this.calls = fitted(this.calls, object.index);
    this.views?.follow(object);
    this.sorter.add(object);
  }

  /** Notes who can see an object that is being despawned, as only they get its last values. */
  private remove(object: ServerObject): void {
    const { schema, index } = object;
    const common = this.serials[index] !== 0;
    this.views?.update(object);
    if (!common || schema.guarded || schema.grouped) this.witnesses.set(object, this.findWitnesses(object, common));
    this.sorter.remove(object);
    this.views?.remove(object);
  }

  private findWitnesses(object: ServerObject, common: boolean): Witnesses {
    const { log } = this;
    const { schema, index, audience, owner } = object;
    const called = this.calls[index] > 0;
    const hasNews = log.stamps[index] > log.oldestTick || object.table.hasPrivateState;
    if (!common && !called && (!hasNews || log.usersOf(index) === 0)) return NO_WITNESSES;
    const witnesses = new Witnesses(common);
    const ask = (peer: Peer): void => {
      if (!this.sees(peer, object)) return;
      witnesses.add(
        peer,
        schema.guarded || schema.grouped
          ? schema.fields.map((field) => this.seesField(peer, object, field))
          : undefined,
      );
    };
    if (audience === "owner" && object.ownedBy !== "everyone" && this.groups.seeingAll.size === 0) owner && ask(owner);
    else if (called) this.peers.forEach(ask);
    else for (const { peer, baseline } of this.listKnowers()) if (baseline.knows(object)) ask(peer);
    return witnesses;
  }

  private listKnowers(): Visibility["knowers"]["list"] {
    const { tick } = this.log;
    if (this.knowers.tick !== tick) {
      this.knowers = {
        tick,
        list: Array.from(this.peers, (peer) => ({ peer, baseline: this.baselines.of(peer.session) })),
      };
    }
    return this.knowers.list;
  }

  private selectAll(selection: Selection): void {
    const { objects } = this.log;
    const { kinds } = this.sorter;
    for (let index = 0; index < objects.length; index++)
      if (kinds[index] === PERSONAL && objects[index]?.alive) selection.add(index, 0);
  }

  private selectInView(peer: Peer, views: Views, view: View, selection: Selection): void {
    const { doubtful, log } = this;
    doubtful.count = 0;
    this.selection = selection;
    views.search(view, this.sift);
    for (let i = 0; i < doubtful.count; i++) {
      const object = log.object(doubtful.items[i]);
      if (object.directOwner === peer || selection.has(object.index)) continue;
      if (object.asleep && !selection.roster.has(object.index)) {
        // A sleeper may have moved unnoticed, and must not be shown at a place that is out of view.
        views.update(object);
        if (!this.rules.isPlacedFor(peer, object)) continue;
      }
      const distance = selection.ranked ? views.distance(object, view) : 0;
      if (this.rules.admits(peer, object)) selection.add(object.index, distance);
    }
  }

  /** Selects what was found, or leaves it in `doubtful`. In the margin, only what is on the roster already stays. */
  private readonly sift = (keys: Int32Array, distances: Float64Array, count: number): void => {
    const { selection, doubtful } = this;
    const { particular } = this.sorter;
    const { roster } = selection;
    for (let i = 0; i < count; i++) {
      const index = keys[i];
      const distance = distances[i];
      if (distance > 1 && (distance === Infinity || !roster.has(index))) continue;
      if (particular[index] === 0) selection.add(index, distance);
      else doubtful.push(index);
    }
  };
}
