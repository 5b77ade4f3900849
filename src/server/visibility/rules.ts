import type { Field } from "../../schema/field.js";
import { Group } from "../../schema/group.js";
import type { Audience } from "../../schema/synchronisable.js";
import type { Peer } from "../peer.js";
import type { Problems } from "../problems.js";
import type { Baselines } from "../state/baseline.js";
import type { ServerObject } from "../state/server-object.js";
import { isYes, reportAudience } from "./audience.js";
import type { Groups } from "./groups.js";
import type { Views } from "./views.js";

/** Whether one peer may see one object or field. A send finds the same answers for all pairs without asking for each. */
export class SightRules {
  /** Set during a send, when the game changes nothing, so that the groups of the last `refresh` hold. */
  frozen = false;

  constructor(
    private readonly baselines: Baselines,
    private readonly views: Views | null,
    private readonly groups: Groups,
    private readonly problems: Problems,
  ) {}

  /** For an object that is alive, and leaving `seesAll` aside. */
  sees(peer: Peer, object: ServerObject): boolean {
    return this.isPlacedFor(peer, object) && this.admits(peer, object);
  }

  /** Whether where an object is lets a peer see it. */
  isPlacedFor(peer: Peer, object: ServerObject): boolean {
    const { views } = this;
    if (object.directOwner === peer) return true;
    if (object.parent) return this.sees(peer, object.parent);
    if (views?.isContained(object)) return object.isOwnedBy(peer);
    if (!views?.places(object)) return true;
    const distance = peer.view ? views.distance(object, peer.view) : Infinity;
    return distance <= 1 || (distance < Infinity && this.isKnownTo(peer, object));
  }

  /** Whether the audience of an object, or of one of its fields, has a peer in it. */
  admits(peer: Peer, object: ServerObject, field?: Field): boolean {
    const { audience } = field ?? object;
    if (audience === "everyone") return true;
    if (!this.frozen || !(audience instanceof Group)) return this.isIn(audience, peer, object, field);
    return this.groups.membersOf(this.groups.lastName(audience, object, field)).has(peer);
  }

  isIn(audience: Audience, peer: Peer, object: ServerObject, member?: { label: string }): boolean {
    if (typeof audience === "string") return audience === "everyone" || object.isOwnedBy(peer);
    if (audience instanceof Group) return this.groups.membersOf(this.groups.ask(audience, object, member)).has(peer);
    try {
      return isYes(audience(peer, object.instance));
    } catch (cause) {
      reportAudience(this.problems, object, member, cause);
      return false;
    }
  }

  /** Whether a peer has been sent an object, and has not been told of its going. */
  isKnownTo(peer: Peer, object: ServerObject): boolean {
    return !!this.baselines.get(peer.session)?.knows(object);
  }
}
