import { Applier } from "../../codec/apply.js";
import { Capture } from "../../codec/codec.js";
import { type Snapshot, targetOf, unlinked } from "../../codec/snapshot.js";
import { guard } from "../../errors.js";
import type { Members } from "../../schema/field.js";
import { LOCAL_REFERENCES } from "../../schema/synchronisable.js";
import type { Copy, Observer } from "../state/client-object.js";
import type { Replica } from "../state/replica.js";

/** A watcher's snapshots hold on to the instances themselves, so that `before` can name one that has gone. */
const capture = new Capture(LOCAL_REFERENCES);
const copier = new Applier(targetOf);

const OWNERSHIP = ["isOwner", "ownerID", "objectMode"];

export function observe(copy: Copy, observer: Observer): () => void {
  copy.observers ??= new Set();
  copy.observers.add(observer);
  return () => {
    copy.observers?.delete(observer);
  };
}

export function watch(
  replica: Replica,
  copy: Copy,
  name: string,
  listener: (value: unknown, before: unknown) => unknown,
  immediate: boolean,
): () => void {
  const object = copy.object as unknown as Members;
  const codec = OWNERSHIP.includes(name) ? undefined : copy.schema.field(name).codec;
  const label = `A watcher of ${copy.schema.name}.${name}`;
  let last: Snapshot;
  const read = (): Snapshot => {
    const value = object[name];
    if (!codec || typeof value !== "object" || value === null) return value as Snapshot;
    try {
      return capture.run(codec, value, last);
    } catch {
      // The game has put something unfit there, which is reported and undone elsewhere.
      return last;
    }
  };
  last = read();
  const stop = observe(copy, {
    check() {
      const before = last;
      last = read();
      if (Object.is(last, before)) return;
      guard(replica.report, label, () => listener(object[name], copier.copy(unlinked(before))));
    },
  });
  if (immediate) guard(replica.report, label, () => listener(object[name], undefined));
  return stop;
}
