import { Applier } from "../../codec/apply.js";
import { unlinked } from "../../codec/snapshot.js";
import { checkKeys, checkOption, guard, SyncError } from "../../errors.js";
import { checkAudience } from "../../schema/decorators/sync.js";
import { type Direction, toClient, toServer } from "../../schema/direction.js";
import { adoptValues, applyField, releaseValues } from "../../schema/own-values.js";
import { Population } from "../../schema/population.js";
import type { Registry } from "../../schema/registry.js";
import {
  type Audience,
  bind,
  bindingOf,
  nameOf,
  notSpawned,
  presetModeOf,
  type Synchronisable,
} from "../../schema/synchronisable.js";
import { Overrides } from "../ownership/overrides.js";
import { Peer } from "../peer.js";
import type { Problems } from "../problems.js";
import type { Visibility } from "../visibility/visibility.js";
import type { World } from "../world.js";
import type { Capturer } from "./capture.js";
import { type Owner, ServerObject } from "./server-object.js";

export interface SpawnOptions<T = Synchronisable> {
  /** Who may write its `toServer` and `bidirectional` fields. */
  owner?: Peer | "everyone" | null;
  /** Who sees it. */
  audience?: Audience<T>;
  /** What happens when the owner that it was spawned for leaves. */
  onOwnerLeave?: "despawn" | "keep";
  /** Under a byte budget, how often it is sent compared with others. Default 1. */
  priority?: number;
}

function checkPriority(priority: number): void {
  checkOption(
    typeof priority === "number" && priority >= 1e-6 && priority <= 1e6,
    `A priority must be between 0.000001 and 1,000,000, not ${priority}`,
  );
}

export function checkSpawnOptions(where: string, options: SpawnOptions): void {
  const { audience = "everyone", onOwnerLeave = "despawn" } = options;
  checkAudience(where, audience);
  checkOption(onOwnerLeave === "despawn" || onOwnerLeave === "keep", 'onOwnerLeave must be "despawn" or "keep"');
}

/** The life of objects in a world: spawning, owners, modes, audiences and sleep. */
export class Objects {
  readonly population: Population<ServerObject>;
  despawned: ((object: ServerObject) => void) | undefined;
  /** What the game has made or been handed since the last send. Kept only where a write could edit a value in place. */
  readonly inHand: Set<ServerObject> | null;
  private lastID = 0;
  private readonly applier = Object.assign(new Applier(() => null), { borrowed: "replace" } as const);

  constructor(
    readonly world: World,
    private readonly registry: Registry,
    private readonly capturer: Capturer,
    private readonly visibility: Visibility,
    private readonly problems: Problems,
  ) {
    this.population = new Population(registry);
    const edits = registry.schemas.some(({ writable }) => writable.some((field) => field.holdsComposites));
    this.inHand = edits ? new Set() : null;
  }

  /** The entry of an object that is alive in this world. */
  find(instance: unknown): ServerObject | undefined {
    const binding = bindingOf(instance);
    return binding instanceof ServerObject && binding.objects === this && binding.alive ? binding : undefined;
  }

  objectOf(instance: unknown): ServerObject {
    const object = this.find(instance);
    if (!object) throw notSpawned(instance);
    return object;
  }

  /** For an object that the game is given, and may change or move at once, asleep or not. */
  handOut(object: ServerObject): Synchronisable {
    if (!object.alive) return object.instance;
    this.inHand?.add(object);
    this.visibility.views?.relocate(object);
    if (object.asleep) {
      // The look before this one was too long ago to give a velocity.
      if (!object.touched) object.table.reckoner?.forget(object.row);
      this.capturer.touch(object);
    }
    return object.instance;
  }

  spawn(instance: Synchronisable, options: SpawnOptions): ServerObject {
    const schema = this.registry.schemaOf(instance);
    const { owner = null, audience = "everyone", onOwnerLeave = "despawn", priority = 1 } = options;
    if (bindingOf(instance)?.alive) {
      throw new SyncError(
        "already-spawned",
        `This ${schema.name} is spawned already: despawn it first, or make another`,
      );
    }
    checkOption(!Object.isFrozen(instance), `This ${schema.name} is frozen, so it cannot be spawned`);
    checkKeys("spawn", options, ["owner", "audience", "onOwnerLeave", "priority"]);
    checkSpawnOptions("spawn", options);
    this.checkOwner(owner);
    checkPriority(priority);

    const object = new ServerObject(++this.lastID, instance, this.capturer.tableOf(schema), this);
    object.chosenMode = presetModeOf(instance);
    object.audience = audience;
    object.ownedBy = owner;
    object.spawnedFor = onOwnerLeave === "despawn" ? object.owner : null;
    object.owner?.session.owned.add(object);
    adoptValues(object, schema.step ? schema.fields : schema.writable, bindingOf(instance));
    bind(instance, object);
    this.capturer.log.add(object);
    this.setPriority(object, priority);
    object.table.add(object);
    this.population.add(object.id, object);
    this.visibility.add(object);
    this.inHand?.add(object);
    this.renewOwnership(object);
    if (object.frozen) this.capturer.captureNow(object);
    return object;
  }

