import type { Field } from "../../schema/field.js";
import { Group, type GroupName, isGroupName } from "../../schema/group.js";
import type { Registry } from "../../schema/registry.js";
import { type Audience, nameOf, type Synchronisable } from "../../schema/synchronisable.js";
import { Hook } from "../../util/hook.js";
import { SetMap } from "../../util/set-map.js";
import type { Peer } from "../peer.js";
import type { Problems } from "../problems.js";
import type { WorldObjects } from "../state/objects.js";
import type { ServerObject } from "../state/server-object.js";
import { reportAudience } from "./audience.js";

/** In an object's list of names, its own audience has the first place, and its fields' have those after. */
const OWN = 0;
const NO_PEERS: Iterable<Peer>[] = [];

/** Who is in which group, and which groups each object is for. */
export class Groups {
  /** The group of an object has changed; that of one of its fields has, and these peers may gain or lose it. */
  readonly objectRegrouped = new Hook<[ServerObject]>();
  readonly fieldRegrouped = new Hook<[ServerObject, Iterable<Peer>]>();
  /** The peers with `seesAll`. */
  readonly seeingAll = new Set<Peer>();
  private readonly members = new SetMap<GroupName | null, Peer>();
  private readonly versions = new Map<Peer, number>();
  /** For the objects that have a function for a group: the names that they gave at the last send. */
  private readonly names = new Map<ServerObject, (GroupName | null)[]>();
  /** By ClassID less one: the fields whose audience is a group. */
  private readonly fields: Field[][];
  private readonly asksFields: boolean[];

  constructor(
    objects: WorldObjects,
    { schemas }: Registry,
    private readonly peers: ReadonlySet<Peer>,
    private readonly problems: Problems,
  ) {
    this.fields = schemas.map(({ fields }) => fields.filter(({ audience }) => audience instanceof Group));
    this.asksFields = this.fields.map((fields) => fields.some(({ audience }) => isAsked(audience)));
    objects.ownershipChanged.add((object) => {
      if (!isAsked(object.audience) && !this.asksFields[object.classID - 1]) this.forget(object);
      else if (!this.names.has(object)) this.names.set(object, []);
    });
    objects.despawning.add((object) => this.forget(object));
  }

  /** Whether groups can change only when the library is told. */
  get isSteady(): boolean {
    return this.names.size === 0;
  }

  membersOf(name: GroupName | null): ReadonlySet<Peer> {
    return this.members.of(name);
  }

  versionOf(peer: Peer): number {
    return this.versions.size === 0 ? 0 : (this.versions.get(peer) ?? 0);
  }

  noteChange(peer: Peer, name?: GroupName): void {
    if (!this.peers.has(peer)) return;
    this.versions.set(peer, this.versionOf(peer) + 1);
    if (name === undefined) this.seeingAll[peer.seesAll ? "add" : "delete"](peer);
    else this.members[peer.groups.has(name) ? "add" : "remove"](name, peer);
  }

  removePeer(peer: Peer): void {
    if (!this.versions.delete(peer)) return;
    this.seeingAll.delete(peer);
    for (const name of peer.groups) this.members.remove(name, peer);
  }

  /** Asks each object for its groups. Sleepers are asked too, or one would go on being sent to the wrong side. */
  refresh(): void {
    if (this.names.size > 0) this.names.forEach(this.refreshObject);
  }

  /** The group of an object, or of one of its fields, as of the last `refresh`. */
  lastName({ name }: Group<Synchronisable>, object: ServerObject, field?: Field): GroupName | null {
    return typeof name === "function" ? (this.names.get(object)?.[field ? field.index + 1 : OWN] ?? null) : name;
  }

  /** The group that an audience means for an object now. */
  ask({ name }: Group<Synchronisable>, object: ServerObject, member?: { label: string }): GroupName | null {
    if (typeof name !== "function") return name;
    try {
      const answer = name(object.instance) ?? null;
      if (answer === null || isGroupName(answer)) return answer;
      throw new TypeError(`a group's function must give a string, a number or null, not a ${nameOf(answer)}`);
    } catch (cause) {
      reportAudience(this.problems, object, member, cause);
      return null;
    }
  }

  viewersOfFields(object: ServerObject): Iterable<Peer>[] {
    const fields = this.fields[object.classID - 1];
    if (fields.length + this.seeingAll.size === 0) return NO_PEERS;
    const names = fields.map((field) => this.lastName(field.audience as Group<Synchronisable>, object, field));
    return [this.seeingAll, ...Array.from(new Set(names), (name) => this.membersOf(name))];
  }

  private forget(object: ServerObject): void {
    if (this.names.size > 0) this.names.delete(object);
  }

  private readonly refreshObject = (names: (GroupName | null)[], object: ServerObject): void => {
    const own = isAsked(object.audience) ? this.ask(object.audience, object) : null;
    if (own !== names[OWN]) {
      names[OWN] = own;
      this.objectRegrouped.emit(object);
    }
    const fields = this.fields[object.classID - 1];
    for (let i = 0; i < fields.length; i++) {
      const field = fields[i];
      const before = names[field.index + 1];
      const name = this.ask(field.audience as Group<Synchronisable>, object, field);
      if (name === before) continue;
      names[field.index + 1] = name;
      // At first nobody has the object.
      if (before !== undefined)
        for (const each of [before, name]) this.fieldRegrouped.emit(object, this.membersOf(each));
    }
  };
}

function isAsked(audience: Audience): audience is Group<Synchronisable> {
  return audience instanceof Group && typeof audience.name === "function";
}
