import { UsageError } from "../core/errors.ts";
import type { Plan, Report, RunSettings } from "../core/run.ts";
import { count, listed } from "../core/text.ts";
import type { Outcome } from "../core/trial.ts";
import { outcomesOf } from "./history.ts";
import { planOf } from "./plan.ts";
import { differencesOf, folderOf, type Mendable, reloaded, type SuiteLoader } from "./reload.ts";
import { conduct, type RunContext } from "./run.ts";

/** What may differ from how the run began, since none of it changes what a trial measures. */
export type ResumeSettings = Pick<RunSettings, "concurrency" | "maxCostUsd" | "distributed">;

/** Finishes a stored run: the trials that it lacks, and those that ended in an error that another try could mend. */
export async function resumeRun(
  reference: string,
  changes: ResumeSettings,
  load: SuiteLoader,
  context: RunContext,
): Promise<Report> {
  const { store } = context;
  const run = await store.runs.find(reference);
  if (run.settings.dryRun)
    throw new UsageError(`Run ${run.id} was a dry run. Start a real one with \`fairtrial run\`.`);
  const settings = {
    ...run.settings,
    concurrency: changes.concurrency ?? run.settings.concurrency,
    maxCostUsd: changes.maxCostUsd ?? run.settings.maxCostUsd,
    distributed: changes.distributed ?? run.settings.distributed,
  };
  const before = await store.runs.plan(run.id);
  const folder = folderOf(run, context.folder);
  const suite = await reloaded(run.settings, before, load, folder);
  const now = { ...planOf(suite, settings), ...(settings.rescores && { targets: before.targets }) };
  const outcomes = await store.trials.outcomes(run.id);
  const edits = editsOf(before, now, outcomes);
  const differences = [...differencesOf(before, now, mendable(before, outcomes)), ...edits.refusals];
  if (differences.length > 0) {
    throw new UsageError(
      `Run ${run.id} cannot be resumed, because its trials would no longer measure one thing:\n${listed(differences)}\nUndo that, or start a new run.`,
    );
  }
  const plan = { ...before, targets: now.targets, judge: now.judge, notes: [...before.notes, ...edits.notes] };
  return conduct(
    {
      suite,
      settings,
      plan,
      open: async () => [await store.runs.reopen(run, settings, plan), await outcomesOf(store, run)],
    },
    { ...context, folder },
  );
}

/** A target or a judge that has yet to give a result may change: mending its address is how an outage ends. */
function mendable(plan: Plan, outcomes: readonly Outcome[]): Mendable {
  const answered = new Set(outcomes.filter((outcome) => !crashed(outcome)).map(({ target }) => target));
  const judged = new Set(plan.scenarios.filter(({ judged }) => judged).map(({ id }) => id));
  const hasJudged = outcomes.some(
    ({ scenario, score, status, spend }) =>
      judged.has(scenario) && score !== null && (status === "passed" || spend.judge.calls > 0),
  );
  return { targets: plan.targets.map(({ name }) => name).filter((name) => !answered.has(name)), judge: !hasJudged };
}

/** An agent's file that has given results may be edited only to mend a crash, and the report then says so. */
function editsOf(before: Plan, now: Plan, outcomes: readonly Outcome[]): { refusals: string[]; notes: string[] } {
  const refusals: string[] = [];
  const notes: string[] = [];
  for (const { name, source } of now.targets) {
    const earlier = before.targets.find((target) => target.name === name)?.source;
    if (earlier === undefined || earlier === source) continue;
    const own = outcomes.filter(({ target }) => target === name);
    const kept = own.filter((outcome) => !crashed(outcome)).length;
    if (kept === 0) continue;
    if (kept === own.length) refusals.push(`the code of target "${name}" has changed`);
    else notes.push(`"${name}" was edited after a crash. Its earlier code gave ${count(kept, "trial")} of this run.`);
  }
  return { refusals, notes };
}

function crashed({ error }: Outcome): boolean {
  return error?.kind === "target";
}
