import { checkKeys, checkOption, type SyncError } from "../errors.js";
import type { RoomRequest } from "../protocol/handshake.js";
import type { Answer, BodyAnd, BodyOf, Messages, ReplyOf, RequestOptions } from "../schema/decorators/message.js";
import type { Objects } from "../schema/population.js";
import type { Classes } from "../schema/registry.js";
import { bindingOf, type Class, type Synchronisable } from "../schema/synchronisable.js";
import type { Dial } from "../transport/link.js";
import type { ConnectionStats } from "../transport/traffic.js";
import type { Clock } from "../util/clock.js";
import { Events } from "../util/events.js";
import { watch } from "./callbacks/watch.js";
import { type HandlersFor, watchItems } from "./callbacks/watch-items.js";
import { Connection } from "./connection/connection.js";

export interface ClientOptions<M extends Messages = Messages> {
  classes?: Classes;
  messages?: M;
  /** Credentials for `authenticate`, as JSON. A function is called before each dial, so that tokens can be refreshed. */
  auth?: unknown;
  /** Whether to dial again when the link is lost. Default true. */
  reconnect?: boolean;
  /** For a server with `Rooms`. */
  room?: RoomRequest;
  /** Opens a link to the server. */
  dial: Dial;
  clock?: Clock;
}

export type Status = "connecting" | "connected" | "reconnecting" | "closed";

export interface ClientEvents {
  /** A frame has been applied, and all of its callbacks have run. */
  update(): unknown;
  /** After a fresh login in place of a resume, `connected` comes with the reason `forgotten`. */
  status(status: Status, reason?: SyncError): unknown;
  error(error: SyncError): unknown;
}

/** The names that can be watched: an object's data members, and its ownership. */
export type Watchable<T> = (
  | Exclude<
      { [Name in keyof T]-?: T[Name] extends (...values: never[]) => unknown ? never : Name }[keyof T] & string,
      keyof Synchronisable
    >
  | ("isOwner" | "ownerID" | "objectMode")
) &
  keyof T;

/** The replica: it holds a copy of each object that the server lets it see. */
export class Client<M extends Messages = Messages> {
  /** @internal */
  readonly connection: Connection;
  private readonly events = new Events<ClientEvents>(["update", "status", "error"]);

  constructor(options: ClientOptions<M>) {
    checkKeys("new Client", options, ["classes", "messages", "auth", "reconnect", "room", "dial", "clock"]);
    checkOption(typeof options.dial === "function", "new Client needs a dial function. For a URL, use connect()");
    this.connection = new Connection(options, this.events);
  }

  /** Resolves when the first state is in, and rejects if the connection ends before that. */
  get ready(): Promise<void> {
    return this.connection.ready;
  }

  /** The `id` of this client's `Peer`. 0 until it has logged in. */
  get peerID(): number {
    return this.connection.replica.peerID;
  }

  /** The room that it is in, on a server with `Rooms`. Others can join it by this ID. */
  get roomID(): string | undefined {
    return this.connection.roomID;
  }

  get status(): Status {
    return this.connection.status;
  }

  /** `world.time` as it is now, in seconds, running on evenly between ticks. It never runs backwards within a login. */
  get time(): number {
    const { session } = this.connection;
    return session ? session.time.read(this.connection.clock.now()) / 1000 : 0;
  }

  /** Counted since the client was made. */
  get stats(): ConnectionStats {
    return this.connection.meter.total();
  }

  /** Counted since the last call. */
  takeStats(): ConnectionStats {
    return this.connection.meter.take();
  }

  /** Returns the function that unsubscribes. */
  on<Name extends keyof ClientEvents>(name: Name, listener: ClientEvents[Name]): () => void {
    return this.events.on(name, listener);
  }

  get(objectID: number): Synchronisable | undefined {
    return this.connection.replica.population.byID.get(objectID)?.instance;
  }

