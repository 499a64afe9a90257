import type { Plan, Report, Result, Run, RunStatus, Totals } from "../core/run.ts";
import { addBill, costOf, EMPTY_BILL } from "../core/spend.ts";
import type { Outcome } from "../core/trial.ts";
import { mean, reaches } from "../math/average.ts";
import { baselineTests } from "./baseline.ts";
import { againstBaseline, savingOf } from "./baseline-report.ts";
import { resultsOf } from "./results.ts";
import { reviewSummary } from "./review.ts";

type Decided = Pick<Report, "results" | "comparison" | "saving" | "review">;

export function reportOf(run: Run, plan: Plan, outcomes: readonly Outcome[]): Report {
  const judged = decided(run, plan, resultsOf(plan, outcomes));
  const totals = totalsOf(judged.results, outcomes);
  return { run, plan, status: statusOf(run, judged), totals, ...judged };
}

function decided({ id, settings }: Run, plan: Plan, results: Result[]): Decided {
  if (settings.dryRun) return { results };
  if (plan.review) return { results, review: reviewSummary(plan.review, settings, results) };
  if (plan.baseline) return againstBaseline(baselineTests(plan, plan.baseline, settings), `run ${id}`, results);
  return settings.earlyStop ? { results, saving: savingOf(results, ({ requested }) => requested) } : { results };
}

const EXIT_CODES: Record<RunStatus, number> = {
  passed: 0,
  planned: 0,
  failed: 1,
  error: 3,
  incomplete: 3,
  running: 3,
  interrupted: 130,
};

export function exitCodeOf(status: RunStatus): number {
  return EXIT_CODES[status];
}

function totalsOf(results: readonly Result[], outcomes: readonly Outcome[]): Totals {
  const trials = { passed: 0, failed: 0, error: 0, skipped: 0, pending: 0 };
  for (const { status } of outcomes) trials[status]++;
  const cells = { passed: 0, failed: 0, error: 0, skipped: 0 };
  for (const { status } of results) cells[status]++;
  const spend = outcomes.reduce((bill, outcome) => addBill(bill, outcome.spend), EMPTY_BILL);
  return {
    trials: outcomes.length - trials.pending,
    passed: trials.passed,
    failed: trials.failed,
    expected_failures: outcomes.filter(({ status, success }) => success && status === "failed").length,
    errors: trials.error,
    skipped: trials.skipped,
    cost_usd: costOf(spend),
    mean_score: mean(outcomes.flatMap(({ score }) => score ?? [])),
    mean_latency_ms: mean(outcomes.flatMap(({ latency_ms }) => latency_ms ?? [])),
    spend,
    results: cells,
  };
}

function statusOf(run: Run, { results, comparison, review }: Decided): RunStatus {
  if (run.settings.dryRun) return "planned";
  if (run.running) return "running";
  if (run.finished_at === null || run.stop?.cause === "interrupted") return "interrupted";
  if (comparison?.verdict === "regressed") return "failed";
  if (results.some(({ status }) => status === "error")) return "error";
  const checked = results.filter(({ status }) => status !== "skipped");
  if (run.stop || checked.length === 0 || results.some(({ unfinished }) => unfinished)) return "incomplete";
  if (comparison?.verdict === "inconclusive") return "incomplete";
  if (review?.shortfalls.length) return "failed";
  const held = checked.filter(({ paired }) => !paired).map(({ status }) => Number(status === "passed"));
  return reaches(mean(held) ?? 1, run.settings.minPassRate ?? 1) ? "passed" : "failed";
}
