import { existsSync } from "node:fs";
import { UsageError } from "../core/errors.ts";
import type { Plan, Run } from "../core/run.ts";
import type { Selection, Suite } from "../core/suite.ts";

export type SuiteLoader = (selection: Selection, folder: string) => Promise<Suite>;

/** A stored run's scenarios and targets, as its files have them now. `here` serves when the project has moved. */
export async function reloaded(run: Run, plan: Plan, load: SuiteLoader, here: string): Promise<Suite> {
  // The plan, and not `--limit`, says which scenarios belong: the suite may have grown since.
  const suite = await load({ ...run.settings, limit: undefined }, existsSync(run.folder) ? run.folder : here);
  const scenarios = new Set(plan.scenarios.map(({ id }) => id));
  const targets = new Set(plan.targets.map(({ name }) => name));
  const kept = suite.scenarios.filter(({ id }) => scenarios.has(id));
  if (kept.length === 0) throw new UsageError("The suite no longer has any of this run's scenarios. Start a new run.");
  return { ...suite, scenarios: kept, targets: suite.targets.filter(({ name }) => targets.has(name)) };
}
