import type { Codec } from "../../codec/codec.js";
import { Composite, equal, type Snapshot } from "../../codec/snapshot.js";
import { moves } from "./moves.js";

/** Stands for a value that this side's type cannot hold. */
export const UNKNOWN = Symbol("unknown");
export type Converted = Snapshot | typeof UNKNOWN;

/** Between the snapshots of one type as the server has it, and as this client does. */
export interface Conversion {
  /** `like` is what was there before. Outside the items of a collection, a member that is unknown keeps its value from that. */
  toOwn(wire: Snapshot, like: Snapshot, inItem: boolean): Converted;
  /** What this side does not know is taken from `wireBefore`, which `before` stands for. Throws `Unfit`. */
  toWire(own: Snapshot, before: Snapshot, wireBefore: Snapshot): Snapshot;
}

export const SAME: Conversion = { toOwn: (wire) => wire, toWire: (own) => own };

export function ofType(snapshot: unknown, type: Codec): Composite | undefined {
  return snapshot instanceof Composite && snapshot.type === type ? snapshot : undefined;
}

export function toWire(conversion: Conversion, own: Snapshot, before?: Snapshot, wireBefore?: Snapshot): Snapshot {
  if (own instanceof Composite && moves.needsVisit(own, wireBefore)) return conversion.toWire(own, before, wireBefore);
  return wireBefore !== undefined && equal(own, before) ? wireBefore : conversion.toWire(own, before, wireBefore);
}

/**
 * A wire snapshot has no instance of the game's, so its `live` is what it was converted to. Patches hand that on, and so
 * unchanged parts are converted once and edited ones keep their instances.
 */
export function linking(
  own: Codec,
  convert: (wire: Composite, last: Composite | undefined, inItem: boolean) => Composite | typeof UNKNOWN,
): Conversion["toOwn"] {
  return (value, like, inItem) => {
    const wire = value as Composite;
    if (wire.live) return wire.live as Composite;
    const converted = convert(wire, ofType(wire.inherited ?? like, own), inItem);
    if (converted !== UNKNOWN) wire.live = converted;
    return converted;
  };
}
