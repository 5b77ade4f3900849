import { callbackFailed } from "../../errors.js";
import type { Field } from "../../schema/field.js";
import type { Audience } from "../../schema/synchronisable.js";
import { IndexList } from "../../util/arrays.js";
import type { Peer } from "../peer.js";
import type { Problems } from "../problems.js";
import type { Capturer } from "../state/capture.js";
import type { ChangeLog } from "../state/change-log.js";
import type { Roster } from "../state/roster.js";
import type { ServerObject } from "../state/server-object.js";
import { isYes } from "./audience.js";
import type { Finds } from "./finds.js";
import type { View } from "./interest.js";
import type { Views } from "./views.js";

/**
 * Decides who sees what. Objects that every peer has always seen are *common*, and peers in step share one encoding of
 * them. The rest are *personal*, and are worked out for each peer.
 */
export class Visibility {
  /** In order of spawning. `commonVersion` counts its changes. */
  readonly common = new IndexList();
  commonVersion = 0;
  private commonIsStale = false;
  /** Personal objects that no view decides on, and that someone besides their owner may see. */
  private readonly asked = new Set<ServerObject>();
  private readonly personal = new IndexList();
  private readonly doubtful = new IndexList();
  private readonly log: ChangeLog;

  constructor(
    readonly peers: ReadonlySet<Peer>,
    readonly views: Views | null,
    capturer: Capturer,
    private readonly problems: Problems,
  ) {
    this.log = capturer.log;
    if (views) capturer.refreshed = (object) => views.update(object);
  }

  add(object: ServerObject): void {
    const placed = this.views?.places(object);
    if (placed) this.views?.add(object);
    object.common = object.audience === "everyone" && !placed;
    if (object.common) {
      this.common.push(object.index);
      this.commonVersion++;
    }
    this.reconsider(object);
  }

  /** Call it when an object's audience or owner has changed. */
  reconsider(object: ServerObject): void {
    if (object.audience !== "everyone") this.leaveCommon(object);
    if (object.common || this.views?.places(object)) return;
    if (object.audience === "owner" && object.ownedBy !== "everyone") this.asked.delete(object);
    else this.asked.add(object);
  }

  /** Notes who can see an object that is being despawned, as only they get its last values. */
  remove(object: ServerObject): void {
    const { schema } = object;
    this.views?.update(object);
    if (!object.common || schema.restricted.length > 0 || schema.guarded) {
      object.witnesses = new Map();
      for (const peer of this.peers) {
        const { baseline, mailbag } = peer.session;
        const concerned =
          baseline.knows(object) || object.calledAt > this.log.tick || (object.calledAt > 0 && mailbag.hasCalls);
        if (!concerned || !this.sees(peer, object)) continue;
        object.witnesses.set(
          peer,
          schema.fields.map((field) => this.seesField(peer, object, field)),
        );
      }
    }
    this.leaveCommon(object);
    this.asked.delete(object);
    if (this.views?.places(object)) this.views.remove(object);
  }

  /** Has the next frame to each of an object's owners look at its restricted and writable fields. */
  tellOwners(object: ServerObject): void {
    if (object.schema.restricted.length === 0 && object.schema.writable.length === 0) return;
    if (object.ownedBy !== "everyone") object.ownedBy?.session.baseline.review(object);
    else for (const peer of this.peers) peer.session.baseline.review(object);
  }

  beginSend(touched: ServerObject[]): void {
    if (this.views) {
      this.views.updateAll();
      this.views.briefAll();
      for (const object of touched) if (object.asleep) this.views.update(object);
    }
    if (!this.commonIsStale) return;
    const { common, log } = this;
    let kept = 0;
    for (let i = 0; i < common.count; i++)
      if (log.object(common.items[i]).common) common.items[kept++] = common.items[i];
    common.count = kept;
    this.commonIsStale = false;
  }

  /** The personal objects that a peer sees now. The list is reused. */
  personalFor(peer: Peer): IndexList {
    const { personal, log, views } = this;
    personal.count = 0;
    personal.mark = log.nextMark();
    if (this.asked.size > 0) for (const object of this.asked) if (this.sees(peer, object)) this.include(object);
    for (const object of peer.session.owned) {
      if (object.common || this.asked.has(object)) continue;
      if (this.admits(object.audience, peer, object)) this.include(object);
    }
    if (views && peer.view) this.searchView(peer, views, peer.view);
    return personal;
  }

  sees(peer: Peer, object: ServerObject): boolean {
    if (!object.alive) return object.witnesses?.has(peer) ?? true;
    return this.isInView(peer, object) && this.admits(object.audience, peer, object);
  }

  seesField(peer: Peer, object: ServerObject, field: Field): boolean {
    if (object.alive) return this.admits(field.audience, peer, object, field);
    return object.witnesses
      ? object.witnesses.get(peer)?.[field.index] === true
      : field.audience === "everyone" || object.isOwnedBy(peer);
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

  private isInView(peer: Peer, object: ServerObject): boolean {
    if (!this.views?.places(object) || object.ownedBy === peer) return true;
    const distance = peer.view ? this.views.distance(object, peer.view) : Infinity;
    return distance <= 1 || (distance < Infinity && peer.session.baseline.knows(object));
  }

  private searchView(peer: Peer, views: Views, view: View): void {
    const { doubtful, log } = this;
    const { baseline } = peer.session;
    const roster = baseline.personal;
    const finds = views.search(view);
    baseline.place = finds.place;
    this.sift(finds, roster, peer.bytesPerSecond < Infinity);
    for (let i = 0; i < doubtful.count; i++) {
      const object = log.object(doubtful.items[i]);
      if (object.ownedBy === peer) continue;
      if (object.asleep && !roster.has(object)) {
        // A sleeper may have moved unnoticed, and must not be shown at a place that is out of view.
        views.update(object);
        if (!this.isInView(peer, object)) continue;
      }
      if (this.admits(object.audience, peer, object)) this.include(object, log.distances[object.index]);
    }
  }

  /** Parts finds into `personal` and `doubtful`. In the margin, only what is on the roster already stays. */
  private sift({ keys, distances, count }: Finds, roster: Roster, ranked: boolean): void {
    const { personal, doubtful } = this;
    const { mark } = personal;
    const { marks, particular, distances: distancesByIndex } = this.log;
    doubtful.count = 0;
    personal.reserve(count);
    const { items } = personal;
    let kept = personal.count;
    for (let i = 0; i < count; i++) {
      const index = keys[i];
      const distance = distances[i];
      if (marks[index] === mark || (distance > 1 && (distance === Infinity || !roster.hasIndex(index)))) continue;
      if (ranked) distancesByIndex[index] = distance;
      if (particular[index] === 0) {
        items[kept++] = index;
        marks[index] = mark;
      } else {
        doubtful.push(index);
      }
    }
    personal.count = kept;
  }

  private include({ index }: ServerObject, distance = 0): void {
    this.log.distances[index] = distance;
    this.log.marks[index] = this.personal.mark;
    this.personal.push(index);
  }

  private leaveCommon(object: ServerObject): void {
    if (!object.common) return;
    object.common = false;
    this.commonIsStale = true;
    this.commonVersion++;
  }
}
