import { callbackFailed } from "../../errors.js";
import type { Field } from "../../schema/field.js";
import type { Audience } from "../../schema/synchronisable.js";
import { fitted, IndexList } from "../../util/arrays.js";
import type { Peer } from "../peer.js";
import type { Problems } from "../problems.js";
import type { Baseline, Baselines } from "../state/baseline.js";
import type { ChangeLog } from "../state/change-log.js";
import type { WorldObjects } from "../state/objects.js";
import type { Selection, Selector } from "../state/selection.js";
import type { ServerObject } from "../state/server-object.js";
import { isYes } from "./audience.js";
import type { View } from "./interest.js";
import type { Views } from "./views.js";
import { NO_WITNESSES, Witnesses } from "./witnesses.js";

/**
 * Decides who sees what. Objects that every peer sees are *common*, and peers in step share one encoding of
 * them. The rest are *personal*, and are worked out for each peer.
 */
export class Visibility implements Selector {
  readonly common = new IndexList();
  serials = new Float64Array();
  removals = 0;
  private lastSerial = 0;
  private commonIsStale = false;
  /** Personal objects whose audience has become everyone since the last send. */
  private readonly returning: ServerObject[] = [];
  /** The peers that may know an object, as of the send at `tick`. */
  private knowers: { tick: number; list: { peer: Peer; baseline: Baseline }[] } = { tick: -1, list: [] };
  /** By object index: whether it takes more than a view to be seen, as it has an audience or sleeps. */
  private particular = new Uint8Array();
  /** By object index: how many calls on it are waiting, for which peers that never had it may yet be shown it. */
  private calls = new Int32Array();
  /** Personal objects that no view decides on, and that someone besides their owner may see. */
  private readonly asked = new Set<ServerObject>();
  /** Only for objects of which that cannot be worked out afterwards. */
  private readonly witnesses = new WeakMap<ServerObject, Witnesses>();
  private readonly doubtful = new IndexList();
  private selection!: Selection;

  constructor(
    private readonly objects: WorldObjects,
    private readonly log: ChangeLog,
    private readonly peers: ReadonlySet<Peer>,
    private readonly baselines: Baselines,
    private readonly views: Views | null,
    private readonly problems: Problems,
  ) {
    objects.spawned.add((object) => this.add(object));
    objects.ownershipChanged.add((object) => this.reconsider(object));
    objects.sleepChanged.add((object) => this.reconsider(object));
    objects.despawning.add((object) => this.remove(object));
  }

  get isSteady(): boolean {
    return !this.views && this.asked.size === 0;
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
    if (this.commonIsStale) this.common.filter((index) => this.serials[index] !== 0);
    this.commonIsStale = false;
    if (this.returning.length === 0) return;
    for (const object of this.returning.splice(0)) {
      if (object.audience === "everyone" && this.asked.delete(object)) this.enterCommon(object.index);
    }
  }

  select(peer: Peer, selection: Selection): void {
    const { asked, views } = this;
    if (asked.size > 0) for (const object of asked) if (this.sees(peer, object)) selection.add(object.index, 0);
    if (this.common.count < this.objects.population.byID.size) this.selectOwned(peer, selection);
    if (views && peer.view) this.selectInView(peer, views, peer.view, selection);
  }

  sees(peer: Peer, object: ServerObject): boolean {
    if (!object.alive) return this.sawLast(object, peer);
    return this.isInView(peer, object) && this.admits(object.audience, peer, object);
  }

  sawLast(object: ServerObject, peer?: Peer): boolean {
    const witnesses = this.witnesses.get(object);
    return !witnesses || witnesses.everyone || (!!peer && witnesses.has(peer));
  }

  seesField(peer: Peer, object: ServerObject, field: Field): boolean {
    const witnesses = object.alive ? undefined : this.witnesses.get(object);
    if (!witnesses || typeof field.audience !== "function") return this.admits(field.audience, peer, object, field);
    return witnesses.sawField(peer, field);
  }

