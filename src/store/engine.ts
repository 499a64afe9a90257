import type { Database } from "./schema.ts";

/** All that differs between databases. */
export interface Engine {
  readonly db: Database;
  /** Whether Fairtrial has ever written here. */
  hasFormat(db: Database): Promise<boolean>;
  /** Runs `work` in a transaction that no other process can be in at the same time. */
  exclusively(work: (db: Database) => Promise<void>): Promise<void>;
}