  despawn(object: ServerObject): void {
    this.problems.deferringCallbacks(() => {
      this.capturer.captureNow(object);
      this.visibility.remove(object);
      object.alive = false;
      releaseValues(object);
      this.inHand?.delete(object);
      object.owner?.session.owned.delete(object);
      this.population.remove(object.id, object);
      this.capturer.touch(object);
      this.capturer.log.release(object.index);
    });
    this.despawned?.(object);
  }

  setOwner(object: ServerObject, owner: Owner): void {
    this.checkOwner(owner);
    if (owner === object.ownedBy) return;
    this.visibility.tellOwners(object);
    object.owner?.session.owned.delete(object);
    object.ownedBy = owner;
    object.owner?.session.owned.add(object);
    this.visibility.reconsider(object);
    this.renewOwnership(object);
    // One owner's wishes are not the next one's.
    for (const field of object.schema.writable) {
      if (field.direction & toClient) continue;
      guard(this.problems.report, `Resetting ${field.label}`, () =>
        applyField(object, field, unlinked(field.hidden), this.applier),
      );
    }
  }

  setMode(object: ServerObject, mode: Direction): void {
    if (!object.alive) throw notSpawned(object.instance);
    const before = object.objectMode;
    object.chosenMode = mode;
    if (mode === before) return;
    this.renewOwnership(object);
    if (object.frozen && object.uncaptured) this.capturer.captureNow(object);
  }

  setAudience(object: ServerObject, audience: Audience): void {
    checkAudience("setAudience", audience);
    if (audience === object.audience) return;
    object.audience = audience;
    this.visibility.reconsider(object);
    this.renewOwnership(object);
  }

  setPriority(object: ServerObject, priority: number): void {
    checkPriority(priority);
    this.capturer.log.priorities[object.index] = priority;
  }

  setAsleep(object: ServerObject, asleep: boolean): void {
    if (!asleep) this.visibility.views?.relocate(object);
    if (object.asleep === asleep) return;
    object.asleep = asleep;
    this.capturer.touch(object);
  }

  override(object: ServerObject, names: string[]): void {
    const fields = names.length > 0 ? names.map((name) => object.schema.field(name)) : object.schema.writable;
    for (const { index } of fields) {
      const writable = object.overrides?.writables[index];
      if (writable) object.overrides?.override(writable);
    }
    this.capturer.touch(object);
  }

  teleport(object: ServerObject): void {
    const { log } = this.capturer;
    object.teleportedAt = log.stamp;
    object.table.reckoner?.forget(object.row);
    log.changeAside(object);
    this.override(object, []);
    this.visibility.views?.relocate(object);
  }

  /** Despawns what was spawned for a peer, and leaves what was handed to it without an owner. */
  releaseOwner(peer: Peer): void {
    for (const object of peer.session.owned) {
      if (object.spawnedFor === peer) this.despawn(object);
      else this.setOwner(object, null);
    }
  }

  /** Run at the send, so that a mode and an owner may be set in either order. */
  checkMode(object: ServerObject): void {
    if (!object.alive || object.ownedBy || !(object.objectMode & toServer)) return;
    const message = `A ${object.schema.name} has a mode with toServer but no owner, so nobody can write it: call setOwner`;
    this.problems.once(object.schema, "no-owner", () => new SyncError("no-owner", message));
  }

  /** Starts writing afresh: writes in flight are dropped, and whoever may write now is sent the server's values. */
  private renewOwnership(object: ServerObject): void {
    const { capturer } = this;
    const writable = object.ownedBy && object.objectMode & toServer && object.schema.writable.length > 0;
    object.overrides = writable ? new Overrides(object, capturer) : null;
    object.ownershipAt = capturer.log.stamp;
    capturer.log.changeAside(object);
    capturer.touch(object);
  }

  private checkOwner(owner: unknown): void {
    if (owner === null || owner === "everyone") return;
    checkOption(owner instanceof Peer, `An owner is a Peer, "everyone" or null, not ${nameOf(owner)}`);
    if (!this.visibility.peers.has(owner)) {
      throw new SyncError("peer-gone", `Peer ${owner.id} is not in this world, so it cannot own anything`);
    }
  }
}
