import { Group, type GroupName } from "../../schema/group.js";
import { fitted, IndexList } from "../../util/arrays.js";
import { SetMap } from "../../util/set-map.js";
import type { Families } from "../containment/families.js";
import type { Peer } from "../peer.js";
import type { ServerObject } from "../state/server-object.js";
import type { Groups } from "./groups.js";
import type { Views } from "./views.js";

/** How a send finds the peers that see an object: it is for all of them, is looked for anew, or is tracked through events. */
export const COMMON = 0;
export const PERSONAL = 1;
export const TRACKED = 2;

/** Sorts objects by what decides who sees them, into the lists from which a send selects. */
export class Sorter {
  /** By object index. */
  kinds = new Uint8Array();
  /** By object index: whether it takes more than a view to be seen, as it has an audience or sleeps. */
  particular = new Uint8Array();
  /** As a `Selector` has them. */
  readonly common = new IndexList();
  serials = new Float64Array();
  removals = 0;
  /** Personal objects that no view decides on: each peer has to be asked about them. */
  readonly asked = new Set<ServerObject>();
  /** Personal objects that their owners see without a view. */
  readonly own = new SetMap<Peer, ServerObject>();
  /** Tracked objects that are not found through an owner or a parent that only some see: by group, or else under `null`. */
  readonly roots = new SetMap<GroupName | null, ServerObject>();
  trackedCount = 0;
  /** What has happened to objects that are or were tracked, before the present send and since. */
  events: ServerObject[] = [];
  private newEvents: ServerObject[] = [];
  /** Takes each object out of the list that it is in. */
  private readonly listings = new Map<ServerObject, () => void>();
  private lastSerial = 0;
  private commonIsStale = false;
  /** Objects that have become common since the last send. The list may still have them from before. */
  private readonly returning: ServerObject[] = [];

  constructor(
    private readonly families: Families,
    private readonly views: Views | null,
    private readonly groups: Groups,
  ) {}

  add(object: ServerObject): void {
    const { index } = object;
    this.serials = fitted(this.serials, index);
    this.kinds = fitted(this.kinds, index);
    this.particular = fitted(this.particular, index);
    this.kinds[index] = PERSONAL;
    if (this.kindOf(object) === COMMON) this.enterCommon(index);
  }

  /** Call it when an object's owner, audience, group, parent or sleep has changed. */
  sort(object: ServerObject): void {
    const { index } = object;
    const before = this.kinds[index];
    const kind = this.kindOf(object);
    this.particular[index] = object.asleep || object.audience !== "everyone" ? 1 : 0;
    this.setKind(object, kind);
    if (kind !== COMMON) this.list(object, kind);
    else if (this.serials[index] === 0) this.returning.push(object);
    if (kind !== before && this.families.hasChildren(index))
      for (const child of this.families.childrenOf(object)) this.sort(child);
  }

  remove(object: ServerObject): void {
    this.setKind(object, PERSONAL);
  }

  prepare(): void {
    if (this.events.length + this.newEvents.length > 0) [this.events, this.newEvents] = [this.newEvents, []];
    if (this.commonIsStale) this.common.filter((index) => this.serials[index] !== 0);
    this.commonIsStale = false;
    if (this.returning.length === 0) return;
    for (const { alive, index } of this.returning.splice(0))
      if (alive && this.kinds[index] === COMMON && this.serials[index] === 0) this.enterCommon(index);
  }

  private kindOf(object: ServerObject): number {
    const { audience, parent } = object;
    if (parent) return audience === "everyone" && this.kinds[parent.index] === COMMON ? COMMON : TRACKED;
    if (this.views?.places(object)) return PERSONAL;
    if (this.views?.isContained(object) || audience instanceof Group) return TRACKED;
    if (audience === "everyone") return COMMON;
    return audience === "owner" && object.identity !== null ? TRACKED : PERSONAL;
  }

  private setKind(object: ServerObject, kind: number): void {
    const { index } = object;
    const before = this.kinds[index];
    this.kinds[index] = kind;
    this.trackedCount += Number(kind === TRACKED) - Number(before === TRACKED);
    if (kind === TRACKED || before === TRACKED) this.newEvents.push(object);
    if (this.listings.size > 0) {
      this.listings.get(object)?.();
      this.listings.delete(object);
    }
    if (kind === COMMON || this.serials[index] === 0) return;
    this.serials[index] = 0;
    this.commonIsStale = true;
    this.removals++;
  }

  private list(object: ServerObject, kind: number): void {
    const { audience, parent, directOwner } = object;
    const forOwner =
      object.ownedBy !== "everyone" && (audience === "owner" || (!parent && !!this.views?.isContained(object)));
    if (kind === TRACKED) {
      if (forOwner || (parent && this.kinds[parent.index] !== COMMON)) return;
      const name = audience instanceof Group ? this.groups.lastName(audience, object) : null;
      this.listIn(this.roots, name, object);
    } else if (forOwner || this.views?.places(object)) {
      if (directOwner) this.listIn(this.own, directOwner, object);
    } else {
      this.asked.add(object);
      this.listings.set(object, () => this.asked.delete(object));
    }
  }

  private listIn<Key>(lists: SetMap<Key, ServerObject>, key: Key, object: ServerObject): void {
    lists.add(key, object);
    this.listings.set(object, () => lists.remove(key, object));
  }

  private enterCommon(index: number): void {
    this.kinds[index] = COMMON;
    this.serials[index] = ++this.lastSerial;
    this.common.push(index);
  }
}
