import { defineField } from "../codec/apply.js";
import { explain } from "../errors.js";
import type { Schema } from "../schema/schema.js";
import type { Peer } from "../server/peer.js";
import type { SavedParts } from "../server/saving/parts.js";
import type { ServerObject } from "../server/state/server-object.js";
import { ValueReader } from "../storage/format/read-value.js";
import type { Stored, StoredPeer } from "../storage/format/records.js";
import { Loader } from "../storage/loader.js";
import { savedClassOf } from "../storage/saved-class.js";
import { type KeptWorld, WorldKeeper } from "./world-keeper.js";

/** How long players have to come back after a reload. */
const RESUME_MS = 30_000;

/** The saved objects that have been spawned after the ID `after`, by a label that another run of the same code gives them too. */
function labelled({ objects, saving }: SavedParts, origin: string, after: number): [string, ServerObject][] {
  const counts = new Map<string, number>();
  const made: [string, ServerObject][] = [];
  for (let id = after + 1; id <= objects.lastID; id++) {
    const object = objects.get(id);
    if (!object || !saving.saves(object)) continue;
    const { name } = object.schema;
    counts.set(name, (counts.get(name) ?? 0) + 1);
    made.push([`${origin} ${name} ${counts.get(name)}`, object]);
  }
  return made;
}

/**
 * A game that despawns a ball of its set-up and spawns another keeps that in the same variable. So where as many of a
 * class have come since the set-up as have gone, they take those labels.
 */
function withSuccessors({ stored, origins }: KeptWorld, made: [string, ServerObject][]): Map<string, number> {
  const [alive, labelledIDs] = [new Set(stored.objects.map(({ id }) => id)), new Set(origins.values())];
  const kinds = new Map<string, { gone: string[]; come: number[] }>();
  for (const [label, { schema, spawnedFor }] of made) {
    if (!origins.has(label) || alive.has(origins.get(label) as number)) continue;
    const kind = `${schema.name} ${spawnedFor?.id}`;
    if (!kinds.get(kind)?.gone.push(label)) kinds.set(kind, { gone: [label], come: [] });
  }
  for (const { id, class: name, spawnedFor } of stored.objects)
    if (!labelledIDs.has(id)) kinds.get(`${name} ${spawnedFor}`)?.come.push(id);
  const successors = [...kinds.values()].flatMap(({ gone, come }) =>
    gone.length === come.length ? gone.map((label, i) => [label, come[i]] as const) : [],
  );
  return new Map([...origins, ...successors]);
}

function schemasByName({ registry, saving }: SavedParts): Map<string, Schema> {
  return new Map(
    registry.schemas.flatMap((schema) =>
      [schema.name, ...(saving.was.get(schema.name) ?? [])].map((name) => [name, schema]),
    ),
  );
}

/** What is left of a world for code that lacks some of its classes and fields. With `strictly`, retyped fields go too. */
function pruned(parts: SavedParts, stored: Stored, gone: ReadonlySet<number>, strictly: boolean): Stored {
  const schemas = schemasByName(parts);
  const left = stored.objects.filter(({ id, class: name }) => schemas.has(name) && !gone.has(id));
  const ids = new Set(left.map(({ id }) => id));
  const objects = left.map((object) => {
    const { fields, types } = savedClassOf(schemas.get(object.class) as Schema);
    const isKept = (name: string): boolean =>
      fields.some(
        (field) =>
          [field.name, ...field.was].includes(name) &&
          (!strictly || types[field.name] === stored.head.types[object.class][name]),
      );
    const parent = ids.has(object.parent ?? 0) ? object.parent : undefined;
    return {
      ...object,
      parent,
      fields: Object.fromEntries(Object.entries(object.fields).filter(([name]) => isKept(name))),
    };
  });
  return { ...stored, objects };
}

/**
 * Makes a world ready to be served in development, and gives it what the last run has `kept`. The game's own set-up runs
 * as ever: its `create` listeners, and `join` for each player. The objects that those make then take the kept values, so
 * that the variables and closures which hold them stay right.
 */
