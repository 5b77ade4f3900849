import { callbackFailed, guard, SyncError } from "../../errors.js";
import type { Class } from "../../schema/synchronisable.js";
import type { Copy } from "../state/client-object.js";
import type { Replica } from "../state/replica.js";
import { Subscriptions } from "./each.js";

/** Runs the game's code for objects that come, change and go. Each callback fails alone. */
export class Lifecycle {
  private readonly subscriptions: Subscriptions;

  constructor(private readonly replica: Replica) {
    this.subscriptions = new Subscriptions(replica);
  }

  each(Class: Class<object>, listener: (object: object) => unknown): () => void {
    const present = [...this.replica.population.byID.values()].filter((copy) => copy.created);
    return this.subscriptions.add(Class, listener, present);
  }

  create(arrivals: Copy[]): void {
    const { replica } = this;
    const refused = arrivals.filter((copy) => {
      const { name } = copy.schema;
      try {
        const result = copy.object.create();
        if (result instanceof Promise)
          result.catch((cause) => replica.report(callbackFailed(`${name}.create()`, cause)));
        copy.created = result !== false;
        if (!copy.created) replica.report(new SyncError("create-refused", `${name}.create() returned false`));
      } catch (cause) {
        replica.report(callbackFailed(`${name}.create()`, cause));
      }
      return !copy.created;
    });
    for (const copy of refused) {
      replica.withdraw(copy);
      copy.observers = null;
    }
    replica.resolveHolders(refused);
  }

  notify(arrivals: Copy[]): void {
    const { replica } = this;
    const { changed } = replica;
    if (changed.length > 0) replica.changed = [];
    for (const copy of changed) {
      copy.changed = false;
      for (const observer of copy.observers ?? []) observer.check();
    }
    for (const copy of arrivals) if (copy.created) this.subscriptions.arrive(copy);
  }

  destroy(departures: Copy[]): void {
    for (const copy of departures) {
      if (!copy.created) continue;
      for (const observer of copy.observers ?? []) observer.end?.();
      this.subscriptions.depart(copy);
      copy.created = false;
      guard(this.replica.report, `${copy.schema.name}.destroy()`, () => copy.object.destroy());
    }
  }
}
