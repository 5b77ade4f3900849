import { checkKeys, checkOption } from "../errors.js";
import { unheeded } from "../protocol/failure.js";
import { bindingOf } from "../schema/binding.js";
import type { Answer, BodyAnd, BodyOf, Messages, ReplyOf, RequestOptions } from "../schema/decorators/message.js";
import type { Objects } from "../schema/population.js";
import type { Class, Synchronisable } from "../schema/synchronisable.js";
import type { ConnectionStats } from "../transport/traffic.js";
import { Events } from "../util/events.js";
import { StateMap } from "../util/state-map.js";
import { isSecret } from "../util/token.js";
import { watch } from "./callbacks/watch.js";
import { type HandlersFor, watchItems } from "./callbacks/watch-items.js";
import { Connection } from "./connection/connection.js";
import type { Session } from "./connection/session.js";
import { type MessageFeature, registered } from "./features.js";
import type { ClientEvents, ClientOptions, Status } from "./options.js";
import { Claims } from "./ownership/claims.js";
import { ClientSpawns } from "./ownership/client-spawns.js";
import { OwnerWrites } from "./ownership/owner-writes.js";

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
  /** @internal */
  readonly ownerWrites = new WeakMap<Session, OwnerWrites>();
  private readonly spawns = new WeakMap<Session, ClientSpawns>();
  private readonly claims = new StateMap((session: Session) => new Claims(session));
  private readonly messages: MessageFeature | undefined;
  private readonly events = new Events<ClientEvents>(["update", "status", "stall", "error"]);

  constructor(options: ClientOptions<M>) {
    checkKeys("new Client", options, [
      "classes",
      "messages",
      "auth",
      "reconnect",
      "room",
      "guest",
      "onProgress",
      "dial",
      "clock",
      "version",
      "compatibleWith",
      "was",
    ]);
    checkOption(
      options.guest === undefined || isSecret(options.guest),
      "guest must be a secret of 16 to 128 characters",
    );
    checkOption(typeof options.dial === "function", "new Client needs a dial function. For a URL, use connect()");
    const connection = new Connection(options, this.events);
    this.connection = connection;
    connection.started.add((session) => {
      this.ownerWrites.set(session, new OwnerWrites(session));
      this.spawns.set(session, new ClientSpawns(session));
    });
    if (connection.replica.registry.procedures.length > 0) {
      checkOption(!!registered.messages, "Each of the messages must be made with message(…)");
      this.messages = new registered.messages(connection);
    }
    connection.open();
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

  /** The `version` of the server that it last heard from. It changes with a deploy, before `status` tells of that. */
  get serverVersion(): number | undefined {
    return this.connection.serverVersion;
  }

  get status(): Status {
    return this.connection.status;
  }

  /** Whether nothing has come for 1.6 seconds, or the link is gone. The objects are then out of date. */
  get stalled(): boolean {
    return this.connection.stall.stalled;
  }

  /** How much of the first state has come, from 0 to 1. It starts again with a fresh login. */
  get progress(): number {
    return this.connection.session?.progress ?? 0;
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

  /** The object that this one is inside. `null` if there is none, or this client does not have it. */
  parentOf(instance: Synchronisable): Synchronisable | null {
    const { replica, families } = this.connection;
    return families.parentOf(replica.objectOf(instance))?.instance ?? null;
  }

  /** The objects directly inside this one, in the order in which they were spawned. */
  childrenOf(instance: Synchronisable): Synchronisable[];
  childrenOf<T extends object>(instance: Synchronisable, Class: Class<T>): T[];
  childrenOf(instance: Synchronisable, Class: Class<object> = Object): object[] {
    const { replica, families } = this.connection;
    return families
      .childrenOf(replica.objectOf(instance))
      .map((child) => child.instance)
      .filter((child) => child instanceof Class);
  }

  /** Calls `listener` after each frame that finds `parentOf` changed, and with `immediate`, at once too. */
  watchParent(
    instance: Synchronisable,
    listener: (parent: Synchronisable | null, before: Synchronisable | null) => unknown,
    { immediate = false } = {},
  ): () => void {
    const { replica, families } = this.connection;
    return families.watch(replica.presentObjectOf(instance), listener as () => unknown, immediate);
  }

  /** Sets the one handler of a message. What it returns is the reply. Returns the function that removes it. */
  handle<Name extends keyof M & string>(name: Name, handler: (body: BodyOf<M[Name]>) => Answer<M[Name]>): () => void {
    return this.messagesFor(name).handlers.add(name, handler);
  }

  /** Sends a named message, after this client's writes so far. While reconnecting, it waits. */
  send<Name extends keyof M & string>(name: Name, ...body: BodyAnd<M[Name], never>): void;
  send(name: string, body?: unknown, _none?: never): void {
    this.messagesFor(name).send(name, body);
  }

  request<Name extends keyof M & string>(
    name: Name,
    ...rest: BodyAnd<M[Name], RequestOptions>
  ): Promise<ReplyOf<M[Name]>>;
  request(name: string, body?: unknown, options?: RequestOptions): Promise<unknown> {
    try {
      if (options) checkKeys("request", options, ["timeoutMs"]);
      return this.messagesFor(name).request(name, body, options?.timeoutMs);
    } catch (error) {
      return Promise.reject(error);
    }
  }

  /** Asks the server for an object like this one, owned by this client. The same instance becomes its copy. */
  async spawn<T extends Synchronisable>(instance: T): Promise<T> {
    await this.spawns.get(this.connection.liveSession())?.spawn(instance);
    return instance;
  }

  /** Asks the server to despawn an object that a client made and that this one owns. */
  despawn(instance: Synchronisable): Promise<void> {
    const object = this.connection.replica.objectOf(instance);
    // Not `async`: like any call, it can cross the server's own despawn, and need not be awaited.
    return unheeded((this.spawns.get(this.connection.liveSession(true)) as ClientSpawns).despawn(object));
  }

  /** Makes this client the object's owner at once. If the server refuses, the promise rejects and its writes are undone. */
  claim(instance: Synchronisable): Promise<void> {
    const object = this.connection.replica.objectOf(instance);
    return unheeded(this.claims.of(this.connection.liveSession(true)).claim(object));
  }

  /** Sends this client's writes now, instead of at its next tick. */
  flush(): void {
    this.connection.session?.flush(true);
  }

  /** Leaves for good, and destroys every object. */
  close(): void {
    this.connection.close();
  }

  /** Throws for a message that was not declared, which is any in a game without messages. */
  private messagesFor(name: string): MessageFeature {
    this.connection.replica.registry.message(name);
    return this.messages as MessageFeature;
  }
}
