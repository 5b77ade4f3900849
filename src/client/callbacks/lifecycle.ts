import { callbackFailed, guard, SyncError } from "../../errors.js";
import type { Class } from "../../schema/synchronisable.js";
import type { Families } from "../containment/families.js";
import type { ClientObject } from "../state/client-object.js";
import type { Replica } from "../state/replica.js";
import { EachListeners } from "./each.js";

/** Runs the game's code for objects that come, change and go. Each callback fails alone. */
export class Lifecycle {
  readonly subscriptions: EachListeners;

  constructor(
    private readonly replica: Replica,
    private readonly families: Families,
  ) {
    this.subscriptions = new EachListeners(replica);
  }

  each(Class: Class<object>, listener: (instance: object) => unknown): () => void {
    const present = [...this.replica.population.byID.values()].filter((object) => object.created);
    return this.subscriptions.add(Class, listener, this.families.sort(present));
  }

  create(arrivals: ClientObject[]): void {
    const { replica } = this;
    const refused = this.families.sort(arrivals).filter((object) => {
      const { name } = object.schema;
      try {
        const result = object.instance.create();
        if (result instanceof Promise)
          result.catch((cause) => replica.report(callbackFailed(`${name}.create()`, cause)));
        object.created = result !== false;
        if (!object.created) replica.report(new SyncError("create-refused", `${name}.create() returned false`));
      } catch (cause) {
        replica.report(callbackFailed(`${name}.create()`, cause));
      }
      return !object.created;
    });
    for (const object of refused) {
      replica.withdraw(object);
      object.observers = null;
    }
    replica.resolveReferrers(refused);
  }

  notify(arrivals: ClientObject[]): void {
    const { replica } = this;
    const { changed } = replica;
    if (changed.length > 0) replica.changed = [];
    for (const object of changed) {
      object.changed = false;
      for (const observer of object.observers ?? []) observer.check();
    }
    for (const object of arrivals) if (object.created && !replica.isHidden(object)) this.subscriptions.arrive(object);
  }

  destroy(departures: ClientObject[]): void {
    for (const object of this.families.sort(departures, -1)) {
      if (!object.created) continue;
      for (const observer of object.observers ?? []) observer.end?.();
      this.subscriptions.depart(object);
      object.created = false;
      guard(this.replica.report, `${object.schema.name}.destroy()`, () => object.instance.destroy());
    }
  }
}
