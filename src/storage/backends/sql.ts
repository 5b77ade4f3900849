import { SyncError } from "../../errors.js";
import { rowsOf } from "./row-batch.js";
import {
  type Claim,
  type Commit,
  type Contents,
  ENTRY_TEXTS,
  type Entry,
  type Query,
  type SaveStorage,
} from "./storage.js";

/** The version of the tables' layout. */
const LAYOUT = 1;

export type Value = string | number | null;

/** One transaction. Parameters are written `$1`, `$2` … */
export interface Transaction {
  query(sql: string, ...values: Value[]): Promise<Value[][]>;
  /** Adds rows of one save to a table, in the place of those with the same IDs. `columns` come after the save's key and the ID. */
  put(table: string, columns: string[], key: string, rows: Value[][]): Promise<void>;
  remove(table: string, key: string, ids: number[]): Promise<void>;
}

/** What differs between the databases. */
export interface Database {
  /** The SQL for its clock in milliseconds, and for locking the rows that a SELECT finds. */
  readonly now: string;
  readonly forUpdate: string;
  /** A throw rolls it back. One that only reads sees one moment. */
  transaction<Result>(writes: boolean, run: (transaction: Transaction) => Promise<Result>): Promise<Result>;
  close(): Promise<void>;
}

const SAVES = "synchronisable_saves";
const OBJECTS = "synchronisable_objects";
const PEERS = "synchronisable_peers";
const COPIED_OBJECTS = "synchronisable_copied_objects";
const COPIED_PEERS = "synchronisable_copied_peers";
export const META = "synchronisable_meta";

/** `json` is the type of a column of JSON, and `rows` what follows the columns of a table whose rows are often rewritten. */
export function tablesSQL(json: string, rows: string): string[] {
  const table = (name: string, columns: string): string =>
    `CREATE TABLE ${name} (save text NOT NULL, id bigint NOT NULL, ${columns} data ${json} NOT NULL, PRIMARY KEY (save, id)) ${rows}`;
  return [
    `CREATE TABLE ${META} (layout integer NOT NULL, epoch bigint NOT NULL)`,
    `INSERT INTO ${META} VALUES (${LAYOUT}, 0)`,
    `CREATE TABLE ${SAVES} (save text PRIMARY KEY, epoch bigint NOT NULL, serial bigint NOT NULL, lease_until bigint NOT NULL,
      address text NOT NULL, creator text, expires_at bigint, progress ${json}, room ${json}, head ${json}, copied_progress ${json}, copied_head ${json})`,
    `CREATE INDEX ${SAVES}_by_creator ON ${SAVES} (creator) WHERE creator IS NOT NULL`,
    `CREATE INDEX ${SAVES}_by_expiry ON ${SAVES} (expires_at) WHERE expires_at IS NOT NULL`,
    ...[OBJECTS, COPIED_OBJECTS].map((name) => table(name, "class text NOT NULL,")),
    ...[PEERS, COPIED_PEERS].map((name) => table(name, "")),
  ];
}

export function checkLayout(name: string, layout: unknown): void {
  if (Number(layout) !== LAYOUT)
    throw new SyncError(
      "bad-save",
      `${name} has the table layout ${layout}, and this version of synchronisable knows ${LAYOUT}`,
    );
}

/** Rolls back a commit whose epoch is over. */
const FENCED = Symbol("fenced");

/** Saves in the tables of a database. It runs in the storage's thread. */
export class SqlStorage {
  constructor(private readonly database: Database) {}

  take(key: string, { leaseMs, address, create, stale }: Claim): ReturnType<SaveStorage["take"]> {
    const { now, forUpdate } = this.database;
    return this.database.transaction(true, async (sql) => {
      if (create)
        await sql.query(
          `INSERT INTO ${SAVES} (save, epoch, serial, lease_until, address) VALUES ($1, 0, 0, 0, '') ON CONFLICT DO NOTHING`,
          key,
        );
      const [entry] = await this.select(sql, `save = $1 ${forUpdate}`, key);
      if (!entry) return undefined;
      if (entry.leaseUntil > entry.now && entry.leaseUntil !== stale) return { entry, taken: false };
      // One counter for all saves, so that an epoch is never given twice though its save is deleted.
      const epoch = Number((await sql.query(`UPDATE ${META} SET epoch = epoch + 1 RETURNING epoch`))[0][0]);
      await sql.query(
        `UPDATE ${SAVES} SET epoch = $2, serial = 0, lease_until = ${now} + $3, address = $4 WHERE save = $1`,
        key,
        epoch,
        Math.ceil(leaseMs),
        address,
      );
      return { entry: { ...entry, epoch, address }, taken: true };
    });
  }

