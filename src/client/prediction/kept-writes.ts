import { Applier } from "../../codec/apply.js";
import { Capture } from "../../codec/codec.js";
import { equal, type Snapshot } from "../../codec/snapshot.js";
import type { Members } from "../../schema/field.js";
import { applyField, holderOf } from "../../schema/own-values.js";
import type { ClientObject } from "../state/client-object.js";

/** Local fields are not wound back, so a replay must not change them a second time. Returns what puts them back. */
export function keepWrites(object: ClientObject): () => void {
  const { schema, replica } = object;
  const instance = object.instance as unknown as Members;
  const capture = new Capture(replica);
  const kept = schema.fields.flatMap((field) => {
    if (!object.isLocal(field.index)) return [];
    try {
      const value = instance[field.name];
      return [{ field, value: (Object(value) === value ? capture.run(field.codec, value) : value) as Snapshot }];
    } catch {
      return [];
    }
  });
  const applier = Object.assign(new Applier((ref) => replica.resolve(ref)), { thorough: true });
  return () => {
    for (const { field, value } of kept) {
      try {
        const now = instance[field.name];
        // Putting back a value that has not changed would round it.
        const untouched =
          Object(now) === now && equal(value, capture.run(field.codec, now, undefined, field, holderOf(object, field)));
        if (!untouched) applyField(object, field, value, applier);
      } catch {
        // A value that cannot be read or set is reported when it is collected.
      }
    }
  };
}
