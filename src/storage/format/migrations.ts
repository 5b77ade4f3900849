import { isObject, isPlainObject } from "../../codec/snapshot.js";
import { checkOption, explain, SyncError } from "../../errors.js";
import { nameOf } from "../../schema/synchronisable.js";
import { SetMap } from "../../util/set-map.js";
import { randomToken } from "../../util/token.js";
import { checkSave, type Stored, type StoredObject, type StoredPeer } from "./records.js";

/** A save as plain data, for a migration to edit in place. */
export interface SaveData {
  /** The objects that are stored under a class's name, or all of them. */
  all(className?: string): StoredObject[];
  get(id: number): StoredObject | undefined;
  add(className: string, fields?: Record<string, unknown>): StoredObject;
  /** References to it load as `null`. Its children go with it, unless the migration gives them another `parent`. */
  remove(object: StoredObject): void;
  readonly peers: readonly StoredPeer[];
}

/** By number, in a row. Each runs once on each save. */
export type Migrations = Record<number, (data: SaveData) => unknown>;

export function needsMigration(key: string, causes: string[], cause?: unknown): SyncError {
  const list = causes.map((each) => `\n- ${each}`).join("");
  return new SyncError(
    "needs-migration",
    `The save ${JSON.stringify(key)} does not fit this code, and is left as it is:${list}`,
    { cause },
  );
}

/** The number of the last. */
export function checkMigrations(migrations: Migrations): number {
  checkOption(isPlainObject(migrations), "migrations is an object of functions, by number");
  const numbers = Object.keys(migrations).map(Number);
  checkOption(
    numbers.every(
      (number, i) =>
        Number.isInteger(number) && number === numbers[0] + i && number > 0 && typeof migrations[number] === "function",
    ),
    "migrations are functions, numbered from 1 up with no gaps",
  );
  return numbers.at(-1) ?? 0;
}

/** Runs those that a save has not had, and returns whether there were any. */
export async function migrate(key: string, stored: Stored, migrations: Migrations): Promise<boolean> {
  const { head, progress } = stored;
  const last = checkMigrations(migrations);
  if (head.migration === last) return false;
  if (head.migration > last)
    throw needsMigration(key, [
      `It has had migration ${head.migration}, which this code lacks. Deploy the newer code, or restore the copy made before it`,
    ]);
  if (!migrations[head.migration + 1])
    throw needsMigration(key, [`It needs migration ${head.migration + 1}, which this code no longer has`]);
  const objects = new Map(stored.objects.map((object) => [object.id, object]));
  const classes = new Map(stored.objects.map((object) => [object, object.class]));
  const removed = new Set<number>();
  const data: SaveData = {
    all: (className) => [...objects.values()].filter((object) => (className ?? object.class) === object.class),
    get: (id) => objects.get(id),
    add(className, fields = {}) {
      const object = { id: ++progress.lastObjectID, class: className, fields };
      objects.set(object.id, object);
      return object;
    },
    remove: ({ id }) => void (objects.delete(id) && removed.add(id)),
    peers: stored.peers,
  };
  while (head.migration < last) {
    try {
      await migrations[++head.migration](data);
      removeDescendants(objects, removed);
      for (const each of [...objects.values(), ...stored.peers])
        checkPlain(each, `${"class" in each ? each.class : "peer"} ${each.id}`);
    } catch (cause) {
      throw needsMigration(key, [`Migration ${head.migration} has failed: ${explain(cause)}`], cause);
    }
  }
  stored.objects = [...objects.values()];
  // A client cannot keep its copy of an object that has become another kind of thing.
  if (stored.objects.some((object) => (classes.get(object) ?? object.class) !== object.class)) head.id = randomToken();
  checkSave(key, stored);
  return true;
}

function removeDescendants(objects: Map<number, StoredObject>, removed: Set<number>): void {
  const children = new SetMap<number | undefined, number>();
  for (const { id, parent } of objects.values()) children.add(parent, id);
  for (const id of removed) for (const child of children.of(id)) if (objects.delete(child)) removed.add(child);
}

/** JSON would turn a `Map` into `{}`, and `NaN` into `null`, without a word. A field that is `undefined` is most likely a slip. */
function checkPlain(value: unknown, path: string): void {
  if (value === null || typeof value === "string" || typeof value === "boolean" || Number.isFinite(value)) return;
  if (!Array.isArray(value) && !isPlainObject(value))
    throw new TypeError(
      `${path} is ${isObject(value) ? `a ${nameOf(value)}` : String(value)}, where a save holds JSON with tags`,
    );
  for (const [name, member] of Object.entries(value)) {
    if (member === undefined && !Array.isArray(value) && !path.includes(".fields")) delete value[name];
    else checkPlain(member, `${path}.${name}`);
  }
}
