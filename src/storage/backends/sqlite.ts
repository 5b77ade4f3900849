import type Libsql from "libsql";
import { explain, SyncError } from "../../errors.js";
import { checkLayout, type Database, META, type Transaction, tablesSQL, type Value } from "./sql.js";

/** "Sync", in the file's header. */
const APPLICATION_ID = 0x53796e63;
/** How long a transaction waits for another process's. */
const BUSY_MS = 2000;
/** The write-ahead log is cut back to this after a large commit. */
const LOG_BYTES = 16 * 2 ** 20;

/** A SQLite file. Its calls block, so its transactions take turns. */
export class Sqlite implements Database, Transaction {
  readonly now = "CAST((julianday('now') - 2440587.5) * 86400000 AS INTEGER)";
  readonly forUpdate = "";
  private readonly database: Libsql.Database;
  private readonly statements = new Map<string, Libsql.Statement>();
  private last: Promise<unknown> = Promise.resolve();

  constructor(
    Driver: typeof Libsql,
    private readonly file: string,
  ) {
    this.database = new Driver(file);
  }

  /** Nothing is written until the file has proved to be empty, or sound and ours. */
  async open(): Promise<this> {
    const { database, file } = this;
    const read = async (sql: string): Promise<Value> => (await this.query(sql))[0][0];
    const isEmpty = async (): Promise<boolean> => (await read("SELECT count(*) FROM sqlite_master")) === 0;
    try {
      database.exec(`PRAGMA busy_timeout = ${BUSY_MS}`);
      if (!(await isEmpty())) {
        if ((await read("PRAGMA application_id")) !== APPLICATION_ID)
          throw new SyncError("bad-save", `${file} is another program's database`);
        const verdict = await read("PRAGMA quick_check(1)");
        if (verdict !== "ok") throw new SyncError("bad-save", `${file} is damaged: ${verdict}`);
        checkLayout(file, await read(`SELECT layout FROM ${META}`));
      }
      database.exec(`PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA journal_size_limit = ${LOG_BYTES}`);
      if (await isEmpty()) {
        await this.transaction(true, async () => {
          if (await isEmpty())
            database.exec(
              [`PRAGMA application_id = ${APPLICATION_ID}`, ...tablesSQL("text", "WITHOUT ROWID")].join(";"),
            );
        });
      }
      return this;
    } catch (problem) {
      await this.close();
      throw this.explain(problem);
    }
  }

  transaction<Result>(writes: boolean, run: (transaction: Transaction) => Promise<Result>): Promise<Result> {
    const { database } = this;
    const turn = this.last.then(async () => {
      try {
        database.exec(writes ? "BEGIN IMMEDIATE" : "BEGIN");
        const result = await run(this);
        database.exec("COMMIT");
        return result;
      } catch (problem) {
        // A statement that has failed keeps its error.
        if (problem instanceof Error) this.statements.clear();
        if (database.inTransaction) database.exec("ROLLBACK");
        throw this.explain(problem);
      }
    });
    this.last = turn.catch(() => {});
    return turn;
  }

  async query(sql: string, ...values: Value[]): Promise<Value[][]> {
    const statement = this.prepare(sql);
    if (/^(SELECT|PRAGMA)|RETURNING/.test(sql)) return statement.raw().all(values) as Value[][];
    statement.run(values);
    return [];
  }

  async put(table: string, columns: string[], key: string, rows: Value[][]): Promise<void> {
    const statement = this.prepare(
      `INSERT OR REPLACE INTO ${table} (save, id, ${columns}) VALUES (?, ?, ${columns.map(() => "?")})`,
    );
    for (const row of rows) statement.run([key, ...row]);
  }

  async remove(table: string, key: string, ids: number[]): Promise<void> {
    await this.query(
      `DELETE FROM ${table} WHERE save = $1 AND id IN (SELECT value FROM json_each($2))`,
      key,
      JSON.stringify(ids),
    );
  }

  async close(): Promise<void> {
    await this.last;
    this.statements.clear();
    this.database.close();
  }

  private prepare(sql: string): Libsql.Statement {
    if (!this.statements.has(sql)) this.statements.set(sql, this.database.prepare(sql.replaceAll("$", "?")));
    return this.statements.get(sql) as Libsql.Statement;
  }

  private explain(problem: unknown): unknown {
    const isDamage = /^SQLITE_(CORRUPT|NOTADB)/.test(String((problem as { code?: string }).code));
    return isDamage
      ? new SyncError("bad-save", `${this.file} is damaged, or is no SQLite database: ${explain(problem)}`)
      : problem;
  }
}
