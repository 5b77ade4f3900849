import { collectRefs, type Snapshot } from "../../codec/snapshot.js";
import type { Field } from "../../schema/field.js";
import type { ClientObject } from "./client-object.js";

const NONE: number[] = [];

/** Knows who refers to each ObjectID, so that an arrival or a departure costs only what it touches. */
export class ReferenceIndex {
  /** By target: each referrer, and how many references to it that one has. */
  private readonly referrers = new Map<number, Map<ClientObject, number>>();
  /** By referrer and field index: the IDs that the field refers to. */
  private readonly targets = new Map<ClientObject, (number[] | undefined)[]>();

  /** Counts the times that a target which something refers to has come or gone. */
  flips = 0;
  /** The present frame's, by target, each with what references to it read before. */
  private readonly recent = new Map<number, { flip: number; before: object | null }[]>();

  /** Call it when a target has just come or gone. */
  noteFlip({ id, alive, instance, created, rosters }: ClientObject): void {
    if (!this.referrers.has(id)) return;
    // One that comes and goes in the same frame has come, as far as those that go with it are concerned.
    const arrives = alive || (!created && rosters === 0);
    this.recent.set(id, [...(this.recent.get(id) ?? []), { flip: ++this.flips, before: arrives ? null : instance }]);
  }

  /** What a reference read when `flips` was `flipsSeen`. */
  targetBefore(id: number, flipsSeen: number, now: object | null): object | null {
    const flip = this.recent.get(id)?.find(({ flip }) => flip > flipsSeen);
    return flip ? flip.before : now;
  }

  forgetFlips(): void {
    if (this.recent.size > 0) this.recent.clear();
  }

  referrersOf(id: number): Iterable<ClientObject> {
    return this.referrers.get(id)?.keys() ?? [];
  }

  refers(object: ClientObject, { index }: Field): boolean {
    return !!this.targets.get(object)?.[index];
  }

  /** Notes what a field refers to now. */
  update(object: ClientObject, { index }: Field, snapshot: Snapshot): void {
    const targets = this.targets.get(object);
    const before = targets?.[index] ?? NONE;
    const after = typeof snapshot === "object" ? collectRefs(snapshot, []) : NONE;
    if (before.length + after.length === 0) return;
    let start = 0;
    let tail = 0;
    const shorter = Math.min(before.length, after.length);
    while (start < shorter && before[start] === after[start]) start++;
    while (start + tail < shorter && before.at(-1 - tail) === after.at(-1 - tail)) tail++;
    for (let i = start; i < after.length - tail; i++) this.count(after[i], object, 1);
    for (let i = start; i < before.length - tail; i++) this.count(before[i], object, -1);
    if (!targets) this.targets.set(object, []);
    (this.targets.get(object) as unknown[])[index] = after.length > 0 ? after : undefined;
  }

  remove(object: ClientObject): void {
    for (const ids of this.targets.get(object) ?? []) for (const id of ids ?? NONE) this.count(id, object, -1);
    this.targets.delete(object);
  }

  private count(id: number, object: ClientObject, change: number): void {
    const referrers = this.referrers.get(id) ?? new Map<ClientObject, number>();
    const count = (referrers.get(object) ?? 0) + change;
    if (count > 0) referrers.set(object, count);
    else referrers.delete(object);
    if (referrers.size > 0) this.referrers.set(id, referrers);
    else this.referrers.delete(id);
  }
}
