import { checkKeys, checkOption, type Report } from "../errors.js";
import type { Answer, BodyAnd, BodyOf, Messages } from "../schema/decorators/message.js";
import type { Objects } from "../schema/population.js";
import { type Audience, type Class, type Identity, nameOf, type Synchronisable } from "../schema/synchronisable.js";
import type { Link } from "../transport/link.js";
import { checkPriority } from "./budget/priorities.js";
import { Engine } from "./engine.js";
import type { WorldEvents } from "./events.js";
import type { Host } from "./host.js";
import type { BroadcastOptions } from "./messages/sender.js";
import type { WorldOptions } from "./options.js";
import type { ClaimRule } from "./ownership/claims.js";
import type { AllowSpawnOptions } from "./ownership/client-spawns.js";
import type { OwnerOption } from "./ownership/identities.js";
import { type GameAuth, Peer } from "./peer.js";
import type { Admissions } from "./peers/admissions.js";
import type { PastView } from "./prediction/rewind.js";
import type { SavedParts } from "./saving/parts.js";
import type { ObjectOptions } from "./state/objects.js";
import type { ServerObject } from "./state/server-object.js";
import type { WorldStats } from "./stats.js";
import { type Explanation, explainSight } from "./visibility/explain.js";
import type { View } from "./visibility/interest.js";
import { needViews } from "./visibility/views.js";

declare module "../schema/synchronisable.js" {
  interface ServerTypes {
    world: World;
    peer: Peer;
  }
}

export interface SpawnOptions<T = Synchronisable> extends ObjectOptions<T> {
  /** Who may write its `toServer` and `bidirectional` fields. With an identity, it outlasts that player's leaving. */
  owner?: OwnerOption;
  /** The object that it is inside. It is then seen only while that is. */
  parent?: Synchronisable | null;
  /** Under a byte budget, how often it is sent compared with others. Default 1. */
  priority?: number;
  /** With `false`, a saved world leaves it out. */
  saved?: boolean;
}

/** The authority: it owns the objects, runs the ticks and keeps every client's copies right. */
export class World<M extends Messages = Messages, Auth extends GameAuth = GameAuth> {
  /** @internal */
  readonly engine: Engine;

  constructor(options: WorldOptions<M, Auth> = {}) {
    this.engine = new Engine(this as World, options as WorldOptions);
  }

  /** @internal */
  get host(): Host {
    return this.engine.host;
  }

  /** @internal */
  get admissions(): Admissions {
    return this.engine.admissions;
  }

  /** @internal */
  get savedParts(): SavedParts {
    return this.engine.savedParts;
  }

  /** @internal Where errors go while the game has no `error` listener. */
  reportUnheard(report: Report): void {
    this.engine.events.unheard = report;
  }

  get peers(): ReadonlySet<Peer<M, Auth>> {
    return this.engine.peers.present as ReadonlySet<Peer<M, Auth>>;
  }

  get tickNumber(): number {
    return this.engine.time.tickNumber;
  }

  /** Seconds of game time: `tickNumber` steps. */
  get time(): number {
    return this.engine.time.tickNumber / this.engine.settings.tickRate;
  }

  /** Counted since the world was made. */
  get stats(): WorldStats {
    return this.engine.statistics.read(false);
  }

  /** Counted since the last call. */
  takeStats(): WorldStats {
    return this.engine.statistics.read(true);
  }

  /** Switches on the counting of `bytesByClass` and `bytesByField`, which reads every frame's values again. */
  measureFields(on = true): void {
    this.engine.fieldMeter.measure(on);
  }

  /** Returns the function that unsubscribes. */
  on<Name extends keyof WorldEvents>(name: Name, listener: WorldEvents<Peer<M, Auth>>[Name]): () => void {
    if (name === "create" || name === "load") return this.engine.beginning.on(name, listener as () => unknown);
    return this.engine.events.on(name, listener as WorldEvents[Name]);
  }

  /** Sets the one handler of a message. What it returns is the reply. Returns the function that removes it. */
  handle<Name extends keyof M & string>(
    name: Name,
    handler: (body: BodyOf<M[Name]>, peer: Peer<M, Auth>) => Answer<M[Name]>,
  ): () => void {
    return this.engine.dispatch.handlers.add(name, handler);
  }

