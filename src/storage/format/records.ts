import { isPlainObject } from "../../codec/snapshot.js";
import { explain, SyncError } from "../../errors.js";
import type { Direction } from "../../schema/direction.js";
import type { GroupName } from "../../schema/group.js";
import type { Identity } from "../../schema/synchronisable.js";
import { batchesOf } from "../backends/row-batch.js";
import type { Change, Contents } from "../backends/storage.js";

/** The version of what the rows hold. */
export const FORMAT = 1;

/** JSON, with tags such as `{ $bigint: "12" }` for what it cannot carry. */
export type Json = null | boolean | number | string | Json[] | { [name: string]: Json };

export interface Head {
  format: number;
  /** Changes when ObjectIDs may have come to mean something else. */
  id: string;
  /** The number of the last migration that it has had. */
  migration: number;
  /** By class and field: the type that it was last saved with, in words. */
  types: Record<string, Record<string, string>>;
}

export interface Progress {
  tick: number;
  lastObjectID: number;
  lastPeerID: number;
  /** Whether its last holder stored everything before it stopped. */
  closed: boolean;
}

/** One object of a save. */
export interface StoredObject {
  readonly id: number;
  class: string;
  /** By name, as JSON with tags. */
  fields: Record<string, unknown>;
  owner?: { peer: number } | { identity: Identity } | "everyone";
  parent?: number;
  audience?: "owner" | { group: GroupName } | { named: string };
  mode?: Direction;
  asleep?: true;
  priority?: number;
  onOwnerLeave?: "despawn" | "keep";
  /** The IDs of the peer whose leaving despawns it, and of the one that made it with `client.spawn`. */
  spawnedFor?: number;
  madeBy?: number;
}

/** One peer of a save. */
export interface StoredPeer {
  readonly id: number;
  identity?: Identity;
  /** Hashes: of a guest's secret, and of the tokens that it can return with. */
  guest?: string;
  tokens: string[];
  /** As JSON with tags. */
  auth?: unknown;
  data: Record<string, unknown>;
  view?: unknown;
  groups?: GroupName[];
  seesAll?: true;
  bytesPerSecond?: unknown;
}

/** A whole save, parsed. */
export interface Stored {
  head: Head;
  progress: Progress;
  objects: StoredObject[];
  peers: StoredPeer[];
}

function badSave(key: string, problem: string): SyncError {
  return new SyncError("bad-save", `The save ${JSON.stringify(key)} ${problem}`);
}

export function parseSave(key: string, { head, progress, objects, peers }: Contents): Stored {
  const parse = (what: string | number, text: string | null): Record<string, unknown> => {
    try {
      return JSON.parse(text ?? "");
    } catch (cause) {
      throw badSave(
        key,
        `is damaged: ${typeof what === "number" ? `object ${what}` : what} is not JSON: ${explain(cause)}`,
      );
    }
  };
  return checkSave(key, {
    head: parse("its head", head),
    progress: parse("its progress", progress),
    objects: objects.map(([id, className, data]) => Object.assign(Object(parse(id, data)), { id, class: className })),
    peers: peers.map(([id, data]) => Object.assign(Object(parse(`peer ${id}`, data)), { id })),
  });
}

export function checkSave(key: string, given: unknown): Stored {
  const stored = Object(given) as Stored;
  const { head, progress, objects, peers } = stored;
  const check = (sound: boolean, what: string): void => {
    if (!sound) throw badSave(key, `is damaged: ${what} makes no sense`);
  };
  const isCount = (value: unknown): boolean => Number.isSafeInteger(value) && (value as number) >= 0;
  if (head?.format > FORMAT)
    throw badSave(key, `has format ${head.format}, and this version of synchronisable knows ${FORMAT}`);
  check(
    head?.format === FORMAT && typeof head.id === "string" && isCount(head.migration) && isPlainObject(head.types),
    "its head",
  );
  check([progress?.tick, progress?.lastObjectID, progress?.lastPeerID].every(isCount), "its progress");
  check(Array.isArray(objects) && Array.isArray(peers), "its list of objects or peers");
  let lastID = 0;
  for (const object of objects) {
    const sound = isCount(object?.id) && object.id > lastID && object.id <= progress.lastObjectID;
    if (!sound || typeof object.class !== "string" || !isPlainObject(object.fields))
      check(false, `object ${object?.id}`);
    lastID = object.id;
  }
  for (const peer of peers)
    check(
      isCount(peer?.id) && peer.id <= progress.lastPeerID && Array.isArray(peer.tokens) && isPlainObject(peer.data),
      `peer ${peer?.id}`,
    );
  return stored;
}

/** The part of a commit that puts a whole save in the place of what is stored. */
export function replacement({ head, progress, objects, peers }: Stored): Change {
  return {
    clear: true,
    head: JSON.stringify(head),
    progress: JSON.stringify(progress),
    objects: batchesOf(objects.map(({ id, class: className, ...data }) => [id, className, JSON.stringify(data)])),
    peers: peers.map(({ id, ...data }) => [id, JSON.stringify(data)]),
  };
}

/**
 * A holder that has crashed may have given out IDs that it never stored, so so many are passed over. A world pauses before
 * it has used half of them.
 */
export const OBJECT_ID_GAP = 2 ** 24;
export const PEER_ID_GAP = 2 ** 16;

export function pastLostIDs(progress: Progress): Progress {
  const { closed, lastObjectID, lastPeerID } = progress;
  return closed
    ? progress
    : { ...progress, lastObjectID: lastObjectID + OBJECT_ID_GAP, lastPeerID: lastPeerID + PEER_ID_GAP, closed: true };
}
