import { guard } from "../../errors.js";
import type { Class } from "../../schema/synchronisable.js";
import type { Copy } from "../state/client-object.js";
import type { Replica } from "../state/replica.js";

interface Subscription {
  Class: Class<object>;
  listener(object: object): unknown;
  /** Each object that it has been given, and what it returned. */
  given: Map<Copy, unknown>;
}

/** The listeners of an `each`: every one hears of every object once, and has its clean-up run once. */
export class Subscriptions {
  private readonly all = new Set<Subscription>();

  constructor(private readonly replica: Replica) {}

  add(Class: Class<object>, listener: (object: object) => unknown, present: Iterable<Copy>): () => void {
    this.replica.registry.checkRelated(Class);
    const subscription: Subscription = { Class, listener, given: new Map() };
    this.all.add(subscription);
    for (const copy of present) this.give(subscription, copy);
    return () => {
      this.all.delete(subscription);
      for (const copy of subscription.given.keys()) this.takeBack(subscription, copy);
    };
  }

  arrive(copy: Copy): void {
    for (const subscription of this.all) this.give(subscription, copy);
  }

  depart(copy: Copy): void {
    for (const subscription of this.all) this.takeBack(subscription, copy);
  }

  private give(subscription: Subscription, copy: Copy): void {
    const { Class, listener, given } = subscription;
    if (!(copy.object instanceof Class) || given.has(copy)) return;
    given.set(copy, undefined);
    given.set(
      copy,
      guard(this.replica.report, `each(${copy.schema.name})`, () => listener(copy.object)),
    );
    // The listener may have unsubscribed before returning its clean-up.
    if (!this.all.has(subscription)) this.takeBack(subscription, copy);
  }

  private takeBack({ given }: Subscription, copy: Copy): void {
    const cleanUp = given.get(copy);
    given.delete(copy);
    if (typeof cleanUp !== "function") return;
    guard(this.replica.report, `The clean-up of each(${copy.schema.name})`, cleanUp as () => unknown);
  }
}
