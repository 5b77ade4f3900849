import { group } from "../../schema/group.js";
import type { Peer } from "../peer.js";
import type { WorldObjects } from "../state/objects.js";
import type { ServerObject } from "../state/server-object.js";
import type { Families } from "./families.js";

/** For an object whose own audience may hide it from its owner. A group with a name can be saved. */
const NOBODY = group("synchronisable:nobody");

/** Despawns that a peer causes. Unlike the game's own, they destroy nobody else's property. */
export class Removals {
  constructor(
    private readonly objects: WorldObjects,
    private readonly families: Families,
  ) {}

  despawnFor(peer: Peer, object: ServerObject): void {
    this.despawn(object, (inside) => (inside.ownedBy ? inside.ownedBy !== peer : inside.identity !== null));
  }

  /** Despawns what was spawned for a peer that has left, and leaves the rest of its objects without an owner. */
  seeOut(peer: Peer): void {
    const { objects } = this;
    const owned = objects.ownedBy(peer);
    const stays = (inside: ServerObject): boolean =>
      inside.identity !== null ||
      (inside.ownedBy === peer ? objects.onOwnerLeave.get(inside) === "keep" : !!inside.ownedBy);
    for (const object of owned) {
      if (object.spawnedFor !== peer || object.identity !== null) continue;
      // What it has put somewhere shares the fate of that place, unless the game has said otherwise.
      if (!object.parent || objects.onOwnerLeave.get(object) === "despawn") this.despawn(object, stays);
    }
    for (const object of owned) objects.setOwner(object, { owner: null, identity: object.identity });
  }

  private despawn(object: ServerObject, stays: (inside: ServerObject) => boolean): void {
    let wasPrivate = false;
    for (let above = object.parent; above; above = above.parent) wasPrivate ||= above.audience !== "everyone";
    this.detach(object, stays, wasPrivate);
    this.objects.despawn(object);
  }

  /** What an audience around it has kept from others must not become public because somebody has left. */
  private detach(object: ServerObject, stays: (inside: ServerObject) => boolean, wasPrivate: boolean): void {
    const isPrivate = wasPrivate || object.audience !== "everyone";
    for (const child of this.families.childrenOf(object)) {
      if (!stays(child)) {
        this.detach(child, stays, isPrivate);
        continue;
      }
      this.families.setParent(child, null);
      if (isPrivate) this.objects.setAudience(child, typeof child.audience === "string" ? "owner" : NOBODY);
    }
  }
}
