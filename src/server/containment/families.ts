import { SyncError } from "../../errors.js";
import { MAX_NESTING } from "../../protocol/record.js";
import { bindingOf } from "../../schema/binding.js";
import { isSynchronisable, nameOf } from "../../schema/synchronisable.js";
import { fitted } from "../../util/arrays.js";
import { Hook } from "../../util/hook.js";
import { SetMap } from "../../util/set-map.js";
import type { WorldObjects } from "../state/objects.js";
import type { ServerObject } from "../state/server-object.js";

/** Which objects are inside which. */
export class Families {
  /** An object's parent has changed. */
  readonly moved = new Hook<[ServerObject]>();
  private readonly children = new SetMap<ServerObject, ServerObject>();
  /** By object index, so that a send need not look up the many objects that have none. */
  private counts = new Int32Array();
  /** The stamp of each object's last change of parent. */
  private readonly movedAt = new Map<ServerObject, number>();

  constructor(private readonly objects: WorldObjects) {
    objects.spawned.add((object) => this.link(object));
    objects.despawning.add((object) => {
      this.unlink(object);
      if (this.movedAt.size > 0) this.movedAt.delete(object);
    });
    objects.aboutToDespawn.add((object) => {
      // A child's `destroy()` may put other objects in.
      while (object.alive && this.hasChildren(object.index))
        for (const child of this.childrenOf(object)) objects.despawn(child);
    });
  }

  get isEmpty(): boolean {
    return this.children.size === 0;
  }

  hasChildren(index: number): boolean {
    return index < this.counts.length && this.counts[index] > 0;
  }

  childrenOf(object: ServerObject): ReadonlySet<ServerObject> {
    return this.children.of(object);
  }

  hasMoved(object: ServerObject, since: number): boolean {
    return object.teleportedAt > since && (this.movedAt.get(object) ?? 0) > since;
  }

  /** The object of an instance that is to be the parent of `child`, or of one that is being spawned. */
  checkParent(instance: unknown, child?: ServerObject): ServerObject | null {
    if (instance === null) return null;
    const parent = this.objects.find(instance);
    if (!parent) throw unfitParent(instance);
    let depth = child ? this.heightOf(child) : 0;
    for (let above: ServerObject | null = parent; above; above = above.parent, depth++) {
      if (above !== child) continue;
      const where = parent === child ? "itself" : `a ${parent.schema.name} that is inside it`;
      throw new SyncError("parent-cycle", `A ${child.schema.name} cannot be put inside ${where}`);
    }
    if (depth > MAX_NESTING)
      throw new SyncError(
        "too-deep",
        `This ${parent.schema.name} cannot be the parent: objects nest ${MAX_NESTING} deep at most`,
      );
    return parent;
  }

  setParent(object: ServerObject, parent: ServerObject | null): void {
    if (parent === object.parent) return;
    this.unlink(object);
    object.parent = parent;
    this.link(object);
    this.moved.emit(object);
    this.objects.jump(object);
    this.movedAt.set(object, object.teleportedAt);
  }

  private heightOf(object: ServerObject): number {
    let height = 0;
    for (const child of this.childrenOf(object)) height = Math.max(height, 1 + this.heightOf(child));
    return height;
  }

  private link(object: ServerObject): void {
    const { parent } = object;
    if (!parent) return;
    this.children.add(parent, object);
    this.counts = fitted(this.counts, parent.index);
    this.counts[parent.index]++;
  }

  private unlink(object: ServerObject): void {
    const { parent } = object;
    if (!parent) return;
    this.children.remove(parent, object);
    this.counts[parent.index]--;
  }
}

function unfitParent(instance: unknown): SyncError {
  const name = nameOf(instance);
  if (bindingOf(instance)?.alive)
    return new SyncError("other-world", `The parent, a ${name}, is of another world, or is a client's copy`);
  if (!isSynchronisable(instance))
    return new SyncError("not-spawned", `A parent is a spawned object or null, not ${name}`);
  return new SyncError(
    "not-spawned",
    `The parent, a ${name}, has ${bindingOf(instance) ? "been despawned" : "not been spawned"}`,
  );
}
