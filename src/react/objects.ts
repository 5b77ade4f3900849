import { useMemo, useSyncExternalStore } from "react";
import type { Client } from "../client/client.js";
import type { Class, Synchronisable } from "../schema/synchronisable.js";
import { soon } from "../util/clock.js";
import { useClient } from "./client.js";

const NONE: readonly never[] = /* @__PURE__ */ Object.freeze([]);

/** Has `changed` called when an object of the class comes or goes, and with `eachFrame`, after every frame too. */
function useSubscribe(
  client: Client | null,
  Class: Class<object>,
  eachFrame: boolean,
): (changed: () => void) => () => void {
  return useMemo(
    () => (changed) => {
      if (!client) return () => {};
      // A first state brings thousands at once, and each call would have the whole list read.
      let queued = false;
      let stopped = false;
      const note = (): void => {
        if (queued) return;
        queued = true;
        soon(() => {
          queued = false;
          if (!stopped) changed();
        });
      };
      const arrived = (): (() => void) => {
        note();
        return note;
      };
      const stops = [client.each(Class, arrived), client.on("update", () => eachFrame && note())];
      return () => {
        stopped = true;
        for (const stop of stops) stop();
      };
    },
    [client, Class, eachFrame],
  );
}

/** The same array for as long as `read` finds the same objects. */
function useList<T>(Class: Class<object>, eachFrame: boolean, read: (client: Client) => T[]): readonly T[] {
  const client = useClient() as Client | null;
  const last = useMemo(() => ({ list: NONE as readonly T[] }), []);
  const snapshot = (): readonly T[] => {
    const list = client ? read(client) : [];
    if (list.length !== last.list.length || list.some((item, i) => item !== last.list[i]))
      last.list = Object.freeze(list);
    return last.list;
  };
  return useSyncExternalStore(useSubscribe(client, Class, eachFrame), snapshot, () => NONE);
}

/** The objects of a class, or those that `where` picks after each frame. It renders when the list changes, not when a field does. */
export function useAll<T extends object>(Class: Class<T>, where?: (instance: T) => unknown): readonly T[] {
  return useList(Class, !!where, (client) => [...client.all(Class)].filter((instance) => !where || where(instance)));
}

/** The first of them. */
export function useOne<T extends object>(Class: Class<T>, where?: (instance: T) => unknown): T | undefined {
  return useList(Class, !!where, (client) => {
    for (const instance of client.all(Class)) if (!where || where(instance)) return [instance];
    return [];
  })[0];
}

/** The objects of a class that are directly inside another. */
export function useChildren<T extends object>(
  parent: Synchronisable | null | undefined,
  Class: Class<T>,
): readonly T[] {
  return useList(Class, true, (client) => (parent && client.has(parent) ? client.childrenOf(parent, Class) : []));
}
