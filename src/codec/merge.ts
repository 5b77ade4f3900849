import { Composite, equal, type Snapshot } from "./snapshot.js";

/** An entry that one of the three values does not have. */
export const MISSING = Symbol("missing");
export type Part = Snapshot | typeof MISSING;

function equalParts(a: Part, b: Part): boolean {
  return a === MISSING || b === MISSING ? a === b : equal(a, b);
}

/**
 * Joins two writers' edits of one value. Where they clash, the later stands. A path names a part of the value by the steps
 * that lead to it, so the path of a part starts with that of each part around it.
 */
export class Merge {
  /** The parts that the later write changed, and those of them in which it undid the earlier. */
  readonly changed: string[] = [];
  readonly clashes: string[] = [];
  private path = "";

  run(base: Snapshot, earlier: Snapshot, later: Snapshot): Snapshot {
    return this.part("", base, earlier, later) as Snapshot;
  }

  /** Without `divisible`, two changes to the part clash even if they are to different parts of it. */
  part(step: string | number, base: Part, earlier: Part, later: Part, divisible = true): Part {
    if (equalParts(base, later)) return earlier;
    const outer = this.path;
    this.path += `${step}\0`;
    const alone = equalParts(base, earlier);
    let merged: Snapshot;
    if (divisible && base instanceof Composite && earlier instanceof Composite && later instanceof Composite) {
      const { type } = base;
      if (earlier.type === type && later.type === type) merged = type.merge?.(base, earlier, later, this);
    }
    if (!merged) {
      this.changed.push(this.path);
      if (!alone && !equalParts(earlier, later)) this.clashes.push(this.path);
    }
    this.path = outer;
    return alone || !merged ? later : merged;
  }
}
