import { guard } from "../../errors.js";
import type { Class } from "../../schema/synchronisable.js";
import type { ClientObject, Observer } from "../state/client-object.js";
import type { Replica } from "../state/replica.js";

interface Subscription {
  Class: Class<object>;
  listener(instance: object): unknown;
  /** Each object that it has been given, and what it returned. */
  given: Map<ClientObject, unknown>;
  /** The watchers that it has put on each. */
  observers: WeakMap<ClientObject, Observer[]>;
}

/** The listeners of an `each`: every one hears of every object once, and has its clean-up run once. */
export class EachListeners {
  private readonly all = new Set<Subscription>();

  constructor(private readonly replica: Replica) {}

  add(Class: Class<object>, listener: (instance: object) => unknown, present: Iterable<ClientObject>): () => void {
    this.replica.registry.checkRelated(Class);
    const subscription: Subscription = { Class, listener, given: new Map(), observers: new WeakMap() };
    this.all.add(subscription);
    for (const object of present) this.give(subscription, object);
    return () => {
      this.all.delete(subscription);
      for (const object of subscription.given.keys()) this.takeBack(subscription, object);
    };
  }

  arrive(object: ClientObject): void {
    for (const subscription of this.all) this.give(subscription, object);
  }

  depart(object: ClientObject): void {
    for (const subscription of this.all) this.takeBack(subscription, object);
  }

  private give(subscription: Subscription, object: ClientObject): void {
    const { Class, listener, given } = subscription;
    if (!object.created || !(object.instance instanceof Class) || given.has(object)) return;
    const observed = object.observers?.size ?? 0;
    given.set(object, undefined);
    given.set(
      object,
      guard(this.replica.report, `each(${object.schema.name})`, () => listener(object.instance)),
    );
    if (object.observers && object.observers.size > observed)
      subscription.observers.set(object, [...object.observers].slice(observed));
    // The listener may have unsubscribed, or closed the client, before returning its clean-up.
    if (!this.all.has(subscription) || !object.created) this.takeBack(subscription, object);
  }

  private takeBack({ given, observers }: Subscription, object: ClientObject): void {
    // One that a prediction has despawned may come again, and the listener would then watch it twice.
    for (const observer of (this.replica.isHidden(object) && observers.get(object)) || [])
      if (!observer.lasts && object.observers?.delete(observer)) observer.end?.();
    const cleanUp = given.get(object);
    given.delete(object);
    if (typeof cleanUp !== "function") return;
    guard(this.replica.report, `The clean-up of each(${object.schema.name})`, cleanUp as () => unknown);
  }
}
