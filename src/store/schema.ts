import type { ColumnDefinitionBuilder, CreateTableBuilder, Kysely } from "kysely";
import type { TrialStatus } from "../core/trial.ts";

/** JSON in a text column. Users' and agents' text is always stored so, because no database keeps a bare NUL. */
type Json = string;
/** SQLite has no booleans. */
type Flag = 0 | 1;

export interface SlotColumns {
  run_id: string;
  scenario: string;
  target: string;
  trial: number;
}

export interface Tables {
  format: { version: number };
  runs: {
    id: string;
    label: string | null;
    started_at: string;
    finished_at: string | null;
    folder: string;
    settings: Json;
    stop: Json;
    /** The process that is running it, and when it last said so. */
    owner: Json | null;
    seen_at: string;
    cancelled: Flag;
    /** A copy of the finished run's status and totals, so that history lists need not read every trial. */
    summary: Json | null;
  };
  /** Apart from `runs`, whose rows are rewritten every second: a plan can take megabytes. */
  plans: { run_id: string; plan: Json };
  trials: SlotColumns & {
    status: TrialStatus;
    success: Flag;
    score: number | null;
    partial: Flag;
    latency_ms: number | null;
    problem: Json | null;
    spend: Json;
  };
  /** Apart from `trials`, so that a verdict never reads a transcript. */
  evidence: SlotColumns & { complete: Flag; scores: Json; discarded: Json; transcript: Json };
  /** What a worker spent on a trial that it was no longer allowed to store. */
  forfeits: SlotColumns & { holder: string; spend: Json };
  judgements: { key: string; reply: Json; stored_at: string };
  /** The trials that distributed runs are waiting for. */
  orders: SlotColumns & {
    job: string;
    /** A digest of what a worker must have. */
    terms: string;
    holder: string | null;
    takes: number;
    recalled: Flag;
    done: Flag;
    fatal: Json | null;
  };
  workers: { id: string; state: Json; seen_at: string };
  /** People's pass or fail for a trial. */
  labels: SlotColumns & { passed: Flag; labelled_at: string };
  calibrations: { made_at: string; calibration: Json };
  presets: { name: string; definition: Json; deleted: Flag };
  /** A finished run as the dashboard draws it. A cache: a row whose stamp is out of date is rebuilt from the trials. */
  overviews: { run_id: string; stamp: string; overview: Json; grid: Json };
}

export type Database = Kysely<Tables>;

export const SLOT_COLUMNS = ["run_id", "scenario", "target", "trial"] as const;

/** The tables that a run is made of, each with its key, which starts with the run's id. */
export const RUN_TABLES = {
  runs: ["id"],
  plans: ["run_id"],
  trials: SLOT_COLUMNS,
  evidence: SLOT_COLUMNS,
  forfeits: [...SLOT_COLUMNS, "holder"],
  labels: SLOT_COLUMNS,
} as const;
export type RunTable = keyof typeof RUN_TABLES;
export const RUN_TABLE_NAMES = Object.keys(RUN_TABLES) as RunTable[];

const required = (column: ColumnDefinitionBuilder): ColumnDefinitionBuilder => column.notNull();

function slotTable(db: Database, name: string, ...more: string[]): CreateTableBuilder<string, string> {
  const table: CreateTableBuilder<string, string> = db.schema.createTable(name);
  return table
    .addColumn("run_id", "text", required)
    .addColumn("scenario", "text", required)
    .addColumn("target", "text", required)
    .addColumn("trial", "integer", required)
    .addPrimaryKeyConstraint(`${name}_slot`, [...SLOT_COLUMNS, ...more]);
}

async function createTables(db: Database): Promise<void> {
  await createRunTables(db);
  await createSharedTables(db);
  await createWorkerTables(db);
}

async function createRunTables(db: Database): Promise<void> {
  await db.schema
    .createTable("runs")
    .addColumn("id", "text", (column) => column.primaryKey())
    .addColumn("label", "text")
    .addColumn("started_at", "text", required)
    .addColumn("finished_at", "text")
    .addColumn("folder", "text", required)
    .addColumn("settings", "text", required)
    .addColumn("stop", "text", required)
    .addColumn("owner", "text")
    .addColumn("seen_at", "text", required)
    .addColumn("cancelled", "integer", required)
    .addColumn("summary", "text")
    .execute();
  await db.schema
    .createTable("plans")
    .addColumn("run_id", "text", (column) => column.primaryKey())
    .addColumn("plan", "text", required)
    .execute();
  await slotTable(db, "trials")
    .addColumn("status", "text", required)
    .addColumn("success", "integer", required)
    .addColumn("score", "double precision")
    .addColumn("partial", "integer", required)
    .addColumn("latency_ms", "double precision")
    .addColumn("problem", "text")
    .addColumn("spend", "text", required)
    .execute();
  await slotTable(db, "evidence")
    .addColumn("complete", "integer", required)
    .addColumn("scores", "text", required)
    .addColumn("discarded", "text", required)
    .addColumn("transcript", "text", required)
    .execute();
}

async function createSharedTables(db: Database): Promise<void> {
  await db.schema
    .createTable("judgements")
    .addColumn("key", "text", (column) => column.primaryKey())
    .addColumn("reply", "text", required)
    .addColumn("stored_at", "text", required)
    .execute();
  await slotTable(db, "labels")
    .addColumn("passed", "integer", required)
    .addColumn("labelled_at", "text", required)
    .execute();
  await db.schema
    .createTable("calibrations")
    .addColumn("made_at", "text", required)
    .addColumn("calibration", "text", required)
    .execute();
  await db.schema
    .createTable("presets")
    .addColumn("name", "text", (column) => column.primaryKey())
    .addColumn("definition", "text", required)
    .addColumn("deleted", "integer", required)
    .execute();
  await db.schema
    .createTable("overviews")
    .addColumn("run_id", "text", (column) => column.primaryKey())
    .addColumn("stamp", "text", required)
    .addColumn("overview", "text", required)
    .addColumn("grid", "text", required)
    .execute();
}

async function createWorkerTables(db: Database): Promise<void> {
  await slotTable(db, "orders")
    .addColumn("job", "text", (column) => column.notNull().unique())
    .addColumn("terms", "text", required)
    .addColumn("holder", "text")
    .addColumn("takes", "integer", required)
    .addColumn("recalled", "integer", required)
    .addColumn("done", "integer", required)
    .addColumn("fatal", "text")
    .execute();
  await slotTable(db, "forfeits", "holder")
    .addColumn("holder", "text", required)
    .addColumn("spend", "text", required)
    .execute();
  await db.schema
    .createTable("workers")
    .addColumn("id", "text", (column) => column.primaryKey())
    .addColumn("state", "text", required)
    .addColumn("seen_at", "text", required)
    .execute();
}

/** Migration n takes a database from format n to n + 1. A released one is never edited: add another. */
export const MIGRATIONS: readonly ((db: Database) => Promise<void>)[] = [createTables];