export function handOver(parts: SavedParts, kept: KeptWorld | undefined, warn: (message: string) => void): WorldKeeper {
  const { objects, peers, events } = parts;
  // Half a set-up would pass for code that no longer spawns the rest.
  const failures: Error[] = [];
  const stopListening = kept ? events.on("error", (error) => failures.push(error)) : undefined;
  const checkSetUp = (): void => {
    stopListening?.();
    if (failures.length > 0) throw failures[0];
  };
  parts.beginning.create();
  const keeper = new WorldKeeper(parts);
  const made = labelled(parts, "set-up", 0);
  const strictly = kept && strictnessFor(keeper, kept, warn);
  if (kept && strictly !== undefined) {
    const restored = new Map<number, Peer>();
    for (const stored of kept.stored.peers) {
      const peer = keeper.peers.restore({ ...stored, data: {} }, RESUME_MS, new ValueReader(() => undefined));
      const { lastID } = objects;
      restored.set(peer.id, peer);
      events.emit("join", peer);
      made.push(...labelled(parts, `peer ${peer.id}`, lastID));
    }
    checkSetUp();
    load(keeper, { ...kept, origins: withSuccessors(kept, made) }, made, restored, strictly);
  } else {
    checkSetUp();
    for (const [label, { id }] of made) keeper.origins.set(label, id);
  }
  let idBefore = 0;
  peers.opened.add(() => {
    idBefore = objects.lastID;
  });
  events.on("join", (peer) => {
    for (const [label, { id }] of labelled(parts, `peer ${peer.id}`, idBefore)) keeper.origins.set(label, id);
  });
  return keeper;
}

/** Whether retyped fields have to go for the world to load. Nothing, if it does not load either way. */
function strictnessFor(
  { parts, quiet }: WorldKeeper,
  kept: KeptWorld,
  warn: (message: string) => void,
): boolean | undefined {
  for (const [name, audience] of kept.audiences)
    if (!parts.saving.audiences.has(name)) parts.saving.audiences.set(name, audience);
  const listed = schemasByName(parts);
  for (const name of new Set(kept.stored.objects.map((object) => object.class)))
    if (!listed.has(name))
      warn(`The code has no class ${name} any more, so those objects are gone. A rename needs "was"`);
  for (const strictly of [false, true]) {
    try {
      new Loader(quiet, "development", pruned(parts, kept.stored, new Set(), strictly));
      return strictly;
    } catch (problem) {
      warn(
        `${strictly ? "The world starts afresh" : "Fields whose type has changed start afresh"}:${explain(problem).replace(/^.*?\n/, "\n")}`,
      );
    }
  }
  return undefined;
}

function load(
  keeper: WorldKeeper,
  kept: KeptWorld,
  made: [string, ServerObject][],
  peers: Map<number, Peer>,
  strictly: boolean,
): void {
  const { parts, quiet, origins } = keeper;
  const { objects } = parts;
  const labels = new Set(made.map(([label]) => label));
  // What the set-up no longer makes goes. A player who has left has no set-up, and what they left behind stays.
  const isOfAbsent = (label: string): boolean => label.startsWith("peer ") && !peers.has(Number(label.split(" ")[1]));
  const gone = new Set(
    [...kept.origins].filter(([label]) => !labels.has(label) && !isOfAbsent(label)).map(([, id]) => id),
  );
  const known = made.flatMap(([label, object]) =>
    kept.origins.has(label) ? [{ id: kept.origins.get(label) as number, object }] : [],
  );
  for (const { object } of known) if (object.alive) objects.despawn(object);
  const instances = new Map(known.map(({ id, object }) => [id, object.instance]));
  const views = new Map(Array.from(peers.values(), (peer) => [peer, peer.view]));
  const restore = ({ id, data }: StoredPeer, _resumeMs: number, reader: ValueReader): Peer => {
    const peer = peers.get(id) as Peer;
    for (const [name, value] of Object.entries(data)) defineField(peer.data, name, reader.value(value));
    return peer;
  };
  const loader = new Loader(quiet, "development", pruned(parts, kept.stored, gone, strictly), instances);
  loader.install({ assumeStored() {}, kept: new WeakMap() }, { restore }, RESUME_MS);
  for (const [peer, view] of views) if (view && !peer.view) peer.view = view;
  for (const { id, object } of known) {
    const loaded = objects.get(id);
    // Its audience is then the new code's.
    if (loaded && typeof loaded.audience !== "string" && typeof object.audience !== "string")
      objects.setAudience(loaded, object.audience);
  }
  for (const [label, object] of made) origins.set(label, kept.origins.get(label) ?? object.id);
  keeper.id = kept.stored.head.id;
}
