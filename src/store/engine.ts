import type { Database } from "./schema.ts";

/** All that differs between databases. */
export interface Engine {
  readonly db: Database;
  /** Whether Fairtrial has ever written here. */
  hasFormat(db: Database): Promise<boolean>;
  /** Runs `work` in a transaction that no other call of this can be in at the same time, however slow it is. */
  exclusively<T>(work: (db: Database) => Promise<T>): Promise<T>;
  /** Whether the same work may succeed in a moment. */
  isPassing(error: unknown): boolean;
  /** Frees what deleted rows held. With `alone`, it may make others wait while it gives the space back to the disk. */
  reclaim(alone: boolean): Promise<void>;
  bytes(): Promise<number>;
  close(): Promise<void>;
}

export function codeOf(error: unknown): string {
  return String((error as { code?: unknown } | undefined)?.code);
}
