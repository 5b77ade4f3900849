import { BitReader } from "../../codec/bit-reader.js";
import { BitWriter } from "../../codec/bit-writer.js";
import type { Codec } from "../../codec/codec.js";
import type { Composite } from "../../codec/snapshot.js";

/** A struct or collection as this client last had it, and as that was on the wire. */
export interface Origin {
  own: Composite | undefined;
  wire: Composite | undefined;
}

/** Follows the game's instances from place to place, so that the members and items which it does not know move with them. */
export class Moves {
  /** While set, a conversion to the wire visits every struct and collection, and notes where it is. */
  noting = false;
  /** While a write is converted: the instances in its value. */
  present: ReadonlySet<unknown> | undefined;
  private readonly origins = new WeakMap<object, { own: Composite; wire: Composite }>();
  /** By wire snapshot. An own snapshot will not do, as capturing ties it to any instance that looks the same. */
  private readonly instances = new WeakMap<object, object>();

  /** Whether a value has to be converted though it looks as before: two instances may differ in what this side does not know. */
  needsVisit({ instance }: Composite, wireBefore: unknown): boolean {
    return this.noting || (!!this.present && (this.instances.get(wireBefore as object) ?? instance) !== instance);
  }

  /** `there` is what was in the same place before. */
  originOf(value: Composite, wireType: Codec, there: Origin): Origin {
    const { instance } = value;
    if (this.noting && instance && there.wire) {
      this.origins.set(instance, { own: value, wire: there.wire });
      this.instances.set(there.wire, instance);
    }
    const before = this.instances.get(there.wire as object);
    if (!this.present || !instance || instance === before) return there;
    const known = this.origins.get(instance);
    const wire = known?.own.type === value.type && asType(known.wire, wireType);
    if (wire) return { own: known.own, wire };
    // A new object is an edit of what it replaces, unless that has only moved.
    return this.present.has(before) ? { own: undefined, wire: undefined } : there;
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
