import { isPlainObject } from "../../codec/snapshot.js";
import { checkKeys, checkOption } from "../../errors.js";
import { isGroupName } from "../../schema/group.js";
import { type Identity, nameOf } from "../../schema/synchronisable.js";
import { SetMap } from "../../util/set-map.js";
import type { Peer } from "../peer.js";
import type { Peers } from "../peers/peers.js";
import type { Title, WorldObjects } from "../state/objects.js";
import type { Owner, ServerObject } from "../state/server-object.js";

/** Who may write an object's `toServer` and `bidirectional` fields. */
export type OwnerOption = Peer | { identity: Identity } | "everyone" | null;

/** Objects that belong to a player and not to one visit: each is handed to the peer that has its identity. */
export class Identities {
  private readonly property = new SetMap<Identity, ServerObject>();

  constructor(
    objects: WorldObjects,
    private readonly peers: Peers,
  ) {
    objects.identityChanged.add((object, before) => {
      if (before !== null) this.property.remove(before, object);
      if (object.identity !== null) this.property.add(object.identity, object);
    });
    objects.despawning.add((object) => object.identity !== null && this.property.remove(object.identity, object));
    peers.joined.add((owner) => {
      const { identity } = owner;
      if (identity !== undefined)
        for (const object of this.property.of(identity)) objects.setOwner(object, { owner, identity });
    });
  }

  propertyOf(owner: { identity: Identity }): ReadonlySet<ServerObject> {
    return this.property.of(identityIn(owner));
  }

  titleOf(owner: OwnerOption = null): Title {
    if (!isPlainObject(owner)) return { owner: owner as Owner, identity: null };
    const identity = identityIn(owner);
    const peer = this.peers.identities.get(identity);
    return { owner: peer?.identity === identity ? peer : null, identity };
  }
}

function identityIn(owner: { identity?: unknown }): Identity {
  checkKeys("An owner", owner, ["identity"]);
  const { identity } = owner;
  checkOption(
    isGroupName(identity) && identity !== "",
    `An owner's identity is the string or number that identify returns for a player, not ${identity === "" ? "an empty string" : nameOf(identity)}`,
  );
  return identity;
}
