import { malformed } from "../errors.js";
import type { BitReader } from "./bit-reader.js";
import type { BitWriter } from "./bit-writer.js";
import { type Codec, checkDepth } from "./codec.js";
import { inherit } from "./diff.js";
import { Composite, type Snapshot } from "./snapshot.js";

/** A change is the new value. After a composite, one bit comes first, and says whether its type's patch follows instead. */
export function writeChange(writer: BitWriter, codec: Codec, before: Snapshot, after: Snapshot): void {
  if (before instanceof Composite) {
    const { type } = before;
    if (writer.flag(after instanceof Composite && after.type === type && !!type.writePatch)) {
      type.writePatch?.(writer, before, after as Composite);
      return;
    }
  }
  codec.write(writer, after);
}

export function readChange(reader: BitReader, codec: Codec, before: Snapshot): Snapshot {
  if (!(before instanceof Composite)) return codec.read(reader);
  if (!reader.flag()) return inherit(before, codec.read(reader));
  checkDepth(++reader.depth, reader.limits);
  const after = before.type.readPatch?.(reader, before) ?? malformed(`a patch to ${before.type.noun}`);
  reader.depth--;
  return after;
}
