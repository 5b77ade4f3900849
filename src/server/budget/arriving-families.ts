import type { Families } from "../containment/families.js";
import type { Baseline } from "../state/baseline.js";
import type { ChangeLog } from "../state/change-log.js";
import type { ServerObject } from "../state/server-object.js";

/** For one frame under a budget: which arrivals belong together. A child never arrives before its parent, nor its parent without it. */
export class ArrivingFamilies {
  /** Arrivals that cannot wait, for the sake of a relative. */
  readonly hurried = new Set<ServerObject>();
  /** What the personal and tracked rosters have been offered. */
  private readonly offered = new Set<ServerObject>();
  private readonly units = new Map<ServerObject, ServerObject[]>();

  constructor(
    private readonly families: Families,
    private readonly log: ChangeLog,
    private readonly baseline: Baseline,
    private readonly isCommon: (object: ServerObject) => boolean,
  ) {
    for (const { entering } of baseline.rosters.slice(1))
      for (let i = 0; i < entering.count; i++) this.offered.add(log.object(entering.items[i]));
  }

  /** The objects that can only arrive together with this one. All who are in it get the same list. */
  unitOf(object: ServerObject): ServerObject[] {
    let head = object;
    while (head.parent && this.arrives(head.parent)) head = head.parent;
    let unit = this.units.get(head);
    if (unit) return unit;
    unit = [head];
    for (const member of unit)
      for (const child of this.families.childrenOf(member)) if (this.arrives(child)) unit.push(child);
    this.units.set(head, unit);
    return unit;
  }

  /** The outermost object around this one that the peer has or is offered. */
  topOf(object: ServerObject): ServerObject {
    let top = object;
    while (top.parent && (this.baseline.knows(top.parent) || this.arrives(top.parent))) top = top.parent;
    return top;
  }

  /** For an object that is in this frame whatever the budget. */
  hurry(object: ServerObject): void {
    let first = object;
    while (!this.arrives(first)) {
      if (!first.parent || (first.alive && first !== object)) return;
      first = first.parent;
    }
    if (!this.hurried.has(first)) for (const member of this.unitOf(first)) this.hurried.add(member);
  }

  /** An object that the client has must not be left in a parent that it lacks. */
  hurryNewParents(): void {
    const { log } = this;
    for (const roster of this.baseline.rosters) {
      const { indexes, count, leaving } = roster;
      for (let place = 0, left = 0; place < count; place++) {
        const leaves = left < leaving.count && leaving.items[left] === place;
        if (leaves) left++;
        if (log.stamps[indexes[place]] <= roster.sinceAt(place)) continue;
        const object = log.object(indexes[place]);
        if (!leaves || this.offered.has(object) || this.isCommon(object)) this.hurry(object);
      }
    }
  }

  arrives(object: ServerObject): boolean {
    return (this.offered.has(object) || this.isCommon(object)) && !this.baseline.knows(object);
  }
}
