import { checkOption } from "../../errors.js";
import { type GroupName, isGroupName } from "../../schema/group.js";

/** The groups that one peer is in: a set that tells of its changes. */
export class PeerGroups extends Set<GroupName> {
  declare private readonly changed: (name: GroupName) => void;

  constructor(changed: (name: GroupName) => void) {
    super();
    Object.defineProperty(this, "changed", { value: changed });
  }

  override add(name: GroupName): this {
    checkOption(isGroupName(name), `peer.groups holds names, which are strings or numbers, not ${typeof name}s`);
    if (this.size < super.add(name).size) this.changed(name);
    return this;
  }

  override delete(name: GroupName): boolean {
    const had = super.delete(name);
    if (had) this.changed(name);
    return had;
  }

  override clear(): void {
    for (const name of this) this.delete(name);
  }
}
