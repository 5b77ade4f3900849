import { type Codec, checkCodec } from "../codec.js";
import { Ref } from "../snapshot.js";

export function nullable(type: unknown): Codec {
  const inner = checkCodec("t.nullable", type);
  return {
    get description() {
      return { kind: "nullable", parts: [inner.description] };
    },
    get hasItems() {
      return inner.hasItems;
    },
    parts: [inner],
    zero: () => null,
    capture(value, before, capture) {
      if (value !== null && value !== undefined) return inner.capture(value, before, capture);
      return before instanceof Ref && capture.references.hides(before) ? before : null;
    },
    write(writer, snapshot) {
      if (writer.flag(snapshot !== null)) inner.write(writer, snapshot);
    },
    read: (reader) => (reader.flag() ? inner.read(reader) : null),
  };
}
