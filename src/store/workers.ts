import type { Database } from "./schema.ts";

export interface WorkerState {
  readonly name: string;
  /** How many trials it runs at a time. */
  readonly concurrency: number;
  /** Why it will not work on a run, by the run's id. */
  readonly refusals: Readonly<Record<string, string>>;
}

export interface WorkerStore {
  /** Says that a worker is alive. */
  heartbeat(id: string, state: WorkerState): Promise<void>;
  /** Forgets a worker, and any that have died. */
  leave(id: string): Promise<void>;
  alive(): Promise<WorkerState[]>;
}

const SILENCE_MS = 10_000;

export function workerStore(db: Database): WorkerStore {
  const lately = (): string => new Date(Date.now() - SILENCE_MS).toISOString();
  return {
    async heartbeat(id, state) {
      const news = { state: JSON.stringify(state), seen_at: new Date().toISOString() };
      await db
        .insertInto("workers")
        .values({ id, ...news })
        .onConflict((conflict) => conflict.column("id").doUpdateSet(news))
        .execute();
    },
    async leave(id) {
      await db
        .deleteFrom("workers")
        .where((worker) => worker("id", "=", id).or("seen_at", "<", lately()))
        .execute();
    },
    async alive() {
      const rows = await db
        .selectFrom("workers")
        .select("state")
        .where("seen_at", ">=", lately())
        .orderBy("id")
        .execute();
      return rows.map(({ state }) => JSON.parse(state));
    },
  };
}
