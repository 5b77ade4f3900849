import type { BitWriter } from "../../codec/bit-writer.js";
import { Composite, NO_ITEMS, type Snapshot } from "../../codec/snapshot.js";
import type { SlotValue } from "../../protocol/state-table.js";
import { fitted } from "../../util/arrays.js";
import type { ServerObject } from "./server-object.js";

/** A value with fewer items than this is cheap to send whole. */
const WORTH_KEEPING = 32;

/** What a slot held for the peers that have its object up to a tick from `from` and before `until`. */
export interface Version {
  readonly object: ServerObject;
  readonly slot: number;
  readonly from: number;
  readonly until: number;
  readonly value: Composite;
  /** The memory that only it keeps, once it has outlived a send. */
  bytes: number;
  needed: boolean;
  /** The change from it to `to`. Peers that fell behind together catch up together. */
  change: { to: Snapshot; bits: BitWriter } | null;
}

/**
 * Earlier values of large collections, for as long as some peer has one of them. A peer that is behind is sent the change
 * from the very value that it has to the present one, which tells it nothing of those in between.
 */
export class History {
  private readonly byObject = new Map<ServerObject, Version[]>();
  /** Those that have outlived a send, oldest first, and those that have yet to. */
  private readonly kept = new Set<Version>();
  private fresh: Version[] = [];
  private bytes = 0;
  /** By object index: 1 if it may have versions. */
  private marks = new Uint8Array();

  constructor(private readonly mostBytes: number) {}

  get hasFresh(): boolean {
    return this.fresh.length > 0;
  }

  get isEmpty(): boolean {
    return this.byObject.size === 0;
  }

  /** Call it before a slot whose last change was stamped `from` takes another. */
  note(object: ServerObject, slot: number, value: Composite, from: number, until: number): void {
    if (from === until || object.uncaptured || !isLarge(value)) return;
    const version = { object, slot, from, until, value, bytes: 0, needed: false, change: null };
    if (!this.byObject.get(object)?.push(version)) this.byObject.set(object, [version]);
    this.fresh.push(version);
    this.marks = fitted(this.marks, object.index);
    this.marks[object.index] = 1;
  }

  find(object: ServerObject, slot: number, since: number): Version | undefined {
    return this.byObject.get(object)?.find((each) => each.slot === slot && each.from <= since && since < each.until);
  }

  mayHave(index: number): boolean {
    return this.marks[index] === 1;
  }

  /** Before a `sweep`: some peer has this object up to `since`. */
  need(object: ServerObject, since: number): void {
    for (const version of this.byObject.get(object) ?? [])
      version.needed ||= version.from <= since && since < version.until;
  }

  /** Forgets the fresh versions, or with `all` any, that are not needed, and not of a tick at which some peer stands. */
  sweep(ticks: number[], all: boolean): void {
    const { kept, fresh } = this;
    const isNeeded = (version: Version): boolean => {
      const needed = version.needed || ticks.some((tick) => version.from <= tick && tick < version.until);
      version.needed = false;
      return needed;
    };
    if (all) for (const version of kept) if (!isNeeded(version)) this.remove(version);
    this.fresh = [];
    for (const version of fresh) {
      if (!isNeeded(version) || !version.object.alive) {
        this.remove(version);
        continue;
      }
      const { table, row } = version.object;
      version.bytes = bytesApart(version.value, table.snapshot(row, version.slot));
      this.bytes += version.bytes;
      kept.add(version);
    }
    for (const oldest of kept) {
      if (this.bytes <= this.mostBytes) break;
      this.remove(oldest);
    }
  }

  private remove(version: Version): void {
    const { object } = version;
    const versions = this.byObject.get(object) as Version[];
    versions.splice(versions.indexOf(version), 1);
    this.kept.delete(version);
    this.bytes -= version.bytes;
    if (versions.length === 0) this.byObject.delete(object);
    if (versions.length === 0 && object.alive) this.marks[object.index] = 0;
  }
}

function isLarge(snapshot: Composite): boolean {
  // Items are mostly alike, and each one that is looked at is a cache miss.
  return snapshot.items.length * weightOf(snapshot.items[0]) >= WORTH_KEEPING || weightOf(snapshot) >= WORTH_KEEPING;
}

/** Counts no further than it has to. */
function weightOf(snapshot: Snapshot): number {
  if (!(snapshot instanceof Composite)) return typeof snapshot === "string" ? 1 + snapshot.length / 4 : 1;
  let weight = (snapshot.bytes?.length ?? 0) / 4;
  for (let i = 0; i < snapshot.items.length && weight < WORTH_KEEPING; i++) weight += weightOf(snapshot.items[i]);
  return weight;
}

/** Roughly what an old snapshot takes in memory that it does not share with the present one. */
function bytesApart(old: Snapshot, present: SlotValue): number {
  if (old === present) return 0;
  if (!(old instanceof Composite)) return typeof old === "string" ? 16 + old.length : 0;
  const { items, keys, bytes } = old;
  let sum = 96 + 8 * (items.length + (keys?.length ?? 0)) + (bytes?.length ?? 0);
  const others = present instanceof Composite ? present.items : NO_ITEMS;
  // An item that has moved is most often as far from the end as it was.
  const shift = others.length - items.length;
  for (let i = 0; i < items.length; i++) if (items[i] !== others[i + shift]) sum += bytesApart(items[i], others[i]);
  return sum;
}
