import { mkdirSync } from "node:fs";
import { dirname } from "node:path";
import { Kysely, SqliteDialect, sql } from "kysely";
import Sqlite from "libsql";
import type { Engine } from "./engine.ts";
import type { Tables } from "./schema.ts";

export function openSqlite(file: string): Engine {
  mkdirSync(dirname(file), { recursive: true });
  const database = new Sqlite(file);
  database.exec("pragma busy_timeout = 30000; pragma synchronous = normal");
  const db = new Kysely<Tables>({ dialect: new SqliteDialect({ database }) });
  return {
    db,
    async hasFormat(connection) {
      const { rows } = await sql`select 1 from sqlite_master where name = 'format'`.execute(connection);
      return rows.length > 0;
    },
    exclusively: (work) =>
      db.connection().execute(async (connection) => {
        useWriteAheadLog(database);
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

/** With it, a killed process loses nothing that it committed, and readers never block a run. The file remembers. */
function useWriteAheadLog(database: Sqlite.Database): void {
  try {
    database.exec("pragma journal_mode = wal");
  } catch (error) {
    // This pragma does not wait its turn. When it is busy, another process is making the same change.
    if ((error as { code?: string }).code !== "SQLITE_BUSY") throw error;
  }
}
