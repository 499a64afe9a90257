import { existsSync } from "node:fs";
import { resolve } from "node:path";
import { messageOf, UsageError } from "../core/errors.ts";
import { type JudgementStore, judgementStore } from "./judgements.ts";
import { type LabelStore, labelStore } from "./labels.ts";
import { migrate } from "./migrate.ts";
import { type RunStore, runStore } from "./runs.ts";
import { openSqlite } from "./sqlite.ts";
import { type TrialStore, trialStore } from "./trials.ts";

/** The history of runs, and the only record of what they spent. */
export interface Store {
  readonly runs: RunStore;
  readonly trials: TrialStore;
  readonly judgements: JudgementStore;
  readonly labels: LabelStore;
  close(): Promise<void>;
}

export interface StoreOptions {
  /** A SQLite file. Without it, `FAIRTRIAL_DB`, and then `.fairtrial/history.db`. */
  readonly db?: string;
  /** Where relative paths start. The current folder by default. */
  readonly folder?: string;
  /** Refuse to create a history, as a command that only reads one should. */
  readonly existing?: boolean;
}

export async function openStore({ db, folder = ".", existing }: StoreOptions = {}): Promise<Store> {
  const file = resolve(folder, db || process.env.FAIRTRIAL_DB || ".fairtrial/history.db");
  if (existing && !existsSync(file))
    throw new UsageError(`There is no history at ${file}. \`fairtrial run\` starts one.`);
  try {
    const engine = openSqlite(file);
    await migrate(engine);
    return {
      runs: runStore(engine.db),
      trials: trialStore(engine.db),
      judgements: judgementStore(engine.db),
      labels: labelStore(engine.db),
      close: () => engine.db.destroy(),
    };
  } catch (cause) {
    throw new UsageError(`Cannot open the history at ${file}: ${messageOf(cause)}, or name another with --db.`, {
      cause,
    });
  }
}

export async function withStore<T>(options: StoreOptions, work: (store: Store) => Promise<T>): Promise<T> {
  const store = await openStore(options);
  try {
    return await work(store);
  } finally {
    await store.close();
  }
}
