import { BitReader } from "../../codec/bit-reader.js";
import { BitWriter } from "../../codec/bit-writer.js";
import type { Codec } from "../../codec/codec.js";
import type { Composite } from "../../codec/snapshot.js";

/** A struct as this client last had it, and as that was on the wire. */
export interface Origin {
  own: Composite | undefined;
  wire: Composite | undefined;
}

/** Follows the game's instances from place to place, so that the members which it does not know move with them. */
export class Moves {
  /** While set, a conversion to the wire visits every struct, and notes where it is. */
  noting = false;
  /** The instances in the value that is being converted. */
  present: ReadonlySet<unknown> = new Set();
  private readonly origins = new WeakMap<object, { own: Composite; wire: Composite }>();

  /** `there` is what was in the same place before. */
  originOf(value: Composite, wireType: Codec, there: Origin): Origin {
    const { instance } = value;
    const before = there.own?.instance;
    if (this.noting && instance && there.wire) this.origins.set(instance, { own: value, wire: there.wire });
    if (this.noting || !instance || instance === before) return there;
    const known = this.origins.get(instance);
    const wire = known?.own.type === value.type && asType(known.wire, wireType);
    if (wire) return { own: known.own, wire };
    // A new object is an edit of what it replaces, unless that has only moved.
    return before && this.present.has(before) ? { own: undefined, wire: undefined } : there;
  }
}

/** Each of the server's fields has types of its own here, though the game may have used one for several. */
function asType(value: Composite, type: Codec): Composite | undefined {
  if (value.type === type) return value;
  if (JSON.stringify(value.type.description) !== JSON.stringify(type.description)) return undefined;
  const writer = new BitWriter(64);
  value.type.write(writer, value);
  return type.read(new BitReader().reset(writer.finish())) as Composite;
}

export const moves = new Moves();
