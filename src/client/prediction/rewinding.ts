import { defineField } from "../../codec/apply.js";
import { Capture } from "../../codec/codec.js";
import { isObject } from "../../codec/snapshot.js";
import type { Members } from "../../schema/field.js";
import type { ClientObject } from "../state/client-object.js";

/** Gives an object the server's values. */
export function restore(object: ClientObject): void {
  const { instance, schema, replica } = object;
  for (const field of schema.fields) {
    if (field.getterOnly && !Object.hasOwn(instance, field.name)) defineField(instance, field.name, undefined);
  }
  for (const field of schema.fields) if (!object.local?.[field.index]) replica.show(object, field, true);
  replica.retrySetters();
}

/**
 * A plain property with the server's result hides each getter, and would not follow what a step changes. So a getter that
 * gives that same result here is uncovered. One that needs what only the server knows stays hidden.
 */
export function uncoverGetters(object: ClientObject): void {
  const instance = object.instance as unknown as Members;
  for (const { name, codec, getterOnly, writable } of object.schema.fields) {
    if (!getterOnly || writable) continue;
    try {
      const own = new Capture(object.replica).run(codec, Reflect.get(Object.getPrototypeOf(instance), name, instance));
      if (Object.is(own, instance[name]) && !isObject(own)) delete instance[name];
    } catch {
      // It cannot run on a client at all.
    }
  }
}
