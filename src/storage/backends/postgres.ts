import type * as Pg from "pg";
import { checkLayout, type Database, META, type Transaction, tablesSQL, type Value } from "./sql.js";

const CONNECTIONS = 4;
const CONNECT_MS = 5000;
/** After this long without an answer, a connection is taken for dead and replaced. */
const QUERY_MS = 15_000;
/** A process that hangs in the middle of a commit holds its save's row no longer than this. */
const IDLE_IN_TRANSACTION_MS = 5000;
const ROWS_PER_STATEMENT = 10_000;
/** Any number that other programs are unlikely to lock. */
const SET_UP_LOCK = 0x53796e63;

const COLUMN_TYPES: Record<string, string> = { id: "bigint", class: "text", data: "json" };

class PostgresTransaction implements Transaction {
  constructor(private readonly client: Pg.PoolClient) {}

  async query(text: string, ...values: (Value | Value[])[]): Promise<Value[][]> {
    return (await this.client.query({ text, values, rowMode: "array" })).rows;
  }

  async put(table: string, columns: string[], key: string, rows: Value[][]): Promise<void> {
    const all = ["id", ...columns];
    const text = `INSERT INTO ${table} (save, ${all}) SELECT $1, * FROM unnest(${all.map((name, i) => `$${i + 2}::${COLUMN_TYPES[name]}[]`)})
      ON CONFLICT (save, id) DO UPDATE SET ${columns.map((name) => `${name} = excluded.${name}`)}`;
    for (let from = 0; from < rows.length; from += ROWS_PER_STATEMENT) {
      const part = rows.slice(from, from + ROWS_PER_STATEMENT);
      await this.query(text, key, ...all.map((_, i) => part.map((row) => row[i])));
    }
  }

  async remove(table: string, key: string, ids: number[]): Promise<void> {
    await this.query(`DELETE FROM ${table} WHERE save = $1 AND id = ANY($2::bigint[])`, key, ids);
  }
}

/** A PostgreSQL database, through a small pool. */
export class Postgres implements Database {
  readonly now = "(extract(epoch FROM statement_timestamp()) * 1000)::bigint";
  readonly forUpdate = "FOR UPDATE";
  private readonly pool: Pg.Pool;

  constructor(
    { Pool }: typeof Pg,
    url: string,
    private readonly name: string,
  ) {
    this.pool = new Pool({
      connectionString: url,
      max: CONNECTIONS,
      connectionTimeoutMillis: CONNECT_MS,
      query_timeout: QUERY_MS,
      // JSON stays text.
      types: { getTypeParser: () => (text: string) => text } as Pg.CustomTypesConfig,
    });
    // A connection that breaks is replaced, and a query that was using it fails by itself.
    this.pool.on("error", () => {}).on("connect", (client) => client.on("error", () => {}));
  }

  async open(): Promise<this> {
    try {
      await this.transaction(true, async (sql) => {
        await sql.query(`SELECT pg_advisory_xact_lock(${SET_UP_LOCK})`);
        const [[tables]] = await sql.query(
          "SELECT count(*) FROM pg_tables WHERE tablename = $1 AND schemaname = ANY(current_schemas(false))",
          META,
        );
        // Half of each page is left free, so that a rewritten row can stay in it and needs no vacuum.
        if (Number(tables) === 0) for (const each of tablesSQL("json", "WITH (fillfactor = 50)")) await sql.query(each);
        checkLayout(this.name, (await sql.query(`SELECT layout FROM ${META}`))[0]?.[0]);
      });
      return this;
    } catch (problem) {
      await this.close();
      throw problem;
    }
  }

  async transaction<Result>(writes: boolean, run: (transaction: Transaction) => Promise<Result>): Promise<Result> {
    const client = await this.pool.connect();
    let failed = true;
    try {
      const begin = writes ? "BEGIN ISOLATION LEVEL READ COMMITTED" : "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY";
      await client.query(`${begin}; SET LOCAL idle_in_transaction_session_timeout = ${IDLE_IN_TRANSACTION_MS}`);
      const result = await run(new PostgresTransaction(client));
      await client.query("COMMIT");
      failed = false;
      return result;
    } finally {
      // Closing the connection rolls back, and needs no answer.
      client.release(failed);
    }
  }

  close(): Promise<void> {
    return this.pool.end();
  }
}