  read(key: string, copy: boolean): Promise<Contents | undefined> {
    return this.database.transaction(false, async (sql) => {
      const [row] = await sql.query(
        `SELECT ${copy ? "copied_head, copied_progress" : "head, progress"} FROM ${SAVES} WHERE save = $1`,
        key,
      );
      if (!row || (copy && row[0] === null)) return undefined;
      const objects = await sql.query(
        `SELECT id, class, data FROM ${copy ? COPIED_OBJECTS : OBJECTS} WHERE save = $1 ORDER BY id`,
        key,
      );
      const peers = await sql.query(
        `SELECT id, data FROM ${copy ? COPIED_PEERS : PEERS} WHERE save = $1 ORDER BY id`,
        key,
      );
      for (const rows of [objects, peers]) for (const each of rows) each[0] = Number(each[0]);
      return { head: row[0], progress: row[1], objects, peers } as Contents;
    });
  }

  async write(key: string, epoch: number, commit: Commit): Promise<boolean> {
    const rows = commit.objects?.flatMap(rowsOf) ?? [];
    try {
      await this.database.transaction(true, async (sql) => {
        const clear = async (...tables: string[]): Promise<void> => {
          for (const table of tables) await sql.query(`DELETE FROM ${table} WHERE save = $1`, key);
        };
        await this.updateEntry(sql, key, epoch, commit);
        if (commit.remove) return clear(SAVES, OBJECTS, PEERS, COPIED_OBJECTS, COPIED_PEERS);
        if (commit.copy) {
          await clear(COPIED_OBJECTS, COPIED_PEERS);
          await sql.query(`INSERT INTO ${COPIED_OBJECTS} SELECT * FROM ${OBJECTS} WHERE save = $1`, key);
          await sql.query(`INSERT INTO ${COPIED_PEERS} SELECT * FROM ${PEERS} WHERE save = $1`, key);
        }
        if (commit.clear) await clear(OBJECTS, PEERS);
        if (commit.goneObjects?.length) await sql.remove(OBJECTS, key, commit.goneObjects);
        if (commit.gonePeers?.length) await sql.remove(PEERS, key, commit.gonePeers);
        if (rows.length > 0) await sql.put(OBJECTS, ["class", "data"], key, rows);
        if (commit.peers?.length) await sql.put(PEERS, ["data"], key, commit.peers);
      });
      return true;
    } catch (problem) {
      if (problem === FENCED) return false;
      throw problem;
    }
  }

  list({ key, creator, expired }: Query): Promise<Entry[]> {
    return this.database.transaction(false, (sql) => {
      if (key !== undefined) return this.select(sql, "save = $1", key);
      if (creator !== undefined) return this.select(sql, "creator = $1 ORDER BY save", creator);
      return this.select(sql, `${expired ? `expires_at <= ${this.database.now}` : "1 = 1"} ORDER BY save`);
    });
  }

  close(): Promise<void> {
    return this.database.close();
  }

  /** Comes first in a commit: it checks the epoch, and locks the save. */
  private async updateEntry(sql: Transaction, key: string, epoch: number, commit: Commit): Promise<void> {
    const { now } = this.database;
    const values: Value[] = [key, epoch, commit.serial];
    const parameter = (value: Value): string => `$${values.push(value)}`;
    const sets = [
      "serial = $3",
      `lease_until = ${commit.leaseMs > 0 ? `${now} + ${parameter(Math.ceil(commit.leaseMs))}` : 0}`,
    ];
    for (const name of ENTRY_TEXTS) {
      const value = commit[name];
      if (value !== undefined) sets.push(`${name} = ${parameter(value)}`);
    }
    const { keepMs } = commit;
    if (keepMs !== undefined)
      sets.push(`expires_at = ${keepMs < 2 ** 52 ? `${now} + ${parameter(Math.ceil(keepMs))}` : "NULL"}`);
    if (commit.copy) sets.push("copied_head = head", "copied_progress = progress");
    const found = await sql.query(
      `UPDATE ${SAVES} SET ${sets.join(", ")} WHERE save = $1 AND epoch = $2 AND serial < $3 RETURNING 1`,
      ...values,
    );
    if (found.length === 0) throw FENCED;
  }

  private async select(sql: Transaction, where: string, ...values: Value[]): Promise<Entry[]> {
    const columns = `save, epoch, lease_until, ${this.database.now}, address, head, progress, room, creator, expires_at, CASE WHEN copied_head IS NULL THEN 0 ELSE 1 END`;
    const rows = await sql.query(`SELECT ${columns} FROM ${SAVES} WHERE ${where}`, ...values);
    return rows.map(([key, epoch, leaseUntil, now, address, head, progress, room, creator, expiresAt, hasCopy]) => {
      const numbers = { epoch: Number(epoch), leaseUntil: Number(leaseUntil), now: Number(now) };
      return {
        key,
        ...numbers,
        address,
        head,
        progress,
        room,
        creator,
        expiresAt: expiresAt === null ? null : Number(expiresAt),
        hasCopy: Number(hasCopy) === 1,
      } as Entry;
    });
  }
}
