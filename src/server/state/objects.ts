import { checkOption, SyncError } from "../../errors.js";
import { bindingOf } from "../../schema/binding.js";
import { checkAudience } from "../../schema/decorators/sync.js";
import type { Direction } from "../../schema/direction.js";
import { adoptValues, releaseValues } from "../../schema/own-values.js";
import { Population } from "../../schema/population.js";
import type { Registry } from "../../schema/registry.js";
import {
  type Audience,
  bind,
  type Identity,
  nameOf,
  notSpawned,
  presetModeOf,
  type SomePeer,
  type SomeWorld,
  type Synchronisable,
} from "../../schema/synchronisable.js";
import { Hook } from "../../util/hook.js";
import { StateMap } from "../../util/state-map.js";
import type { Problems } from "../problems.js";
import type { Capturer } from "./capture.js";
import { type ObjectHome, type Owner, ServerObject } from "./server-object.js";

export interface ObjectOptions<T = Synchronisable> {
  /** Who sees it. */
  audience?: Audience<T>;
  /** What happens when the owner that it was spawned for leaves. */
  onOwnerLeave?: "despawn" | "keep";
}

/** Whose an object is. With an `identity`, the `owner` is the peer that has it, or `null`. */
export interface Title {
  owner: Owner;
  identity: Identity | null;
}

export function checkSpawnOptions(where: string, options: ObjectOptions): void {
  const { audience = "everyone", onOwnerLeave = "despawn" } = options;
  checkAudience(where, audience);
  checkOption(onOwnerLeave === "despawn" || onOwnerLeave === "keep", 'onOwnerLeave must be "despawn" or "keep"');
}

/** The life of objects in a world: spawning, owners, modes, audiences and sleep. Features follow it through the hooks. */
export class WorldObjects implements ObjectHome {
  readonly population: Population<ServerObject>;
  readonly spawned = new Hook<[ServerObject]>();
  /** Before anything else is done about a despawn. Game code may run. */
  readonly aboutToDespawn = new Hook<[ServerObject]>();
  /** While it is still alive, with its last values captured; and afterwards, when game code may run again. */
  readonly despawning = new Hook<[ServerObject]>();
  readonly despawned = new Hook<[ServerObject]>();
  /** Before its owner changes, and after. */
  readonly ownerChanging = new Hook<[ServerObject]>();
  readonly ownerChanged = new Hook<[ServerObject]>();
  /** With the identity that it had, when it is spawned with one too. */
  readonly identityChanged = new Hook<[ServerObject, before: Identity | null]>();
  /** It has been spawned, or its owner, mode or audience has changed. */
  readonly ownershipChanged = new Hook<[ServerObject]>();
  /** The game has set its mode, perhaps to what it was by default. */
  readonly modeChosen = new Hook<[ServerObject]>();
  readonly sleepChanged = new Hook<[ServerObject]>();
  /** Its move is not to be displayed as a glide; and that is the game's doing, which overrides its owner. */
  readonly jumped = new Hook<[ServerObject]>();
  readonly teleported = new Hook<[ServerObject]>();
  /** The game has been given it, and may change or move it at once. */
  readonly handedOut = new Hook<[ServerObject]>();
  sendCall!: ObjectHome["sendCall"];
  private readonly owned = new StateMap<SomePeer, Set<ServerObject>>(() => new Set());
  /** Only where the game has given it. */
  readonly onOwnerLeave = new WeakMap<ServerObject, ObjectOptions["onOwnerLeave"]>();
  lastID = 0;

  constructor(
    readonly world: SomeWorld,
    private readonly registry: Registry,
    private readonly capturer: Capturer,
    private readonly peers: ReadonlySet<SomePeer>,
    private readonly problems: Problems,
  ) {
    this.population = new Population(registry);
  }

  get(objectID: number): ServerObject | undefined {
    return this.population.byID.get(objectID);
  }

  /** The object of an instance that is alive in this world. */
  find(instance: unknown): ServerObject | undefined {
    const binding = bindingOf(instance);
    return binding instanceof ServerObject && binding.home === this && binding.alive ? binding : undefined;
  }

  objectOf(instance: unknown): ServerObject {
    const object = this.find(instance);
    if (!object) throw notSpawned(instance);
    return object;
  }

  objectOrDespawned(instance: unknown): ServerObject {
    const binding = bindingOf(instance);
    if (binding instanceof ServerObject && binding.home === this) return binding;
    throw notSpawned(instance);
  }

  ownedBy(peer: SomePeer): ReadonlySet<ServerObject> {
    return this.owned.of(peer);
  }

  /** Returns the instance, for the game. A sleeper is captured at the next send. */
  handOut(object: ServerObject): Synchronisable {
    if (!object.alive) return object.instance;
    this.handedOut.emit(object);
    if (object.asleep) this.capturer.touch(object);
    return object.instance;
  }

