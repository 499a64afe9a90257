import { sql } from "kysely";
import type { Score } from "../core/score.ts";
import { EMPTY_BILL, NO_SPEND } from "../core/spend.ts";
import { type Outcome, type Slot, slotKey, type Trial } from "../core/trial.ts";
import { batched, chunks } from "./batch.ts";
import { type Database, SLOT_COLUMNS, type SlotColumns, type Tables } from "./schema.ts";

export interface TrialStore {
  /** Resolves once the trial is committed. It replaces what the slot held. */
  save(runId: string, trial: Trial): Promise<void>;
  get(runId: string, slot: Slot): Promise<Trial | undefined>;
  outcomes(runId: string): Promise<Outcome[]>;
  /** By `slotKey`. */
  scores(runId: string): Promise<Map<string, Score[]>>;
}

interface Rows {
  readonly outcome: Tables["trials"];
  readonly evidence: Tables["evidence"];
}

const PAGE = 5000;

export function trialStore(db: Database): TrialStore {
  const write = batched((rows: Rows[]) =>
    db.transaction().execute(async (transaction) => {
      for (const chunk of chunks(rows)) {
        await upsert(
          transaction,
          "trials",
          chunk.map((row) => row.outcome),
        );
        await upsert(
          transaction,
          "evidence",
          chunk.map((row) => row.evidence),
        );
      }
    }),
  );

  return {
    save: (runId, trial) => write(toRows(runId, trial)),

    async get(run_id, { scenario, target, trial }) {
      const slot = { run_id, scenario, target, trial };
      const outcome = await db
        .selectFrom("trials")
        .selectAll()
        .where((row) => row.and(slot))
        .executeTakeFirst();
      const evidence = await db
        .selectFrom("evidence")
        .selectAll()
        .where((row) => row.and(slot))
        .executeTakeFirst();
      if (!outcome || !evidence) return undefined;
      return {
        ...toOutcome(outcome),
        transcript: JSON.parse(evidence.transcript),
        complete: evidence.complete === 1,
        scores: JSON.parse(evidence.scores),
        discarded: JSON.parse(evidence.discarded),
      };
    },

    async outcomes(runId) {
      const outcomes: Outcome[] = [];
      const columns = ["status", "success", "score", "partial", "latency_ms", "problem", "spend"] as const;
      for await (const page of pages(db, "trials", runId, columns)) outcomes.push(...page.map(toOutcome));
      return outcomes;
    },

    async scores(runId) {
      const scores = new Map<string, Score[]>();
      for await (const page of pages(db, "evidence", runId, ["scores"])) {
        for (const row of page) scores.set(slotKey(row), JSON.parse(row.scores));
      }
      return scores;
    },
  };
}

type SlotTable = "trials" | "evidence";

async function upsert(db: Database, table: SlotTable, rows: readonly Tables[SlotTable][]): Promise<void> {
  const columns = Object.keys(rows[0] ?? {}).filter((name) => !SLOT_COLUMNS.some((key) => key === name));
  const update = Object.fromEntries(columns.map((name) => [name, sql.ref(`excluded.${name}`)]));
  await db
    .insertInto(table)
    .values(rows)
    .onConflict((conflict) => conflict.columns(SLOT_COLUMNS).doUpdateSet(update))
    .execute();
}

/** A run's rows in key order, a page at a time, so that a large run is never in memory twice. */
async function* pages<Table extends SlotTable, Column extends keyof Tables[Table] & string>(
  db: Database,
  table: Table,
  runId: string,
  columns: readonly Column[],
): AsyncGenerator<(Slot & Pick<Tables[Table], Column>)[]> {
  let after: Slot = { scenario: "", target: "", trial: 0 };
  for (;;) {
    const { rows } = await sql<Slot & Pick<Tables[Table], Column>>`
      select scenario, target, trial, ${sql.join(columns.map(sql.ref))} from ${sql.table(table)}
      where run_id = ${runId} and (scenario, target, trial) > (${after.scenario}, ${after.target}, ${after.trial})
      order by scenario, target, trial limit ${PAGE}`.execute(db);
    yield rows;
    const last = rows[PAGE - 1];
    if (!last) return;
    after = last;
  }
}

function toRows(run_id: string, trial: Trial): Rows {
  const slot: SlotColumns = { run_id, scenario: trial.scenario, target: trial.target, trial: trial.trial };
  const { cause, reason, error } = trial;
  return {
    outcome: {
      ...slot,
      status: trial.status,
      success: trial.success ? 1 : 0,
      score: trial.score,
      partial: trial.partial ? 1 : 0,
      latency_ms: trial.latency_ms,
      problem: reason === null ? null : JSON.stringify({ cause, reason, error }),
      spend: JSON.stringify(trial.spend, (_key, spend) => (spend === NO_SPEND ? undefined : spend)),
    },
    evidence: {
      ...slot,
      complete: trial.complete ? 1 : 0,
      scores: JSON.stringify(trial.scores),
      discarded: JSON.stringify(trial.discarded),
      transcript: JSON.stringify(trial.transcript),
    },
  };
}

function toOutcome(row: Omit<Tables["trials"], "run_id">): Outcome {
  const problem: Partial<Outcome> = row.problem === null ? {} : JSON.parse(row.problem);
  return {
    scenario: row.scenario,
    target: row.target,
    trial: row.trial,
    status: row.status,
    success: row.success === 1,
    score: row.score,
    partial: row.partial === 1,
    cause: problem.cause ?? null,
    reason: problem.reason ?? null,
    error: problem.error ?? null,
    latency_ms: row.latency_ms,
    spend: { ...EMPTY_BILL, ...JSON.parse(row.spend) },
  };
}
