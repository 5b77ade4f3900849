import { makeTags } from "../util/tags.js";
import { equal, forEachComposite, isObject, type Snapshot } from "./snapshot.js";

/*
 * A receiver edits in place only what is the field's own. Anything else may be a constant, or lie in another field too,
 * and is replaced. This file keeps track, for the whole process, of which of the game's values are whose.
 */

const LONGEST_SEARCH = 64;

/** One field of one object. */
export class Holder {
  constructor(
    /** Null once the object has gone. */
    public instance: object | null,
    private readonly name: string,
  ) {}

  /** Whether the field may still have a value that it once had. The search is short, and says yes if it is cut off. */
  mayHave(value: object): boolean {
    const parts = this.instance ? [(this.instance as Record<string, unknown>)[this.name]] : [];
    for (const part of parts) {
      if (part === value) return true;
      if (!isObject(part) || ArrayBuffer.isView(part)) continue;
      for (const inner of Symbol.iterator in part ? (part as Iterable<unknown>) : Object.values(part)) {
        if (parts.push(inner) > LONGEST_SEARCH) return true;
      }
    }
    return false;
  }
}

/** Stands for any field that never receives a value here. Nothing is noted for it, unless another field has the value. */
export const SENDER = /* @__PURE__ */ new Holder(null, "");
const IN_SAMPLE = /* @__PURE__ */ new Holder(null, "");
const IN_SEVERAL = /* @__PURE__ */ new Holder(null, "");

/** Values that their field may edit. */
export const owners = /* @__PURE__ */ makeTags<Holder>();
/** Values that no field may edit, and where they are. */
const borrowers = /* @__PURE__ */ new WeakMap<object, Holder>();

export function isInSample(value: object): boolean {
  return borrowers.get(value) === IN_SAMPLE;
}

export function isShared(value: object): boolean {
  const borrower = borrowers.get(value);
  return borrower === IN_SAMPLE || borrower === IN_SEVERAL;
}

export function markShared(value: object): void {
  owners.set(value, undefined);
  if (!isInSample(value)) borrowers.set(value, IN_SEVERAL);
}

/** Any other instance that has one of a sample's values got it from a constant. */
export function markSample(captured: Snapshot): void {
  for (const value of instancesOf(captured)) {
    owners.set(value, undefined);
    borrowers.set(value, IN_SAMPLE);
    if (ArrayBuffer.isView(value)) borrowers.set(value.buffer, IN_SAMPLE);
  }
}

export function instancesOf(snapshot: Snapshot): Set<object> {
  const instances = new Set<object>();
  forEachComposite(snapshot, ({ live }) => void (live && instances.add(live)));
  return instances;
}

/** Takes from a field the values that it had and no longer has. */
export function disown(had: Set<object>, has: Set<object>, holder: Holder): void {
  for (const value of had) if (!has.has(value) && owners.get(value) === holder) owners.set(value, undefined);
}

/** A value has been found in a field. With `edited`, it was there before with other content. */
export function noteValue(value: object, holder: Holder, edited: boolean): void {
  const owner = owners.get(value);
  if (owner === holder) return;
  const last = owner ?? borrowers.get(value);
  if (last === IN_SAMPLE || last === IN_SEVERAL) return;
  if (last && last !== holder && last.mayHave(value)) {
    markShared(value);
  } else if (holder !== SENDER && edited) {
    owners.set(value, holder);
  } else {
    if (owner) owners.set(value, undefined);
    if (holder !== SENDER) borrowers.set(value, holder);
  }
}

/**
 * Gives a field the parts of a new instance's value that its constructor made afresh: nothing else has been seen with
 * them. A value that differs from the sample's could as well have been picked from a table of constants, so it is left.
 */
export function adoptFresh(captured: Snapshot, sample: Snapshot, holder: Holder): void {
  if (!equal(captured, sample)) return;
  forEachComposite(captured, (part) => {
    const value = part.live as object;
    // A new view of an old buffer is no fresher than the buffer.
    const isView = ArrayBuffer.isView(value) && isInSample(value.buffer);
    if (isView || owners.get(value) || borrowers.has(value)) markShared(value);
    else owners.set(value, holder);
    return !!owners.get(value);
  });
}

/** Stops a field from editing a value that it has in two places. */
export function markRepeats(snapshot: Snapshot): void {
  const seen = new Set<object>();
  forEachComposite(snapshot, ({ instance }) => {
    if (instance && seen.size === seen.add(instance).size) markShared(instance);
  });
}