  spawn(
    instance: Synchronisable,
    options: ObjectOptions,
    { owner, identity }: Title,
    parent: ServerObject | null = null,
  ): ServerObject {
    const schema = this.registry.schemaOf(instance);
    const { audience = "everyone", onOwnerLeave } = options;
    if (bindingOf(instance)?.alive) {
      throw new SyncError(
        "already-spawned",
        `This ${schema.name} is spawned already: despawn it first, or make another`,
      );
    }
    if (Object.isFrozen(instance)) checkOption(false, `This ${schema.name} is frozen, so it cannot be spawned`);
    checkSpawnOptions("spawn", options);
    this.checkOwner(owner);

    const object = new ServerObject(++this.lastID, instance, this.capturer.tables[schema.classID - 1], this);
    object.chosenMode = presetModeOf(instance);
    object.audience = audience;
    this.assign(object, owner);
    object.identity = identity;
    object.parent = parent;
    object.spawnedFor = onOwnerLeave === "keep" ? null : object.directOwner;
    if (onOwnerLeave) this.onOwnerLeave.set(object, onOwnerLeave);
    adoptValues(object, schema.step ? schema.fields : schema.writable, bindingOf(instance));
    bind(instance, object);
    this.capturer.log.add(object);
    object.table.add(object);
    this.population.add(object.id, object);
    this.spawned.emit(object);
    if (identity !== null) this.identityChanged.emit(object, null);
    this.renewOwnership(object);
    if (object.frozen) this.capturer.captureNow(object);
    return object;
  }

  despawn(object: ServerObject): void {
    this.aboutToDespawn.emit(object);
    if (!object.alive) return;
    this.problems.deferringCallbacks(() => {
      this.capturer.captureNow(object);
      this.despawning.emit(object);
      object.alive = false;
      releaseValues(object);
      if (object.owner) this.owned.of(object.owner).delete(object);
      this.population.remove(object.id, object);
      this.capturer.touch(object);
      // A frame that carries it may have to carry its parent too.
      if (object.parent) this.capturer.log.retain(object.parent.index);
      this.capturer.log.release(object.index);
    });
    this.despawned.emit(object);
  }

  /** Gives an object the next ID. Nobody may have been sent it. */
  renumber(object: ServerObject): void {
    const { byID } = this.population;
    if (byID.get(object.id) === object) byID.delete(object.id);
    object.renumber(++this.lastID);
    byID.set(object.id, object);
  }

  setOwner(object: ServerObject, { owner, identity }: Title): void {
    const before = object.identity;
    const changesHands = owner !== object.ownedBy;
    if (changesHands) {
      this.checkOwner(owner);
      this.ownerChanging.emit(object);
      this.assign(object, owner);
    }
    object.identity = identity;
    if (identity !== before) {
      this.capturer.log.changeAside(object);
      this.capturer.touch(object);
      this.identityChanged.emit(object, before);
    }
    if (!changesHands) return;
    this.renewOwnership(object);
    this.ownerChanged.emit(object);
  }

  setMode(object: ServerObject, mode: Direction): void {
    if (!object.alive) throw notSpawned(object.instance);
    const before = object.objectMode;
    object.chosenMode = mode;
    this.modeChosen.emit(object);
    if (mode === before) return;
    this.renewOwnership(object);
    if (object.frozen && object.uncaptured) this.capturer.captureNow(object);
  }

  setAudience(object: ServerObject, audience: Audience): void {
    checkAudience("setAudience", audience);
    if (audience === object.audience) return;
    object.audience = audience;
    this.renewOwnership(object);
  }

  setAsleep(object: ServerObject, asleep: boolean): void {
    if (!asleep) this.handedOut.emit(object);
    if (object.asleep === asleep) return;
    object.asleep = asleep;
    this.capturer.touch(object);
    this.sleepChanged.emit(object);
  }

  jump(object: ServerObject): void {
    const { capturer } = this;
    object.teleportedAt = capturer.log.stamp;
    capturer.log.changeAside(object);
    this.handedOut.emit(object);
    capturer.touch(object);
    this.jumped.emit(object);
  }

  teleport(object: ServerObject): void {
    this.jump(object);
    this.teleported.emit(object);
  }

  private assign(object: ServerObject, owner: Owner): void {
    if (object.owner) this.owned.of(object.owner).delete(object);
    object.ownedBy = owner;
    if (object.owner) this.owned.of(object.owner).add(object);
  }

  private renewOwnership(object: ServerObject): void {
    const { capturer } = this;
    object.ownershipAt = capturer.log.stamp;
    capturer.log.changeAside(object);
    capturer.touch(object);
    this.ownershipChanged.emit(object);
  }

  private checkOwner(owner: unknown): void {
    if (owner === null || owner === "everyone" || this.peers.has(owner as SomePeer)) return;
    checkOption(
      "session" in Object(owner),
      `An owner is a Peer, { identity }, "everyone" or null, not ${nameOf(owner)}`,
    );
    const message = `Peer ${(owner as SomePeer).id} is not in this world, so it cannot own anything`;
    throw new SyncError("peer-gone", message);
  }
}
