import { Applier } from "../../codec/apply.js";
import { LENIENT } from "../../codec/bit-reader.js";
import { Capture } from "../../codec/codec.js";
import { isObject, type Snapshot, targetOf, unlinked } from "../../codec/snapshot.js";
import { guard } from "../../errors.js";
import { LOCAL_REFERENCES } from "../../schema/binding.js";
import type { Members } from "../../schema/field.js";
import type { ClientObject, Observer } from "../state/client-object.js";
import type { Replica } from "../state/replica.js";

/** A watcher's snapshots hold on to the instances themselves, so that `before` can name one that has gone. */
const capture = new Capture(LOCAL_REFERENCES, LENIENT);
const copier = new Applier(targetOf);

export const OWNERSHIP = ["isOwner", "ownerID", "objectMode"];

export function observe(object: ClientObject, observer: Observer): () => void {
  object.observers ??= new Set();
  object.observers.add(observer);
  // The row of one that has left may be another's by now.
  if (object.alive) object.leaveFastPath();
  return () => {
    object.observers?.delete(observer);
    if (object.observers?.size === 0) object.observers = null;
  };
}

export function watch(
  replica: Replica,
  object: ClientObject,
  name: string,
  listener: (value: unknown, before: unknown) => unknown,
  immediate: boolean,
): () => void {
  const instance = object.instance as unknown as Members;
  const codec = OWNERSHIP.includes(name) ? undefined : object.schema.field(name).codec;
  const label = `A watcher of ${object.schema.name}.${name}`;
  let last: Snapshot;
  const read = (): Snapshot => {
    try {
      const value = instance[name];
      return codec && isObject(value) ? capture.run(codec, value, last) : (value as Snapshot);
    } catch {
      // The game has put something unfit there, or its getter throws. Either is reported elsewhere.
      return last;
    }
  };
  last = read();
  const stop = observe(object, {
    check() {
      const before = last;
      last = read();
      if (Object.is(last, before)) return;
      guard(replica.report, label, () => listener(instance[name], copier.copy(unlinked(before))));
    },
  });
  if (immediate) guard(replica.report, label, () => listener(instance[name], undefined));
  return stop;
}
