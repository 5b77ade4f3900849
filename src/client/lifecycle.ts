import { callbackFailed, guard, SyncError } from "../errors.js";
import type { Class } from "../schema/synchronisable.js";
import type { Copy } from "./copy.js";
import type { Replica } from "./replica.js";

interface Subscription {
  Class: Class<object>;
  listener(object: object): unknown;
  /** Each object that it has been given, and what it returned. */
  given: Map<Copy, unknown>;
}

/** Runs the game's code for objects that come, change and go. Each callback fails alone. */
export class Lifecycle {
  private readonly subscriptions = new Set<Subscription>();

  constructor(private readonly replica: Replica) {}

  each(Class: Class<object>, listener: (object: object) => unknown): () => void {
    const { registry, population } = this.replica;
    registry.checkRelated(Class);
    const subscription: Subscription = { Class, listener, given: new Map() };
    this.subscriptions.add(subscription);
    for (const copy of population.byID.values()) this.give(subscription, copy);
    return () => {
      this.subscriptions.delete(subscription);
      for (const copy of subscription.given.keys()) this.takeBack(subscription, copy);
    };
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
    for (const copy of arrivals) for (const subscription of this.subscriptions) this.give(subscription, copy);
  }

  destroy(departures: Copy[]): void {
    for (const copy of departures) {
      if (!copy.created) continue;
      for (const observer of copy.observers ?? []) observer.end?.();
      for (const subscription of this.subscriptions) this.takeBack(subscription, copy);
      copy.created = false;
      guard(this.replica.report, `${copy.schema.name}.destroy()`, () => copy.object.destroy());
    }
  }

  private give(subscription: Subscription, copy: Copy): void {
    const { Class, listener, given } = subscription;
    if (!copy.created || !(copy.object instanceof Class) || given.has(copy)) return;
    given.set(copy, undefined);
    given.set(
      copy,
      guard(this.replica.report, `each(${copy.schema.name})`, () => listener(copy.object)),
    );
    // The listener may have unsubscribed before returning its clean-up.
    if (!this.subscriptions.has(subscription)) this.takeBack(subscription, copy);
  }

  private takeBack({ given }: Subscription, copy: Copy): void {
    const cleanUp = given.get(copy);
    given.delete(copy);
    if (typeof cleanUp !== "function") return;
    guard(this.replica.report, `The clean-up of each(${copy.schema.name})`, cleanUp as () => unknown);
  }
}
