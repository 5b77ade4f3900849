import type { Members } from "../codec/apply.js";
import { checkOption } from "../errors.js";
import type { World } from "../server/world.js";
import { systemClock } from "../util/clock.js";
import { randomToken } from "../util/token.js";
import { type Change, checkKey, type SaveStorage } from "./backends/storage.js";
import { type Migrations, migrate } from "./format/migrations.js";
import { checkSave, parseSave, pastLostIDs, replacement, type Stored, type StoredObject } from "./format/records.js";
import { Loader } from "./loader.js";
import { DEFAULT_LEASE_MS, SaveLease } from "./save-lease.js";

/** A save as one JSON document. */
export interface Exported extends Stored {
  room?: unknown;
  creator?: string;
}

async function readSave(storage: SaveStorage, key: string, copy = false): Promise<Stored> {
  const contents = await storage.read(key, copy);
  checkOption(!!contents?.head, `There is no ${copy ? "copy of the " : ""}save ${JSON.stringify(key)}`);
  return parseSave(key, contents);
}

export async function exportSave(storage: SaveStorage, key: string): Promise<Exported> {
  const stored = await readSave(storage, key);
  const [entry] = await storage.list({ key });
  return { ...stored, room: entry?.room ? JSON.parse(entry.room) : undefined, creator: entry?.creator ?? undefined };
}

/** What it replaces becomes the copy. */
export function importSave(storage: SaveStorage, key: string, document: unknown): Promise<void> {
  checkOption(Object.hasOwn(Object(document), "head"), "That file is not a save: import takes what export has printed");
  const { room, creator } = checkSave(key, document) as Exported;
  return replace(storage, key, true, async () => document as Stored, {
    room: room ? JSON.stringify(room) : undefined,
    creator,
  });
}

/** The save and its copy change places, so that this can be undone too. */
export function restoreCopy(storage: SaveStorage, key: string): Promise<void> {
  return replace(storage, key, false, () => readSave(storage, key, true));
}

async function replace(
  storage: SaveStorage,
  key: string,
  create: boolean,
  read: () => Promise<Stored>,
  more: Change = {},
): Promise<void> {
  checkKey(key);
  const lease = await SaveLease.take({ storage, key, clock: systemClock, leaseMs: DEFAULT_LEASE_MS, create });
  checkOption(!!lease, `There is no save ${JSON.stringify(key)}`);
  try {
    const stored = await read();
    const progress = { ...pastLostIDs(stored.progress) };
    // The IDs that the replaced save has given out stay used.
    const replaced = lease.entry.progress ? pastLostIDs(JSON.parse(lease.entry.progress)) : progress;
    for (const name of ["lastObjectID", "lastPeerID"] as const)
      progress[name] = Math.max(progress[name], replaced[name]);
    const change = replacement({ ...stored, progress, head: { ...stored.head, id: randomToken() } });
    await lease.write({ ...change, ...more, copy: lease.entry.head !== null }, true);
  } catch (error) {
    await lease.release();
    throw error;
  }
}

/** What migrations would do to a save, in lines. With a world, it also throws if the result would not load. Nothing is stored. */
export async function previewMigration(
  storage: SaveStorage,
  key: string,
  migrations: Migrations,
  world?: World,
): Promise<string[]> {
  const stored = await readSave(storage, key);
  const from = stored.head.migration;
  const before = new Map(stored.objects.map((object) => [object.id, structuredClone(object)]));
  const lines = [
    (await migrate(key, stored, migrations))
      ? `Migrations ${from + 1} to ${stored.head.migration} would run.`
      : "No migration would run.",
  ];
  const counts = new Map<string, number>();
  const count = (what: string): unknown => counts.set(what, (counts.get(what) ?? 0) + 1);
  for (const object of stored.objects) {
    const old = before.get(object.id);
    before.delete(object.id);
    if (!old) count(`${object.class}: added`);
    else for (const change of changesOf(old, object)) count(`${object.class}${change}`);
  }
  for (const old of before.values()) count(`${old.class}: removed`);
  lines.push(...Array.from(counts, ([what, objects]) => `${what} (${objects})`).sort());
  if (!world) return lines;
  new Loader(world.savedParts, key, stored);
  return [...lines, "It would load."];
}

function changesOf({ fields: oldFields, ...old }: StoredObject, { fields, ...rest }: StoredObject): string[] {
  const between = (a: Members, b: Members, lead: string): string[] =>
    [...new Set([...Object.keys(a), ...Object.keys(b)])].flatMap((name) => {
      if (JSON.stringify(a[name]) === JSON.stringify(b[name])) return [];
      return `${lead}${name}: ${name in a ? (name in b ? "changed" : "removed") : "added"}`;
    });
  return [...between(oldFields, fields, "."), ...between(old, rest, "'s ")];
}
