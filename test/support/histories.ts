import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, onTestFinished, type TestContext } from "vitest";
import { NO_POSTGRES, type Postgres, startPostgres } from "./postgres.ts";

export const ENGINES = ["SQLite", "Postgres"] as const;

/** Call it at the top of a test file. The file's tests share one Postgres, started by the first that needs it. */
export function histories() {
  let server: Promise<Postgres> | undefined;
  afterAll(async () => (await server)?.remove());

  /** Skips the test, and says why, on a machine without Postgres. */
  function postgres({ skip }: TestContext): Promise<Postgres> {
    skip(NO_POSTGRES !== undefined, NO_POSTGRES);
    server ??= startPostgres();
    return server;
  }

  /** A value for `--db`, where there is no history yet. */
  async function fresh(engine: (typeof ENGINES)[number], context: TestContext): Promise<string> {
    if (engine === "Postgres") return (await postgres(context)).database();
    const folder = mkdtempSync(join(tmpdir(), "fairtrial-"));
    onTestFinished(() => rmSync(folder, { recursive: true }));
    return join(folder, "history.db");
  }

  return { postgres, fresh };
}