  /** Sends a message to every peer, or to those that the options pick. It is encoded once. */
  broadcast<Name extends keyof M & string>(
    name: Name,
    ...rest: BodyAnd<M[Name], BroadcastOptions<Peer<M, Auth>>>
  ): void;
  broadcast(name: string, body?: unknown, options?: object): void {
    this.engine.messages.broadcast(name, body, options);
  }

  /** Lets clients make objects of a class with `client.spawn`. `create()` then runs here, and may refuse. */
  allowSpawn<T extends Synchronisable>(Class: Class<T>, options: AllowSpawnOptions<T> = {}): void {
    this.engine.clientSpawns.allow(Class, options as AllowSpawnOptions);
  }

  /** Lets clients take objects of a class with `client.claim`. Without a `rule`, they may take those that nobody owns. */
  allowClaim<T extends Synchronisable>(Class: Class<T>, rule?: (peer: Peer<M, Auth>, instance: T) => boolean): void {
    this.engine.claims.allow(Class, rule as ClaimRule | undefined);
  }

  /** Has the server give an object's `@predicted` method its inputs, in place of any owner's. Returns the function that stops it. */
  control(instance: Synchronisable, readInput: () => unknown): () => void {
    const { objects, prediction } = this.engine;
    const object = objects.objectOf(instance);
    checkOption(!!prediction, `${object.schema.name} has no @predicted method to control it by`);
    return prediction.controls.add(object, readInput);
  }

  spawn<T extends Synchronisable>(instance: T, options: SpawnOptions<T> = {}): T {
    const { objects, priorities, identities, families, saving } = this.engine;
    checkKeys("spawn", options, ["owner", "parent", "audience", "onOwnerLeave", "priority", "saved"]);
    const { priority = 1 } = options;
    checkPriority(priority);
    const parent = families.checkParent(options.parent ?? null);
    const title = identities.titleOf(options.owner);
    const object = saving.spawning(options.saved, nameOf(instance), options.audience as Audience, parent, () =>
      objects.spawn(instance, options as ObjectOptions, title, parent),
    );
    priorities.setPriority(object, priority);
    return instance;
  }

  /** Clients get the object's last values, then `destroy()` runs there. Its children go first. Despawning twice does nothing. */
  despawn(instance: Synchronisable): void {
    const { objects } = this.engine;
    const object = objects.objectOrDespawned(instance);
    if (object.alive) objects.despawn(object);
  }

  setOwner(instance: Synchronisable, owner: OwnerOption): void {
    const { objects, identities } = this.engine;
    const object = objects.objectOf(instance);
    checkOption(owner !== undefined, "setOwner needs an owner, or null for none");
    objects.setOwner(object, identities.titleOf(owner));
  }

  /** The identity that owns an object, whether or not that player is present. `null` if a peer does, or nobody. */
  identityOf(instance: Synchronisable): Identity | null {
    return this.engine.objects.objectOrDespawned(instance).identity;
  }

  /** Puts an object inside another, or with `null` takes it out. Clients display that as a jump. */
  setParent(instance: Synchronisable, parent: Synchronisable | null): void {
    const { objects, families, saving } = this.engine;
    const object = objects.objectOf(instance);
    const around = families.checkParent(parent, object);
    if (saving.saves(object)) saving.checkParent(object.schema.name, around);
    families.setParent(object, around);
  }

  parentOf(instance: Synchronisable): Synchronisable | null {
    const { objects } = this.engine;
    const { parent, alive } = objects.objectOrDespawned(instance);
    return parent && alive ? objects.handOut(parent) : null;
  }

  /** The objects directly inside this one, in the order in which they were spawned. */
  childrenOf(instance: Synchronisable): Synchronisable[];
  childrenOf<T extends object>(instance: Synchronisable, Class: Class<T>): T[];
  childrenOf(instance: Synchronisable, Class?: Class<object>): object[] {
    const { objects, families } = this.engine;
    const children = [...families.childrenOf(objects.objectOrDespawned(instance))];
    return this.handOut(
      children.sort((a, b) => a.id - b.id),
      Class,
    );
  }

  /** Whether a peer may see an object now, and why. */
  explain(peer: Peer, instance: Synchronisable): Explanation {
    const { objects, visibility, groups, views } = this.engine;
    checkOption(peer instanceof Peer, "explain takes a Peer and an object");
    const object = objects.find(instance);
    if (!object) return { visible: false, reason: "not-spawned", text: "it is not spawned in this world" };
    return explainSight(visibility.rules, groups, views, peer, object);
  }

