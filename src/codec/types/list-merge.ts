import { alignByContent } from "../diff.js";
import { type Merge, MISSING, type Part } from "../merge.js";
import { Composite, equal, isObject, type Snapshot } from "../snapshot.js";

/** One writer's list, as an edit of the base. */
interface Side {
  items: Snapshot[];
  /** For each item its index in the base, and for each of the base's its index here. −1 where there is none. */
  origins: Int32Array;
  places: Int32Array;
  /** Where the items that it has appended start. */
  end: number;
  /** Whether the base's items have changed their order, and whether anything but edits and appends has happened. */
  reordered: boolean;
  reshaped: boolean;
}

function sideOf(base: Composite, list: Composite): Side {
  const origins = alignByContent(base, list);
  const places = new Int32Array(base.items.length).fill(-1);
  let end = 0;
  let reordered = false;
  origins.forEach((from, at) => {
    if (from < 0) return;
    reordered ||= end > 0 && from < origins[end - 1];
    places[from] = at;
    end = at + 1;
  });
  return { items: list.items, origins, places, end, reordered, reshaped: places.some((at, from) => at !== from) };
}

/** Whether only collections inside an item have changed. Otherwise it may as well be another item in the same place. */
function isSameItem(old: Part, item: Part): boolean {
  if (!(old instanceof Composite && item instanceof Composite) || old.type !== item.type) return false;
  if (old.type.hasItems) return true;
  return old.items.every((part, i) => equal(part, item.items[i]) || isSameItem(part, item.items[i]));
}

/**
 * Edits and appends merge with whatever the other did. Where both have also removed, inserted or moved items, objects still
 * merge unless the earlier write moved some. Scalars then do not, as equal ones cannot be told apart.
 */
export function mergeLists(base: Composite, earlier: Composite, later: Composite, merge: Merge): Composite {
  const first = sideOf(base, earlier);
  const second = sideOf(base, later);
  const both = first.reshaped && second.reshaped;
  const body = ({ items, end }: Side): Snapshot => new Composite(base.type, items.slice(0, end));
  const items: Snapshot[] = [];
  if (both && (first.reordered || !base.items.every(isObject) || equal(body(first), body(second)))) {
    merge.part("order", MISSING, body(first), body(second));
    return new Composite(base.type, [...(body(second) as Composite).items, ...appended(first, second, merge)]);
  }
  if (second.reshaped) merge.part("order", MISSING, MISSING, null);
  const mergeItem = (from: number): void => {
    const old = base.items[from];
    const [one, other] = [first, second].map((side) =>
      side.places[from] < 0 ? MISSING : side.items[side.places[from]],
    );
    // Named by where the server has it, as the writers' own indexes differ.
    const step = first.places[from] < 0 ? "order" : first.places[from];
    const item = merge.part(step, old, one, other, isSameItem(old, one) && isSameItem(old, other));
    if (item !== MISSING) items.push(item);
  };
  const frame = second.reshaped ? second : first;
  for (let at = 0; at < frame.end; at++) {
    if (frame.origins[at] < 0) items.push(frame.items[at]);
    else mergeItem(frame.origins[at]);
  }
  // What one has removed comes back if the later write edited it.
  frame.places.forEach((at, from) => void (at < 0 && mergeItem(from)));
  if (both) first.items.forEach((item, at) => void (at < first.end && first.origins[at] < 0 && items.push(item)));
  return new Composite(base.type, items.concat(appended(first, second, merge)));
}

function appended(first: Side, second: Side, merge: Merge): Snapshot[] {
  if (second.end < second.items.length) merge.part("end", MISSING, MISSING, null);
  return first.items.slice(first.end).concat(second.items.slice(second.end));
}
