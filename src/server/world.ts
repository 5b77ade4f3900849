import type { SyncError } from "../errors.js";
import type { Link } from "../protocol/link.js";
import type { Objects } from "../schema/population.js";
import type { Audience, Class, Synchronisable } from "../schema/synchronisable.js";
import { Engine } from "./engine.js";
import type { SpawnOptions } from "./objects.js";
import type { Peer } from "./peer.js";
import type { WorldOptions } from "./settings.js";

declare module "../schema/synchronisable.js" {
  interface ServerTypes {
    world: World;
    peer: Peer;
  }
}

export interface WorldEvents {
  join(peer: Peer): unknown;
  /** The peer still owns its objects while this runs. */
  leave(peer: Peer, reason: SyncError): unknown;
  /** `dt` is the fixed step, in seconds. */
  tick(dt: number): unknown;
  error(error: SyncError): unknown;
}

export interface WorldStats {
  objects: number;
  peers: number;
  /** How long the last tick took. */
  tickMs: number;
  /** Time that was skipped because ticks could not keep pace. */
  lostMs: number;
}

/** The authority: it owns the objects, runs the ticks and keeps every client's copies right. */
export class World {
  /** @internal */
  readonly engine: Engine;

  constructor(options: WorldOptions = {}) {
    this.engine = new Engine(this, options);
  }

  get peers(): ReadonlySet<Peer> {
    return this.engine.present;
  }

  get tickNumber(): number {
    return this.engine.tickNumber;
  }

  /** Seconds of game time: `tickNumber` steps. */
  get time(): number {
    return this.engine.tickNumber / this.engine.settings.tickRate;
  }

  get stats(): WorldStats {
    const { objects, present, tickMs, loop } = this.engine;
    return { objects: objects.population.byID.size, peers: present.size, tickMs, lostMs: loop.lostMs };
  }

  /** Returns the function that unsubscribes. */
  on<Name extends keyof WorldEvents>(name: Name, listener: WorldEvents[Name]): () => void {
    return this.engine.events.on(name, listener);
  }

  spawn<T extends Synchronisable>(object: T, options: SpawnOptions<T> = {}): T {
    this.engine.objects.spawn(object, options as SpawnOptions);
    return object;
  }

  /** Clients get the object's last values, then `destroy()` runs there. Despawning twice does nothing. */
  despawn(object: Synchronisable): void {
    const { objects } = this.engine;
    const entry = object?.world === this ? objects.find(object) : objects.entryOf(object);
    if (entry) objects.despawn(entry);
  }

  setOwner(object: Synchronisable, owner: Peer | "everyone" | null): void {
    const { objects } = this.engine;
    objects.setOwner(objects.entryOf(object), owner);
  }

  setAudience<T extends Synchronisable>(object: T, audience: Audience<T>): void {
    const { objects } = this.engine;
    objects.setAudience(objects.entryOf(object), audience as Audience);
  }

  /** Makes the owner adopt the server's values (of all fields by default), even if they have not changed. */
  override<T extends Synchronisable>(object: T, ...fields: (keyof T & string)[]): void {
    const { objects } = this.engine;
    objects.override(objects.entryOf(object), fields);
  }

  /** Has an object compared once a second instead of at every send. A change to it is late, never lost. */
  sleep(object: Synchronisable): void {
    const { objects } = this.engine;
    objects.setAsleep(objects.entryOf(object), true);
  }

  wake(object: Synchronisable): void {
    const { objects } = this.engine;
    objects.setAsleep(objects.entryOf(object), false);
  }

  get(objectID: number): Synchronisable | undefined {
    return this.engine.objects.population.byID.get(objectID)?.object;
  }

  /** The objects of a class and its subclasses. Spawning and despawning inside a loop over them is safe. */
  all<T extends object>(Class: Class<T>): Objects<T> {
    return this.engine.objects.population.all(Class);
  }

  ownedBy(peer: Peer): Synchronisable[];
  ownedBy<T extends object>(peer: Peer, Class: Class<T>): T[];
  ownedBy(peer: Peer, Class?: Class<object>): object[] {
    const objects = Array.from(peer.connection.owned, (entry) => entry.object);
    return Class ? objects.filter((object) => object instanceof Class) : objects;
  }

  /** Takes a client's link through the handshake. `serve` calls this for each socket. */
  accept(link: Link): void {
    this.engine.peers.accept(link);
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
}