  setAudience<T extends Synchronisable>(instance: T, audience: Audience<T>): void {
    const { objects, saving } = this.engine;
    const object = objects.objectOf(instance);
    if (saving.saves(object)) saving.checkAudience(object.schema.name, audience as Audience);
    objects.setAudience(object, audience as Audience);
  }

  /** Under a byte budget, how often the object is sent compared with others. */
  setPriority(instance: Synchronisable, priority: number): void {
    const { objects, priorities } = this.engine;
    priorities.setPriority(objects.objectOf(instance), priority);
  }

  /** Makes the owner adopt the server's values (of all fields by default), even if they have not changed. */
  override<T extends Synchronisable>(instance: T, ...fields: (keyof T & string)[]): void {
    const { objects, written } = this.engine;
    written.override(objects.objectOf(instance), fields);
  }

  /** Has clients display this tick's move as a jump, not a glide. It is also an `override`. */
  teleport(instance: Synchronisable): void {
    const { objects } = this.engine;
    objects.teleport(objects.objectOf(instance));
  }

  /** The world as a peer's screen had it when it made the input, call or write being handled, at most `rewindMs` ago. */
  seenBy(peer: Peer): PastView {
    const { rewind } = this.engine;
    checkOption(!!rewind, "seenBy needs a history: pass rewindMs, such as 500, to new World");
    checkOption(peer instanceof Peer, "seenBy takes a Peer");
    return rewind.seenBy(peer);
  }

  /** Has an object compared once a second instead of at every send. A change to it is late, never lost. */
  sleep(instance: Synchronisable): void {
    const { objects } = this.engine;
    objects.setAsleep(objects.objectOf(instance), true);
  }

  wake(instance: Synchronisable): void {
    const { objects } = this.engine;
    objects.setAsleep(objects.objectOf(instance), false);
  }

  /** Has a sleeper compared at the next send, after which it sleeps on. */
  changed(instance: Synchronisable): void {
    const { objects } = this.engine;
    objects.handOut(objects.objectOf(instance));
  }

  /** Whether this instance is spawned in this world, and not despawned. */
  has(instance: unknown): boolean {
    return !!this.engine.objects.find(instance);
  }

  get(objectID: number): Synchronisable | undefined {
    const { objects } = this.engine;
    const object = objects.get(objectID);
    return object && objects.handOut(object);
  }

  /** The objects of a class and its subclasses. Spawning and despawning inside a loop over them is safe. */
  all<T extends object>(Class: Class<T>): Objects<T> {
    return this.engine.objects.population.all(Class);
  }

  /** The objects of a class that are in an area, in no particular order. It needs an `interest`. */
  near<T extends object>(Class: Class<T>, area: View): T[] {
    const { objects, time } = this.engine;
    const found = needViews(this.engine.views).near(Class, area, time.ticking ? time.tickNumber : null);
    return found.map((object) => objects.handOut(object) as unknown as T);
  }

  /** A peer's objects, with those of its identity; or an identity's, whether or not that player is present. */
  ownedBy(owner: Peer | { identity: Identity }): Synchronisable[];
  ownedBy<T extends object>(owner: Peer | { identity: Identity }, Class: Class<T>): T[];
  ownedBy(owner: Peer | { identity: Identity }, Class?: Class<object>): object[] {
    const { objects, identities } = this.engine;
    return this.handOut([...(owner instanceof Peer ? objects.ownedBy(owner) : identities.propertyOf(owner))], Class);
  }

  /** Takes a client's link through the handshake. `serve` calls this for each socket. */
  accept(link: Link): void {
    this.admissions.accept(link);
  }

  /** Runs one step, and sends what is due. */
  tick(): void {
    this.engine.tick();
  }

  /** Calls `tick()` on the clock, `tickRate` times a second. */
  start(): void {
    this.engine.loop.start();
  }

  stop(): void {
    this.engine.loop.stop();
  }

  private handOut(objects: ServerObject[], Class?: Class<object>): object[] {
    return objects
      .filter(({ instance }) => !Class || instance instanceof Class)
      .map((object) => this.engine.objects.handOut(object));
  }
}
