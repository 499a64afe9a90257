import { mkdirSync } from "node:fs";
import { dirname } from "node:path";
import { Kysely, SqliteDialect, sql } from "kysely";
import Sqlite from "libsql";
import type { Engine } from "./engine.ts";
import type { Tables } from "./schema.ts";

export function openSqlite(file: string): Engine {
  mkdirSync(dirname(file), { recursive: true });
  const database = new Sqlite(file);
  // With a write-ahead log, a killed process loses nothing that it committed, and readers never block the run.
  database.exec("pragma busy_timeout = 30000; pragma journal_mode = wal; pragma synchronous = normal");
  const db = new Kysely<Tables>({ dialect: new SqliteDialect({ database }) });
  return {
    db,
    async hasFormat(connection) {
      const { rows } = await sql`select 1 from sqlite_master where name = 'format'`.execute(connection);
      return rows.length > 0;
    },
    exclusively: (work) =>
      db.connection().execute(async (connection) => {
        await sql`begin immediate`.execute(connection);
        try {
          await work(connection);
          await sql`commit`.execute(connection);
        } finally {
          if (database.inTransaction) await sql`rollback`.execute(connection);
        }
      }),
  };
}
