import { Group, type GroupName } from "../../schema/group.js";
import type { Peer } from "../peer.js";
import type { ServerObject } from "../state/server-object.js";
import type { Groups } from "./groups.js";
import type { SightRules } from "./rules.js";
import type { Views } from "./views.js";

/** Why a peer sees an object, or does not. */
export interface Explanation {
  visible: boolean;
  /** What decides it. `contained` is for an object of a contained class that has no parent. */
  reason: "not-spawned" | "sees-all" | "audience" | "owner" | "parent" | "contained" | "view" | "global";
  /** The same for people. */
  text: string;
}

/** Follows `SightRules.sees` step by step. */
export function explainSight(
  rules: SightRules,
  groups: Groups,
  views: Views | null,
  peer: Peer,
  object: ServerObject,
): Explanation {
  const { parent, audience } = object;
  if (peer.seesAll) return { visible: true, reason: "sees-all", text: "the peer has seesAll" };
  if (!rules.admits(peer, object)) {
    const text =
      audience instanceof Group
        ? describeGroup(groups.ask(audience, object), peer)
        : audience === "owner"
          ? `its audience is "owner", and ${describeOwner(object)}`
          : "its audience function says no";
    return { visible: false, reason: "audience", text };
  }
  if (object.directOwner === peer) return { visible: true, reason: "owner", text: "it is the peer's own" };
  if (parent) {
    const { visible, text } = explainSight(rules, groups, views, peer, parent);
    return {
      visible,
      reason: "parent",
      text: `it is inside ${parent.schema.name} ${parent.id}, which is ${visible ? "seen" : "hidden"}: ${text}`,
    };
  }
  if (views?.isContained(object)) {
    const text = `its class is contained and it has no parent, so only its owner sees it, and ${describeOwner(object)}`;
    return { visible: object.isOwnedBy(peer), reason: "contained", text };
  }
  if (!views?.places(object)) return { visible: true, reason: "global", text: "it needs no view" };
  if (!peer.view) return { visible: false, reason: "view", text: "the peer has no view" };
  views.update(object);
  const visible = rules.isPlacedFor(peer, object);
  return {
    visible,
    reason: "view",
    text: views.explain(object, peer.view) ?? `it is ${visible ? "in" : "outside"} the view`,
  };
}

function describeGroup(name: GroupName | null, { groups }: Peer): string {
  if (name === null) return "its group's function names no group";
  return `it is for the group ${JSON.stringify(name)}, and the peer's groups are ${JSON.stringify([...groups])}`;
}

function describeOwner({ ownedBy, identity }: ServerObject): string {
  if (ownedBy) return ownedBy === "everyone" ? "everyone owns it" : `peer ${ownedBy.id} owns it`;
  return identity === null ? "it has no owner" : `no peer has its owner's identity, ${JSON.stringify(identity)}`;
}
