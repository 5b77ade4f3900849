import { useSyncExternalStore } from "react";
import { OWNERSHIP, observe } from "../client/callbacks/watch.js";
import type { Watchable } from "../client/client.js";
import { ClientObject } from "../client/state/client-object.js";
import { LENIENT } from "../codec/bit-reader.js";
import { Capture, type Codec } from "../codec/codec.js";
import { isObject, type Snapshot } from "../codec/snapshot.js";
import { bindingOf, LOCAL_REFERENCES } from "../schema/binding.js";
import type { Members } from "../schema/field.js";
import { notSpawned, type Synchronisable } from "../schema/synchronisable.js";
import { StateMap } from "../util/state-map.js";
import { type Immutable, immutableOf } from "./snapshots.js";

interface Store {
  subscribe(changed: () => void): () => void;
  read(): unknown;
}

const NO_OBJECT: Store = { subscribe: () => () => {}, read: () => undefined };
const capture = /* @__PURE__ */ new Capture(LOCAL_REFERENCES, LENIENT);
/** One for each field, so that all components get the same snapshots. */
const stores = /* @__PURE__ */ new StateMap<ClientObject, Map<string, Store>>(() => new Map());

function makeStore(object: ClientObject, name: string): Store {
  const codec: Codec | undefined = OWNERSHIP.includes(name) ? undefined : object.schema.field(name).codec;
  let last: Snapshot;
  return {
    subscribe(changed) {
      return observe(object, { check: changed, written: changed });
    },
    read() {
      const value = (object.instance as unknown as Members)[name];
      if (!codec || !isObject(value)) return value;
      try {
        last = capture.run(codec, value, last);
      } catch {
        // The game has put something unfit there, which is reported and undone elsewhere.
      }
      return immutableOf(last);
    },
  };
}

function storeOf(instance: object | null | undefined, name: string): Store {
  if (instance === null || instance === undefined) return NO_OBJECT;
  const object = bindingOf(instance);
  if (!(object instanceof ClientObject)) throw notSpawned(instance);
  const ofObject = stores.of(object);
  if (!ofObject.has(name)) ofObject.set(name, makeStore(object, name));
  return ofObject.get(name) as Store;
}

/** A field's value, as an immutable snapshot. The component renders again when that changes, and for no other field. */
export function useField<T extends Synchronisable, Name extends Watchable<T>>(
  instance: T,
  field: Name,
): Immutable<T[Name]>;
export function useField<T extends Synchronisable, Name extends Watchable<T>>(
  instance: T | null | undefined,
  field: Name,
): Immutable<T[Name]> | undefined;
export function useField(instance: object | null | undefined, field: string): unknown {
  const { subscribe, read } = storeOf(instance, field);
  return useSyncExternalStore(subscribe, read, read);
}