  admits(audience: Audience, peer: Peer, object: ServerObject, member?: { label: string }): boolean {
    if (typeof audience !== "function") return audience === "everyone" || object.isOwnedBy(peer);
    try {
      return isYes(audience(peer, object.instance));
    } catch (cause) {
      const what = `The audience of ${member?.label ?? `a ${object.schema.name}`}`;
      this.problems.once(member ?? object.schema, "audience", () => callbackFailed(what, cause));
      return false;
    }
  }

  /** Whether a peer has been sent an object, and has not been told of its going. */
  isKnownTo(peer: Peer, object: ServerObject): boolean {
    return !!this.baselines.get(peer.session)?.knows(object);
  }

  private add(object: ServerObject): void {
    const { index } = object;
    this.serials = fitted(this.serials, index);
    this.particular = fitted(this.particular, index);
    this.calls = fitted(this.calls, index);
    const placed = this.views?.places(object);
    if (placed) this.views?.add(object);
    if (object.audience === "everyone" && !placed) this.enterCommon(index);
  }

  private reconsider(object: ServerObject): void {
    const { index, audience } = object;
    this.particular[index] = object.asleep || audience !== "everyone" ? 1 : 0;
    if (audience !== "everyone") this.leaveCommon(index);
    if (this.serials[index] !== 0 || this.views?.places(object)) return;
    if (audience === "owner" && object.ownedBy !== "everyone") this.asked.delete(object);
    else this.asked.add(object);
    if (audience === "everyone") this.returning.push(object);
  }

  /** Notes who can see an object that is being despawned, as only they get its last values. */
  private remove(object: ServerObject): void {
    const { schema, index } = object;
    const common = this.serials[index] !== 0;
    this.views?.update(object);
    if (!common || schema.guarded) this.witnesses.set(object, this.findWitnesses(object, common));
    this.leaveCommon(index);
    this.asked.delete(object);
    if (this.views?.places(object)) this.views.remove(object);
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
        schema.guarded ? schema.fields.map((field) => this.seesField(peer, object, field)) : undefined,
      );
    };
    if (audience === "owner" && object.ownedBy !== "everyone") owner && ask(owner);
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

  private isInView(peer: Peer, object: ServerObject): boolean {
    if (!this.views?.places(object) || object.ownedBy === peer) return true;
    const distance = peer.view ? this.views.distance(object, peer.view) : Infinity;
    return distance <= 1 || (distance < Infinity && this.isKnownTo(peer, object));
  }

  private selectOwned(peer: Peer, selection: Selection): void {
    for (const object of this.objects.ownedBy(peer)) {
      if (this.serials[object.index] !== 0 || this.asked.has(object)) continue;
      if (this.admits(object.audience, peer, object)) selection.add(object.index, 0);
    }
  }

  private selectInView(peer: Peer, views: Views, view: View, selection: Selection): void {
    const { doubtful, log } = this;
    doubtful.count = 0;
    this.selection = selection;
    views.search(view, this.sift);
    for (let i = 0; i < doubtful.count; i++) {
      const object = log.object(doubtful.items[i]);
      if (object.ownedBy === peer || selection.has(object.index)) continue;
      if (object.asleep && !selection.roster.has(object.index)) {
        // A sleeper may have moved unnoticed, and must not be shown at a place that is out of view.
        views.update(object);
        if (!this.isInView(peer, object)) continue;
      }
      const distance = selection.ranked ? views.distance(object, view) : 0;
      if (this.admits(object.audience, peer, object)) selection.add(object.index, distance);
    }
  }

  /** Selects what was found, or leaves it in `doubtful`. In the margin, only what is on the roster already stays. */
  private readonly sift = (keys: Int32Array, distances: Float64Array, count: number): void => {
    const { selection, particular, doubtful } = this;
    const { roster } = selection;
    for (let i = 0; i < count; i++) {
      const index = keys[i];
      const distance = distances[i];
      if (distance > 1 && (distance === Infinity || !roster.has(index))) continue;
      if (particular[index] === 0) selection.add(index, distance);
      else doubtful.push(index);
    }
  };

  private enterCommon(index: number): void {
    this.serials[index] = ++this.lastSerial;
    this.common.push(index);
  }

  private leaveCommon(index: number): void {
    if (this.serials[index] === 0) return;
    this.serials[index] = 0;
    this.commonIsStale = true;
    this.removals++;
  }
}
