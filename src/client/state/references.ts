import { collectRefs, type Snapshot } from "../../codec/snapshot.js";
import type { Field } from "../../schema/field.js";
import type { Copy } from "./client-object.js";

const NONE: number[] = [];

/** Knows who refers to each ObjectID, so that an arrival or a departure costs only what it touches. */
export class ReferenceIndex {
  /** By target: each holder, and how many references to it that holder has. */
  private readonly holders = new Map<number, Map<Copy, number>>();

  /** Counts the times that a target which something refers to has come or gone. */
  flips = 0;
  /** The present frame's, by target, each with what references to it read before. */
  private readonly recent = new Map<number, { flip: number; before: object | null }[]>();

  /** Call it when a target has just come or gone. */
  noteFlip({ id, alive, object, created, rosters }: Copy): void {
    if (!this.holders.has(id)) return;
    // One that comes and goes in the same frame has come, as far as those that go with it are concerned.
    const arrives = alive || (!created && rosters === 0);
    this.recent.set(id, [...(this.recent.get(id) ?? []), { flip: ++this.flips, before: arrives ? null : object }]);
  }

  /** What a reference read when `flips` was `flipsSeen`. */
  targetBefore(id: number, flipsSeen: number, now: object | null): object | null {
    const flip = this.recent.get(id)?.find(({ flip }) => flip > flipsSeen);
    return flip ? flip.before : now;
  }

  forgetFlips(): void {
    if (this.recent.size > 0) this.recent.clear();
  }

  holdersOf(id: number): Iterable<Copy> {
    return this.holders.get(id)?.keys() ?? [];
  }

  /** Notes what a field refers to now. */
  update(copy: Copy, { index }: Field, snapshot: Snapshot): void {
    const before = copy.targets?.[index] ?? NONE;
    const after = typeof snapshot === "object" ? collectRefs(snapshot, []) : NONE;
    if (before.length + after.length === 0) return;
    let start = 0;
    let tail = 0;
    const shorter = Math.min(before.length, after.length);
    while (start < shorter && before[start] === after[start]) start++;
    while (start + tail < shorter && before.at(-1 - tail) === after.at(-1 - tail)) tail++;
    for (let i = start; i < after.length - tail; i++) this.count(after[i], copy, 1);
    for (let i = start; i < before.length - tail; i++) this.count(before[i], copy, -1);
    copy.targets ??= [];
    copy.targets[index] = after.length > 0 ? after : undefined;
  }

  remove(copy: Copy): void {
    for (const ids of copy.targets ?? []) for (const id of ids ?? NONE) this.count(id, copy, -1);
    copy.targets = null;
  }

  private count(id: number, copy: Copy, change: number): void {
    const holders = this.holders.get(id) ?? new Map<Copy, number>();
    const count = (holders.get(copy) ?? 0) + change;
    if (count > 0) holders.set(copy, count);
    else holders.delete(copy);
    if (holders.size > 0) this.holders.set(id, holders);
    else this.holders.delete(id);
  }
}
