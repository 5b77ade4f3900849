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
import { Authority } from "../ownership/overrides.js";
import { Peer } from "../peer.js";
import type { Problems } from "../problems.js";
import type { Visibility } from "../visibility/visibility.js";
import type { World } from "../world.js";
import type { Capturer } from "./capture.js";
import { Entry, type Owner } from "./server-object.js";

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
  readonly population: Population<Entry>;
  despawned: ((entry: Entry) => void) | undefined;
  /** What the game has made or been handed since the last send. Kept only where a write could edit a value in place. */
  readonly inHand: Set<Entry> | null;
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
  find(object: unknown): Entry | undefined {
    const binding = bindingOf(object);
    return binding instanceof Entry && binding.objects === this && binding.alive ? binding : undefined;
  }

  entryOf(object: unknown): Entry {
    const entry = this.find(object);
    if (!entry) throw notSpawned(object);
    return entry;
  }

  /** For an object that the game is given, and may change or move at once, asleep or not. */
  handOut(entry: Entry): Synchronisable {
    if (!entry.alive) return entry.object;
    this.inHand?.add(entry);
    this.visibility.views?.relocate(entry);
    if (entry.asleep) {
      // The look before this one was too long ago to give a velocity.
      if (!entry.touched) entry.table.reckoner?.forget(entry.row);
      this.capturer.touch(entry);
    }
    return entry.object;
  }

  spawn(object: Synchronisable, options: SpawnOptions): Entry {
    const schema = this.registry.schemaOf(object);
    const { owner = null, audience = "everyone", onOwnerLeave = "despawn", priority = 1 } = options;
    if (bindingOf(object)?.alive) {
      throw new SyncError(
        "already-spawned",
        `This ${schema.name} is spawned already: despawn it first, or make another`,
      );
    }
    checkOption(!Object.isFrozen(object), `This ${schema.name} is frozen, so it cannot be spawned`);
    checkKeys("spawn", options, ["owner", "audience", "onOwnerLeave", "priority"]);
    checkSpawnOptions("spawn", options);
    this.checkOwner(owner);
    checkPriority(priority);

    const entry = new Entry(++this.lastID, object, this.capturer.tableOf(schema), this);
    entry.chosenMode = presetModeOf(object);
    entry.audience = audience;
    entry.ownedBy = owner;
    entry.spawnedFor = onOwnerLeave === "despawn" ? entry.owner : null;
    entry.owner?.connection.owned.add(entry);
    adoptValues(entry, schema.step ? schema.fields : schema.writable, bindingOf(object));
    bind(object, entry);
    this.capturer.ledger.add(entry);
    this.setPriority(entry, priority);
    entry.table.add(entry);
    this.population.add(entry.id, entry);
    this.visibility.add(entry);
    this.inHand?.add(entry);
    this.renewOwnership(entry);
    if (entry.frozen) this.capturer.captureNow(entry);
    return entry;
  }

  despawn(entry: Entry): void {
    this.problems.exclusively(() => {
      this.capturer.captureNow(entry);
      this.visibility.remove(entry);
      entry.alive = false;
      releaseValues(entry);
      this.inHand?.delete(entry);
      entry.owner?.connection.owned.delete(entry);
      this.population.remove(entry.id, entry);
      this.capturer.touch(entry);
      this.capturer.ledger.release(entry.index);
    });
    this.despawned?.(entry);
  }

  setOwner(entry: Entry, owner: Owner): void {
    this.checkOwner(owner);
    if (owner === entry.ownedBy) return;
    this.visibility.tellOwners(entry);
    entry.owner?.connection.owned.delete(entry);
    entry.ownedBy = owner;
    entry.owner?.connection.owned.add(entry);
    this.visibility.reconsider(entry);
    this.renewOwnership(entry);
    // One owner's wishes are not the next one's.
    for (const field of entry.schema.writable) {
      if (field.direction & toClient) continue;
      guard(this.problems.report, `Resetting ${field.label}`, () =>
        applyField(entry, field, unlinked(field.hidden), this.applier),
      );
    }
  }

  setMode(entry: Entry, mode: Direction): void {
    if (!entry.alive) throw notSpawned(entry.object);
    const before = entry.objectMode;
    entry.chosenMode = mode;
    if (mode === before) return;
    this.renewOwnership(entry);
    if (entry.frozen && entry.uncaptured) this.capturer.captureNow(entry);
  }

  setAudience(entry: Entry, audience: Audience): void {
    checkAudience("setAudience", audience);
    if (audience === entry.audience) return;
    entry.audience = audience;
    this.visibility.reconsider(entry);
    this.renewOwnership(entry);
  }

  setPriority(entry: Entry, priority: number): void {
    checkPriority(priority);
    this.capturer.ledger.priorities[entry.index] = priority;
  }

  setAsleep(entry: Entry, asleep: boolean): void {
    if (!asleep) this.visibility.views?.relocate(entry);
    if (entry.asleep === asleep) return;
    entry.asleep = asleep;
    this.capturer.touch(entry);
  }

  override(entry: Entry, names: string[]): void {
    const fields = names.length > 0 ? names.map((name) => entry.schema.field(name)) : entry.schema.writable;
    for (const { index } of fields) {
      const writable = entry.authority?.writables[index];
      if (writable) entry.authority?.override(writable);
    }
    this.capturer.touch(entry);
  }

  teleport(entry: Entry): void {
    const { ledger } = this.capturer;
    entry.teleportedAt = ledger.stamp;
    entry.table.reckoner?.forget(entry.row);
    ledger.changeAside(entry);
    this.override(entry, []);
    this.visibility.views?.relocate(entry);
  }

  /** Despawns what was spawned for a peer, and leaves what was handed to it without an owner. */
  releaseOwner(peer: Peer): void {
    for (const entry of peer.connection.owned) {
      if (entry.spawnedFor === peer) this.despawn(entry);
      else this.setOwner(entry, null);
    }
  }

  /** Run at the send, so that a mode and an owner may be set in either order. */
  checkMode(entry: Entry): void {
    if (!entry.alive || entry.ownedBy || !(entry.objectMode & toServer)) return;
    const message = `A ${entry.schema.name} has a mode with toServer but no owner, so nobody can write it: call setOwner`;
    this.problems.once(entry.schema, "no-owner", () => new SyncError("no-owner", message));
  }

  /** Starts writing afresh: writes in flight are dropped, and whoever may write now is sent the server's values. */
  private renewOwnership(entry: Entry): void {
    const { capturer } = this;
    const writable = entry.ownedBy && entry.objectMode & toServer && entry.schema.writable.length > 0;
    entry.authority = writable ? new Authority(entry, capturer) : null;
    entry.ownershipAt = capturer.ledger.stamp;
    capturer.ledger.changeAside(entry);
    capturer.touch(entry);
  }

  private checkOwner(owner: unknown): void {
    if (owner === null || owner === "everyone") return;
    checkOption(owner instanceof Peer, `An owner is a Peer, "everyone" or null, not ${nameOf(owner)}`);
    if (!this.visibility.peers.has(owner)) {
      throw new SyncError("peer-gone", `Peer ${owner.id} is not in this world, so it cannot own anything`);
    }
  }
}
