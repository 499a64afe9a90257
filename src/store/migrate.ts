import type { Engine } from "./engine.ts";
import { MIGRATIONS } from "./migrations.ts";
import type { Database } from "./schema.ts";

/** Brings a database up to the current format, whole or not at all. */
export async function migrate(engine: Engine): Promise<void> {
  if ((await versionOf(engine, engine.db)) === MIGRATIONS.length) return;
  await engine.exclusively(async (db) => {
    // Another process may have done the work while this one waited for the lock.
    const version = await versionOf(engine, db);
    if (version === 0) await db.schema.createTable("format").addColumn("version", "integer").execute();
    for (const migration of MIGRATIONS.slice(version)) await migration(db);
    await db.deleteFrom("format").execute();
    await db.insertInto("format").values({ version: MIGRATIONS.length }).execute();
  });
}

async function versionOf(engine: Engine, db: Database): Promise<number> {
  if (!(await engine.hasFormat(db))) return 0;
  const { version } = await db.selectFrom("format").select("version").executeTakeFirstOrThrow();
  if (version > MIGRATIONS.length) {
    throw new Error(`a newer Fairtrial wrote it (format ${version}; this one reads ${MIGRATIONS.length}). Upgrade`);
  }
  return version;
}
