import { Capture, type Codec, Unfit } from "../codec/codec.js";
import { markSample } from "../codec/holders.js";
import { Ref, type Snapshot } from "../codec/snapshot.js";
import { explain, SyncError } from "../errors.js";
import { isFromAnotherCopy, isSynchronisable, type Synchronisable } from "./synchronisable.js";

/** Stands for an object that has no ID. */
export const NOWHERE = new Ref(0);

/** For values that no world or client has yet. */
export const unboundCapture = new Capture({
  refTo: (value) => (isSynchronisable(value) ? NOWHERE : undefined),
  hides: () => false,
});

const samples = new WeakMap<object, Synchronisable>();

/** The one instance of a class that this process makes to learn its fields, however many worlds and clients list it. */
export function sampleOf(name: string, Class: new () => Synchronisable): Synchronisable {
  if (typeof Class !== "function" || !isSynchronisable(Class.prototype)) {
    if (Class?.prototype && isFromAnotherCopy(Class.prototype)) {
      const advice = "make both use one, for example with `npm dedupe`";
      throw new SyncError("duplicate-package", `${name} comes from a second copy of synchronisable: ${advice}`);
    }
    throw new SyncError("bad-option", `classes.${name} must extend Synchronisable or Synchronisable.mixin(Base)`);
  }
  try {
    if (!samples.has(Class)) samples.set(Class, new Class());
    return samples.get(Class) as Synchronisable;
  } catch (cause) {
    const advice = "Clients construct it with no arguments, so give its parameters defaults";
    throw new SyncError("constructor-failed", `new ${name}() threw: ${explain(cause)}. ${advice}`, { cause });
  }
}

/** A sample's value as it would travel, or the type's zero if it could not. */
export function captureSample(codec: Codec, value: unknown): Snapshot {
  const zero = codec.zero();
  try {
    const captured = unboundCapture.run(codec, value);
    markSample(captured);
    return captured;
  } catch (problem) {
    if (problem instanceof Unfit) return zero;
    throw problem;
  }
}
