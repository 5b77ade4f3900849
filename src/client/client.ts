import { checkKeys, checkOption, type SyncError } from "../errors.js";
import { Events } from "../events.js";
import { type Clock, systemClock } from "../protocol/clock.js";
import type { Dial } from "../protocol/link.js";
import { noTraffic, type Traffic } from "../protocol/traffic.js";
import type { Objects } from "../schema/population.js";
import { type Classes, Registry } from "../schema/registry.js";
import type { Class, Synchronisable } from "../schema/synchronisable.js";
import { Connection } from "./connection.js";
import { type HandlersFor, watchItems } from "./items.js";
import { Lifecycle } from "./lifecycle.js";
import { Replica } from "./replica.js";
import { watch } from "./watch.js";

export interface ClientOptions {
  classes?: Classes;
  /** Opens a link to the server. */
  dial: Dial;
  clock?: Clock;
}

export type Status = "connecting" | "connected" | "closed";

export interface ClientEvents {
  /** A frame has been applied, and all of its callbacks have run. */
  update(): unknown;
  status(status: Status, reason?: SyncError): unknown;
  error(error: SyncError): unknown;
}

export interface ClientStats extends Traffic {
  roundTripMs: number;
}

/** The names that can be watched: an object's data members, and its ownership. */
export type Watchable<T> =
  | Exclude<
      { [Name in keyof T]-?: T[Name] extends (...values: never[]) => unknown ? never : Name }[keyof T] & string,
      keyof Synchronisable
    >
  | ("isOwner" | "ownerID" | "objectMode");

/** The replica: it holds a copy of each object that the server lets it see. */
export class Client {
  /** @internal */
  readonly connection: Connection;
  private readonly events = new Events<ClientEvents>(["update", "status", "error"]);

  constructor(options: ClientOptions) {
    checkKeys("new Client", options, ["classes", "dial", "clock"]);
    checkOption(typeof options.dial === "function", "new Client needs a dial function. For a URL, use connect()");
    const replica = new Replica(new Registry(options.classes), this.events.report);
    const clock = options.clock ?? systemClock;
    this.connection = new Connection(options.dial, clock, replica, new Lifecycle(replica), this.events);
  }

  /** Resolves when the first state is in, and rejects if the connection ends before that. */
  get ready(): Promise<void> {
    return this.connection.ready;
  }

  /** The `id` of this client's `Peer`. 0 until it has logged in. */
  get peerID(): number {
    return this.connection.replica.peerID;
  }

  get status(): Status {
    return this.connection.status;
  }

  /** Seconds of game time on the server. */
  get time(): number {
    const { session } = this.connection;
    return session ? session.outbox.seenTick / session.tickRate : 0;
  }

  get stats(): ClientStats {
    const channel = this.connection.session?.channel;
    return { ...(channel?.traffic ?? noTraffic()), roundTripMs: channel?.roundTripMs ?? 0 };
  }

  /** Returns the function that unsubscribes. */
  on<Name extends keyof ClientEvents>(name: Name, listener: ClientEvents[Name]): () => void {
    return this.events.on(name, listener);
  }

  get(objectID: number): Synchronisable | undefined {
    return this.connection.replica.population.byID.get(objectID)?.object;
  }

  /** The objects of a class and its subclasses. */
  all<T extends object>(Class: Class<T>): Objects<T> {
    return this.connection.replica.population.all(Class);
  }

  /** The objects of a class that this client owns. */
  owned<T extends Synchronisable>(Class: Class<T>): T[] {
    return [...this.all(Class)].filter((object) => object.isOwner);
  }

  /** The first object of a class, for classes that have only one. */
  one<T extends object>(Class: Class<T>): T | undefined {
    const [first] = this.all(Class);
    return first;
  }

  /**
   * Calls `listener` for each object of a class, present and future. A function that it returns runs when that object
   * goes, or when the subscription is stopped.
   */
  each<T extends object>(Class: Class<T>, listener: (object: T) => unknown): () => void {
    return this.connection.lifecycle.each(Class, listener as (object: object) => unknown);
  }

  /** Calls `listener` after each frame that finds the field changed. For a value updated in place, `before` is a copy. */
  watch<T extends Synchronisable, Name extends Watchable<T> & keyof T>(
    object: T,
    field: Name,
    listener: (value: T[Name], before: T[Name]) => unknown,
    options?: { immediate?: false },
  ): () => void;
  /** With `immediate`, it is also called at once, with `undefined` as `before`. */
  watch<T extends Synchronisable, Name extends Watchable<T> & keyof T>(
    object: T,
    field: Name,
    listener: (value: T[Name], before: T[Name] | undefined) => unknown,
    options: { immediate: boolean },
  ): () => void;
  watch(
    object: object,
    field: string,
    listener: (...values: never[]) => unknown,
    { immediate = false } = {},
  ): () => void {
    const { replica } = this.connection;
    return watch(replica, replica.copyOf(object), field, listener as () => unknown, immediate);
  }

  /** Announces each item of a collection once as it is added, changed and removed, starting with those that are there. */
  watchItems<T extends Synchronisable, Name extends Watchable<T> & keyof T>(
    object: T,
    field: Name,
    handlers: HandlersFor<T[Name]>,
  ): () => void {
    const { replica } = this.connection;
    return watchItems(replica, replica.copyOf(object), field, handlers);
  }

  /** Sends this client's writes now, instead of at its next tick. */
  flush(): void {
    this.connection.session?.flush();
  }

  /** Leaves for good, and destroys every object. */
  close(): void {
    this.connection.close();
  }
}
