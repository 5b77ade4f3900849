import { captureError } from "../codec/codec.js";
import { SyncError } from "../errors.js";
import type { Problems } from "../server/problems.js";

/** The values that cannot be saved, as the last comparison found them. Each is named by its label, such as `Chest.bag`. */
export class UnsavedValues {
  /** One of them, and one that the comparison before did not find. */
  any: string | undefined;
  fresh: string | undefined;
  /** The IDs of the objects or peers that hold any, each with whether one of its own is fresh. */
  readonly holders = new Map<number, boolean>();
  private places = new Set<string>();
  private earlier = new Set<string>();

  constructor(private readonly problems: Problems) {}

  /** A comparison meets each of them again, so one that has been mended or removed needs no notice. */
  beginComparison(): void {
    [this.earlier, this.places] = [this.places, this.earlier];
    this.places.clear();
    this.holders.clear();
    this.any = this.fresh = undefined;
  }

  /** `path` tells the value from the others of its holder, in every comparison. */
  add(holderID: number, path: string, label: string, problem: unknown): void {
    const place = `${holderID} ${path}`;
    const isFresh = !this.earlier.has(place);
    this.places.add(place);
    this.holders.set(holderID, isFresh || !!this.holders.get(holderID));
    this.any = label;
    if (isFresh) this.fresh = label;
    this.report(label, problem);
  }

  /** By itself, for a value that is saved in part. */
  report(label: string, problem: unknown): void {
    this.problems.once(this, label, () => {
      const cause = captureError(problem, label);
      const outcome = cause.code === "extra-member" ? "The save leaves that out" : "The save keeps its last good value";
      return new SyncError("not-saveable", `${cause.message}. ${outcome}`, { cause });
    });
  }
}

export function notSaveable(label: string): SyncError {
  return new SyncError("not-saveable", `${label} holds a value that cannot be saved`);
}
