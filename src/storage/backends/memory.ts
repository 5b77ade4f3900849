import { checkKeys } from "../../errors.js";
import { type Clock, systemClock } from "../../util/clock.js";
import { rowsOf } from "./row-batch.js";
import { ENTRY_TEXTS, type Entry, type ObjectRow, type PeerRow, type SaveStorage } from "./storage.js";

export interface MemoryStorageOptions {
  /** For leases and `keepMs`. Default: the system's. */
  clock?: Clock;
}

interface Rows {
  head: string | null;
  progress: string | null;
  objects: Map<number, ObjectRow>;
  peers: Map<number, PeerRow>;
}

interface Saved extends Rows, Omit<Entry, "now" | "hasCopy"> {
  serial: number;
  copy?: Rows;
}

const inOrder = <Row extends [number, ...unknown[]]>(rows: Map<number, Row>): Row[] =>
  [...rows.values()].sort((a, b) => a[0] - b[0]);

/** Saves that last as long as this process, for tests. */
export function memoryStorage(options: MemoryStorageOptions = {}): SaveStorage {
  checkKeys("memoryStorage", options, ["clock"]);
  const { clock = systemClock } = options;
  const saves = new Map<string, Saved>();
  let epoch = 0;
  const entryOf = ({ objects: _, peers: __, serial: ___, copy, ...entry }: Saved): Entry => ({
    ...entry,
    now: clock.now(),
    hasCopy: !!copy,
  });
  return {
    isReal: false,
    async take(key, { leaseMs, address, create, stale }) {
      const empty = { head: null, progress: null, room: null, creator: null, expiresAt: null };
      if (create && !saves.has(key))
        saves.set(key, {
          key,
          epoch: 0,
          serial: 0,
          leaseUntil: 0,
          address,
          ...empty,
          objects: new Map(),
          peers: new Map(),
        });
      const save = saves.get(key);
      if (!save) return undefined;
      const taken = save.leaseUntil <= clock.now() || save.leaseUntil === stale;
      if (taken) Object.assign(save, { epoch: ++epoch, serial: 0, leaseUntil: clock.now() + leaseMs, address });
      return { entry: entryOf(save), taken };
    },
    async read(key, copy) {
      const rows = copy ? saves.get(key)?.copy : saves.get(key);
      return (
        rows && { head: rows.head, progress: rows.progress, objects: inOrder(rows.objects), peers: inOrder(rows.peers) }
      );
    },
    async write(key, ownEpoch, commit) {
      const save = saves.get(key);
      if (save?.epoch !== ownEpoch || save.serial >= commit.serial) return false;
      if (commit.remove) return saves.delete(key);
      const { head, progress, objects, peers } = save;
      if (commit.copy) save.copy = { head, progress, objects: new Map(objects), peers: new Map(peers) };
      if (commit.clear) for (const rows of [objects, peers]) rows.clear();
      for (const id of commit.goneObjects ?? []) objects.delete(id);
      for (const id of commit.gonePeers ?? []) peers.delete(id);
      for (const row of commit.objects?.flatMap(rowsOf) ?? []) objects.set(row[0], row);
      for (const row of commit.peers ?? []) peers.set(row[0], row);
      for (const name of ENTRY_TEXTS) save[name] = commit[name] ?? save[name];
      save.serial = commit.serial;
      save.leaseUntil = commit.leaseMs > 0 ? clock.now() + commit.leaseMs : 0;
      if (commit.keepMs !== undefined) save.expiresAt = commit.keepMs < Infinity ? clock.now() + commit.keepMs : null;
      return true;
    },
    async list({ key, creator, expired }) {
      const chosen = key === undefined ? [...saves.values()] : [saves.get(key) ?? []].flat();
      return chosen
        .filter(
          (save) =>
            (creator ?? save.creator) === save.creator && (!expired || (save.expiresAt ?? Infinity) <= clock.now()),
        )
        .sort((a, b) => (a.key < b.key ? -1 : 1))
        .map(entryOf);
    },
    async close() {},
  };
}
