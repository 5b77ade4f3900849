import { checkOption } from "../../errors.js";
import { type Codec, checkCodec } from "../codec.js";

/** The types that are being described, outermost first. */
const describing: Codec[] = [];

/** Stands for a type that is declared later, or that it is itself a part of. */
export function lazy(target: () => unknown): Codec & { readonly inner: Codec } {
  checkOption(typeof target === "function", "t.lazy takes a function that returns the type: write t.lazy(() => bag)");
  let inner: Codec | undefined;
  const get = (): Codec => {
    inner ??= checkCodec("The function of t.lazy", target());
    return inner;
  };
  const codec: Codec & { inner: Codec } = {
    get inner() {
      return get();
    },
    get parts() {
      return [get()];
    },
    get hasItems() {
      return get().hasItems;
    },
    get description() {
      const level = describing.indexOf(codec);
      if (level >= 0) return { kind: "recursive", size: describing.length - level };
      // A function that builds a new type at each call would go on for ever.
      checkOption(describing.length < 100, "t.lazy must return a type that is kept in a variable, not build a new one");
      describing.push(codec);
      try {
        return { kind: "lazy", parts: [get().description] };
      } finally {
        describing.pop();
      }
    },
    zero: () => get().zero(),
    capture: (value, before, capture) => get().capture(value, before, capture),
    write: (writer, snapshot) => get().write(writer, snapshot),
    read: (reader) => get().read(reader),
  };
  return codec;
}

export function resolved(codec: Codec): Codec {
  return "inner" in codec ? resolved(codec.inner as Codec) : codec;
}
