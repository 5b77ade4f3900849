import { checkKeys, checkOption } from "../errors.js";
import type { SavedParts } from "../server/saving/parts.js";
import { World } from "../server/world.js";
import { randomToken } from "../util/token.js";
import { checkKey, checkStorage, type SaveStorage } from "./backends/storage.js";
import { checkMigrations, type Migrations, migrate } from "./format/migrations.js";
import { FORMAT, parseSave, pastLostIDs } from "./format/records.js";
import { Loader } from "./loader.js";
import { openings } from "./openings.js";
import { DEFAULT_LEASE_MS, SaveLease } from "./save-lease.js";
import { savedClassOf } from "./saved-class.js";
import { type Save, Saver, type SaverOptions } from "./saver.js";

/** What `persist` and a saved room type have in common. */
export interface SaveOptions {
  migrations?: Migrations;
  /** How long the game goes on while storage is away, before it pauses. Default 30,000. */
  maxUnsavedMs?: number;
  /** How long peers have to return after the world has been loaded. Default 300,000. */
  restartResumeMs?: number;
}

export interface PersistOptions extends SaveOptions {
  storage: SaveStorage;
  /** Which of the storage's saves. Default `"main"`. */
  key?: string;
  /** How long a world that has died keeps others out. Default 6,000. */
  leaseMs?: number;
}

export const SAVE_OPTIONS = ["migrations", "maxUnsavedMs", "restartResumeMs"];

export function checkSaveOptions({ migrations = {}, maxUnsavedMs = 1000, restartResumeMs = 0 }: SaveOptions): void {
  checkMigrations(migrations);
  checkOption(
    maxUnsavedMs >= 1000 && restartResumeMs >= 0,
    "maxUnsavedMs is at least 1,000, and restartResumeMs at least 0",
  );
}

/** Loads a world from its save, or has it created if there is none, and keeps the save up to date from then on. */
export async function persist(world: World, options: PersistOptions): Promise<Save> {
  checkKeys("persist", options, ["storage", "key", "leaseMs", ...SAVE_OPTIONS]);
  const { storage, key = "main", leaseMs = DEFAULT_LEASE_MS } = options;
  checkOption(world instanceof World, "persist takes a World");
  checkStorage(storage);
  checkKey(key);
  checkOption(leaseMs >= 100 && leaseMs < Infinity, "leaseMs is at least 100");
  checkSaveOptions(options);
  const saver = attachSaver(world, options);
  const { clock } = world.savedParts.settings;
  const track = storage.isReal ? saver.track : undefined;
  const lease = await SaveLease.take({ storage, key, clock, leaseMs, create: true, track }).catch((error) =>
    giveUp(world, saver, error),
  );
  await openSave(world, saver, lease as SaveLease, options);
  openings.opened?.(saver);
  return saver;
}

/** From here on the world stands still until it has been loaded. */
export function attachSaver(
  world: World,
  { maxUnsavedMs = 30_000 }: SaveOptions,
  hooks: Omit<SaverOptions, "maxUnsavedMs"> = {},
): Saver {
  const parts = world.savedParts;
  const { saving, beginning, clientSpawns } = parts;
  checkOption(!saving.keeper, "This world has been given a save already. After a failure, make a new World");
  checkOption(!beginning.begun, "persist has to come before serve and the first tick");
  checkUnspawned(parts);
  const saver = new Saver(parts, { maxUnsavedMs, ...hooks });
  saving.keeper = saver;
  try {
    clientSpawns.checkAudiences();
  } catch (error) {
    giveUp(world, saver, error);
  }
  return saver;
}

export async function openSave(world: World, saver: Saver, lease: SaveLease, options: SaveOptions): Promise<void> {
  const { migrations = {}, restartResumeMs = 300_000 } = options;
  const parts = world.savedParts;
  const { key, storage, entry } = lease;
  try {
    const contents = entry.head === null ? undefined : await saver.track(storage.read(key, false));
    const stored = contents && parseSave(key, contents);
    if (stored) stored.progress = pastLostIDs(stored.progress);
    const migrated = stored && (await migrate(key, stored, migrations));
    checkUnspawned(parts);
    if (stored) new Loader(parts, key, stored).install(saver.objects, saver.peers, restartResumeMs);
    await parts.beginning.run(stored ? "load" : "create");
    const types = Object.fromEntries(parts.registry.schemas.map((schema) => [schema.name, savedClassOf(schema).types]));
    const head = {
      format: FORMAT,
      id: stored?.head.id ?? randomToken(),
      migration: checkMigrations(migrations),
      types,
    };
    await saver.start(lease, head, migrated ? stored : undefined);
  } catch (error) {
    await lease.release();
    giveUp(world, saver, error);
  }
}

function checkUnspawned({ saving, objects }: SavedParts): void {
  for (const object of objects.population.byID.values()) {
    const advice =
      'build the level in world.on("create", …), which runs only for a new save, or spawn it with saved: false';
    if (saving.saves(object))
      checkOption(false, `A ${object.schema.name} has been spawned before the save was loaded: ${advice}`);
  }
}

/** A world whose save has failed to open never runs, as all that happened in it would be lost. */
function giveUp(world: World, saver: Saver, error: unknown): never {
  void saver.close();
  world.stop();
  throw error;
}
