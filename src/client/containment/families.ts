import { guard } from "../../errors.js";
import { MAX_NESTING } from "../../protocol/record.js";
import { SetMap } from "../../util/set-map.js";
import { observe } from "../callbacks/watch.js";
import type { ClientObject } from "../state/client-object.js";
import type { DecodedFrame } from "../state/decoded-frame.js";
import type { Replica } from "../state/replica.js";

/** Which of a client's objects are inside which. */
export class Families {
  /** By the parent's ObjectID. */
  private readonly children = new SetMap<number, ClientObject>();

  constructor(private readonly replica: Replica) {}

  /** Call it when a frame's values are in, and before any of its callbacks. */
  update({ moves, arrivals, departures }: DecodedFrame): void {
    const { children, replica } = this;
    for (const [object, before] of moves.length > 0 ? moves.splice(0) : moves) {
      children.remove(before, object);
      // Its last values may name a parent that came and went unseen.
      if (object.rosters === 0 && object.parentID !== 0 && !replica.objects.has(object.parentID))
        object.parentID = before;
      if (object.parentID !== 0) children.add(object.parentID, object);
    }
    if (children.size === 0) return;
    for (const { id } of [...arrivals, ...departures]) for (const child of children.of(id)) replica.markChanged(child);
  }

  remove(object: ClientObject): void {
    this.children.remove(object.parentID, object);
  }

  /** Sorts parents before their children, or with −1, after them. */
  sort(objects: ClientObject[], order = 1): ClientObject[] {
    return this.children.size > 0 ? objects.sort((a, b) => order * (this.depthOf(a) - this.depthOf(b))) : objects;
  }

  parentOf(object: ClientObject): ClientObject | undefined {
    const parent = this.replica.objects.get(object.parentID);
    return parent && this.goesWith(object, parent) ? parent : undefined;
  }

  childrenOf(object: ClientObject): ClientObject[] {
    return [...this.children.of(object.id)]
      .filter((child) => this.goesWith(object, child) && !this.replica.isHidden(child))
      .sort((a, b) => a.id - b.id);
  }

  watch(object: ClientObject, listener: (parent: unknown, before: unknown) => unknown, immediate: boolean): () => void {
    const read = (): unknown => this.parentOf(object)?.instance ?? null;
    const tell = (before: unknown): unknown =>
      guard(this.replica.report, `A watcher of the parent of a ${object.schema.name}`, () => listener(last, before));
    let last = read();
    const stop = observe(object, {
      check() {
        const before = last;
        last = read();
        if (last !== before) tell(before);
      },
    });
    if (immediate) tell(null);
    return stop;
  }

  /** An object that is leaving keeps the relatives that leave with it, until they are destroyed. */
  private goesWith(object: ClientObject, relative: ClientObject): boolean {
    if (this.replica.objects.get(object.id) !== object) return false;
    return relative.alive || (!object.alive && relative.created);
  }

  private depthOf(object: ClientObject | undefined): number {
    let depth = 0;
    for (; object?.parentID && depth <= MAX_NESTING; depth++) object = this.replica.objects.get(object.parentID);
    return depth;
  }
}
