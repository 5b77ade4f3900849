import { callbackFailed } from "../../errors.js";
import type { Field } from "../../schema/field.js";
import type { Audience } from "../../schema/synchronisable.js";
import { IndexList } from "../../util/arrays.js";
import type { Peer } from "../peer.js";
import type { Problems } from "../problems.js";
import type { Capturer } from "../state/capture.js";
import type { Ledger } from "../state/change-log.js";
import type { Roster } from "../state/roster.js";
import type { Entry } from "../state/server-object.js";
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
  private readonly asked = new Set<Entry>();
  private readonly personal = new IndexList();
  private readonly doubtful = new IndexList();
  private readonly ledger: Ledger;

  constructor(
    readonly peers: ReadonlySet<Peer>,
    readonly views: Views | null,
    capturer: Capturer,
    private readonly problems: Problems,
  ) {
    this.ledger = capturer.ledger;
    if (views) capturer.refreshed = (entry) => views.update(entry);
  }

  add(entry: Entry): void {
    const placed = this.views?.places(entry);
    if (placed) this.views?.add(entry);
    entry.common = entry.audience === "everyone" && !placed;
    if (entry.common) {
      this.common.push(entry.index);
      this.commonVersion++;
    }
    this.reconsider(entry);
  }

  /** Call it when an object's audience or owner has changed. */
  reconsider(entry: Entry): void {
    if (entry.audience !== "everyone") this.leaveCommon(entry);
    if (entry.common || this.views?.places(entry)) return;
    if (entry.audience === "owner" && entry.ownedBy !== "everyone") this.asked.delete(entry);
    else this.asked.add(entry);
  }

  /** Notes who can see an object that is being despawned, as only they get its last values. */
  remove(entry: Entry): void {
    const { schema } = entry;
    this.views?.update(entry);
    if (!entry.common || schema.restricted.length > 0 || schema.guarded) {
      entry.witnesses = new Map();
      for (const peer of this.peers) {
        const { knowledge, mailbag } = peer.connection;
        const concerned =
          knowledge.knows(entry) || entry.calledAt > this.ledger.tick || (entry.calledAt > 0 && mailbag.hasCalls);
        if (!concerned || !this.sees(peer, entry)) continue;
        entry.witnesses.set(
          peer,
          schema.fields.map((field) => this.seesField(peer, entry, field)),
        );
      }
    }
    this.leaveCommon(entry);
    this.asked.delete(entry);
    if (this.views?.places(entry)) this.views.remove(entry);
  }

  /** Has the next frame to each of an object's owners look at its restricted and writable fields. */
  tellOwners(entry: Entry): void {
    if (entry.schema.restricted.length === 0 && entry.schema.writable.length === 0) return;
    if (entry.ownedBy !== "everyone") entry.ownedBy?.connection.knowledge.review(entry);
    else for (const peer of this.peers) peer.connection.knowledge.review(entry);
  }

  beginSend(touched: Entry[]): void {
    if (this.views) {
      this.views.updateAll();
      this.views.briefAll();
      for (const entry of touched) if (entry.asleep) this.views.update(entry);
    }
    if (!this.commonIsStale) return;
    const { common, ledger } = this;
    let kept = 0;
    for (let i = 0; i < common.count; i++)
      if (ledger.entry(common.items[i]).common) common.items[kept++] = common.items[i];
    common.count = kept;
    this.commonIsStale = false;
  }

  /** The personal objects that a peer sees now. The list is reused. */
  personalFor(peer: Peer): IndexList {
    const { personal, ledger, views } = this;
    personal.count = 0;
    personal.mark = ledger.nextMark();
    if (this.asked.size > 0) for (const entry of this.asked) if (this.sees(peer, entry)) this.include(entry);
    for (const entry of peer.connection.owned) {
      if (entry.common || this.asked.has(entry)) continue;
      if (this.admits(entry.audience, peer, entry)) this.include(entry);
    }
    if (views && peer.view) this.searchView(peer, views, peer.view);
    return personal;
  }

  sees(peer: Peer, entry: Entry): boolean {
    if (!entry.alive) return entry.witnesses?.has(peer) ?? true;
    return this.isInView(peer, entry) && this.admits(entry.audience, peer, entry);
  }

  seesField(peer: Peer, entry: Entry, field: Field): boolean {
    if (entry.alive) return this.admits(field.audience, peer, entry, field);
    return entry.witnesses
      ? entry.witnesses.get(peer)?.[field.index] === true
      : field.audience === "everyone" || entry.isOwnedBy(peer);
  }

  admits(audience: Audience, peer: Peer, entry: Entry, member?: { label: string }): boolean {
    if (typeof audience !== "function") return audience === "everyone" || entry.isOwnedBy(peer);
    try {
      return isYes(audience(peer, entry.object));
    } catch (cause) {
      const what = `The audience of ${member?.label ?? `a ${entry.schema.name}`}`;
      this.problems.once(member ?? entry.schema, "audience", () => callbackFailed(what, cause));
      return false;
    }
  }

  private isInView(peer: Peer, entry: Entry): boolean {
    if (!this.views?.places(entry) || entry.ownedBy === peer) return true;
    const distance = peer.view ? this.views.distance(entry, peer.view) : Infinity;
    return distance <= 1 || (distance < Infinity && peer.connection.knowledge.knows(entry));
  }

  private searchView(peer: Peer, views: Views, view: View): void {
    const { doubtful, ledger } = this;
    const { knowledge } = peer.connection;
    const roster = knowledge.personal;
    const finds = views.search(view);
    knowledge.place = finds.place;
    this.sift(finds, roster, peer.bytesPerSecond < Infinity);
    for (let i = 0; i < doubtful.count; i++) {
      const entry = ledger.entry(doubtful.items[i]);
      if (entry.ownedBy === peer) continue;
      if (entry.asleep && !roster.has(entry)) {
        // A sleeper may have moved unnoticed, and must not be shown at a place that is out of view.
        views.update(entry);
        if (!this.isInView(peer, entry)) continue;
      }
      if (this.admits(entry.audience, peer, entry)) this.include(entry, ledger.distances[entry.index]);
    }
  }

  /** Parts finds into `personal` and `doubtful`. In the margin, only what is on the roster already stays. */
  private sift({ keys, distances, count }: Finds, roster: Roster, ranked: boolean): void {
    const { personal, doubtful } = this;
    const { mark } = personal;
    const { marks, particular, distances: distancesByIndex } = this.ledger;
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

  private include({ index }: Entry, distance = 0): void {
    this.ledger.distances[index] = distance;
    this.ledger.marks[index] = this.personal.mark;
    this.personal.push(index);
  }

  private leaveCommon(entry: Entry): void {
    if (!entry.common) return;
    entry.common = false;
    this.commonIsStale = true;
    this.commonVersion++;
  }
}
