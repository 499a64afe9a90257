import { UsageError } from "../core/errors.ts";
import type { Report } from "../core/run.ts";
import { didYouMean } from "../core/suggest.ts";
import type { Trial } from "../core/trial.ts";
import { runJson } from "../report/json.ts";
import { summary } from "../report/summary.ts";
import { paragraphs } from "../report/terminal.ts";
import { trialDetail } from "../report/trial.ts";
import { storedReport } from "../run/history.ts";
import { type Store, withStore } from "../store/store.ts";
import { exitCodeOf } from "../verdict/report.ts";
import { commandOn, type HistoryFlags, print, printJson } from "./output.ts";

export type ReportFlags = HistoryFlags;

interface TrialFlags {
  readonly scenario?: string;
  readonly target?: string;
}

export function report(reference: string, flags: ReportFlags & TrialFlags): Promise<number> {
  return withStore({ ...flags, existing: true }, async (store) => {
    const stored = await storedReport(store, await store.runs.find(reference));
    if (flags.scenario === undefined) {
      if (flags.target !== undefined) throw new UsageError("--target narrows --scenario. Give a scenario too.");
      return present(stored, store, flags);
    }
    const trials = await trialsOf(stored, store, flags.scenario, flags.target);
    await (flags.json ? printJson(trials) : print(paragraphs(...trials.map(trialDetail)) || "None of its trials ran."));
    return exitCodeOf(stored.status);
  });
}

/** Prints a run as the flags ask, and gives its exit code, which no format changes. */
export async function present(report: Report, store: Store, flags: ReportFlags): Promise<number> {
  if (flags.json) await printJson(runJson(report, await store.trials.scores(report.run.id)));
  else await print(summary(report, commandOn(flags)));
  return exitCodeOf(report.status);
}

async function trialsOf(
  { run, plan, results }: Report,
  store: Store,
  scenario: string,
  target?: string,
): Promise<Trial[]> {
  const refuseUnknown = (what: string, name: string, known: string[]): void => {
    if (!known.includes(name))
      throw new UsageError(`Run ${run.id} has no ${what} "${name}".${didYouMean(name, known)}`);
  };
  refuseUnknown(
    "scenario",
    scenario,
    plan.scenarios.map(({ id }) => id),
  );
  if (target !== undefined)
    refuseUnknown(
      "target",
      target,
      plan.targets.map(({ name }) => name),
    );
  const chosen = results.filter(
    (result) => result.scenario === scenario && result.target === (target ?? result.target),
  );
  const trials = await Promise.all(
    chosen.flatMap((result) => result.trials).map((slot) => store.trials.get(run.id, slot)),
  );
  return trials.filter((trial) => trial !== undefined);
}