  /** Whether this instance is a copy that this client has now. */
  has(instance: unknown): boolean {
    const object = bindingOf(instance);
    return !!object && this.get(object.id) === instance;
  }

  /** The objects of a class and its subclasses. */
  all<T extends object>(Class: Class<T>): Objects<T> {
    return this.connection.replica.population.all(Class);
  }

  /** The objects of a class that this client owns. */
  owned<T extends Synchronisable>(Class: Class<T>): T[] {
    return [...this.all(Class)].filter((instance) => instance.isOwner);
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
  each<T extends object>(Class: Class<T>, listener: (instance: T) => unknown): () => void {
    return this.connection.lifecycle.each(Class, listener as (instance: object) => unknown);
  }

  /** Calls `listener` after each frame that finds the field changed. For a value updated in place, `before` is a copy. */
  watch<T extends Synchronisable, Name extends Watchable<T>>(
    instance: T,
    field: Name,
    listener: (value: T[Name], before: T[Name]) => unknown,
    options?: { immediate?: false },
  ): () => void;
  /** With `immediate`, it is also called at once, with `undefined` as `before`. */
  watch<T extends Synchronisable, Name extends Watchable<T>>(
    instance: T,
    field: Name,
    listener: (value: T[Name], before: T[Name] | undefined) => unknown,
    options: { immediate: boolean },
  ): () => void;
  watch(
    instance: object,
    field: string,
    listener: (...values: never[]) => unknown,
    { immediate = false } = {},
  ): () => void {
    const { replica } = this.connection;
    return watch(replica, replica.presentObjectOf(instance), field, listener as () => unknown, immediate);
  }

  /** Announces each item of a collection once as it is added, changed, moved and removed, starting with those that are there. */
  watchItems<T extends Synchronisable, Name extends Watchable<T>>(
    instance: T,
    field: Name,
    handlers: HandlersFor<T[Name]>,
  ): () => void {
    const { replica } = this.connection;
    return watchItems(replica, replica.presentObjectOf(instance), field, handlers);
  }

  /** Sets the one handler of a message. What it returns is the reply. Returns the function that removes it. */
  handle<Name extends keyof M & string>(name: Name, handler: (body: BodyOf<M[Name]>) => Answer<M[Name]>): () => void {
    return this.connection.handlers.add(name, handler);
  }

  /** Sends a named message, after this client's writes so far. While reconnecting, it waits. */
  send<Name extends keyof M & string>(name: Name, ...body: BodyAnd<M[Name], never>): void;
  send(name: string, body?: unknown, _none?: never): void {
    const { connection } = this;
    connection.liveSession().mail.send(connection.replica.registry.message(name), body);
  }

  request<Name extends keyof M & string>(
    name: Name,
    ...rest: BodyAnd<M[Name], RequestOptions>
  ): Promise<ReplyOf<M[Name]>>;
  request(name: string, body?: unknown, options?: RequestOptions): Promise<unknown> {
    const { connection } = this;
    try {
      if (options) checkKeys("request", options, ["timeoutMs"]);
      return connection.liveSession().mail.request(connection.replica.registry.message(name), body, options?.timeoutMs);
    } catch (error) {
      return Promise.reject(error);
    }
  }

  /** Asks the server for an object like this one, owned by this client. The same instance becomes its copy. */
  async spawn<T extends Synchronisable>(instance: T): Promise<T> {
    await this.connection.liveSession().mail.spawns.spawn(instance);
    return instance;
  }

  /** Asks the server to despawn an object that a client made and that this one owns. */
  despawn(instance: Synchronisable): Promise<void> {
    const object = this.connection.replica.objectOf(instance);
    // Not `async`: like any call, it can cross the server's own despawn, and need not be awaited.
    return object.call(object.schema.despawn, []) as Promise<void>;
  }

  /** Sends this client's writes now, instead of at its next tick. */
  flush(): void {
    this.connection.session?.flush(true);
  }

  /** Leaves for good, and destroys every object. */
  close(): void {
    this.connection.close();
  }
}
