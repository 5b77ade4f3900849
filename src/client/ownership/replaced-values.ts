import { forEachComposite, type Snapshot } from "../../codec/snapshot.js";

/** How many replaced values are looked at for edits, and how many entries of each. */
const VALUES = 8;
const ENTRIES = 64;

/** What a value holds itself. What lies deeper may be in the field still, or else was replaced too and is listed. */
function surfaceOf(value: object): unknown[] {
  const { length, size } = value as { length?: number; size?: number };
  const surface: unknown[] = [length ?? size ?? (value instanceof Date && +value)];
  for (const entry of Symbol.iterator in value ? (value as Iterable<unknown>) : Object.values(value)) {
    if (surface.push(...(value instanceof Map ? (entry as unknown[]) : [entry])) > ENTRIES) break;
  }
  return surface;
}

/** Values that an owner may still hold and edit, though the server's have taken their place in a field. */
export class ReplacedValues {
  private readonly surfaces = new Map<object, unknown[]>();

  readonly add = (value: object): void => {
    const { surfaces } = this;
    surfaces.set(value, surfaceOf(value));
    if (surfaces.size > VALUES) surfaces.delete([...surfaces.keys()][0]);
  };

  /** Whether one of them has been edited, and has not been put back in the field, which holds `present`. */
  anyEdited(present: Snapshot): boolean {
    if (this.surfaces.size === 0) return false;
    const edited = new Set<unknown>();
    for (const [value, before] of this.surfaces) {
      const now = surfaceOf(value);
      if (now.length === before.length && now.every((entry, i) => Object.is(entry, before[i]))) continue;
      this.surfaces.delete(value);
      edited.add(value);
    }
    if (edited.size > 0) forEachComposite(present, ({ live }) => void edited.delete(live));
    return edited.size > 0;
  }
}
