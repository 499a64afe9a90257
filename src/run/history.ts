import type { Report, Run, Summary } from "../core/run.ts";
import type { Store } from "../store/store.ts";
import { reportOf } from "../verdict/report.ts";

export async function storedReport(store: Store, run: Run): Promise<Report> {
  return reportOf(run, await store.runs.plan(run.id), await store.trials.outcomes(run.id));
}

/** Newest first. A run that never finished is summed up from the trials that it has. */
export async function recentRuns(store: Store, limit: number): Promise<(Summary & { run: Run })[]> {
  const runs: (Summary & { run: Run })[] = [];
  for (const { run, summary } of await store.runs.list(limit)) {
    const { status, totals } = summary ?? (await storedReport(store, run));
    runs.push({ run, status, totals });
  }
  return runs;
}
