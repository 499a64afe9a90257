import { existsSync } from "node:fs";
import { UsageError } from "../core/errors.ts";
import type { Plan, Run } from "../core/run.ts";
import type { Selection, Suite } from "../core/suite.ts";

export type SuiteLoader = (selection: Selection, folder: string) => Promise<Suite>;

/** Where a stored run's files are. `here` serves when the project has moved. */
export function folderOf(run: Run, here: string): string {
  return existsSync(run.folder) ? run.folder : here;
}

/** A stored run's scenarios and targets, as its files have them now. */
export async function reloaded(selection: Selection, plan: Plan, load: SuiteLoader, folder: string): Promise<Suite> {
  // The plan, and not `--limit`, says which scenarios belong: the suite may have grown since.
  const suite = await load({ ...selection, limit: undefined }, folder);
  const scenarios = new Set(plan.scenarios.map(({ id }) => id));
  const targets = new Set(plan.targets.map(({ name }) => name));
  const kept = suite.scenarios.filter(({ id }) => scenarios.has(id));
  if (kept.length === 0) throw new UsageError("The suite no longer has any of this run's scenarios. Start a new run.");
  return { ...suite, scenarios: kept, targets: suite.targets.filter(({ name }) => targets.has(name)) };
}

/** The parts of a plan that may change. */
export interface Mendable {
  readonly targets?: readonly string[];
  readonly judge?: boolean;
}

/** Why trials under the plan `now` would not measure what those under `before` do. */
export function differencesOf(before: Plan, now: Plan, mendable: Mendable = {}): string[] {
  const differences: string[] = [];
  const scenarios = new Map(now.scenarios.map((scenario) => [scenario.id, scenario]));
  for (const { id, input, checks } of before.scenarios) {
    const scenario = scenarios.get(id);
    if (!scenario) differences.push(`scenario "${id}" is gone`);
    else if (scenario.input !== input) differences.push(`scenario "${id}" has changed what it sends`);
    else if (scenario.checks !== checks) differences.push(`scenario "${id}" has changed what it checks`);
  }
  for (const { name, fingerprint } of before.targets) {
    const target = now.targets.find((target) => target.name === name);
    if (!target) differences.push(`target "${name}" is gone`);
    else if (target.fingerprint !== fingerprint && !mendable.targets?.includes(name))
      differences.push(`target "${name}" has changed`);
  }
  if (before.judge?.fingerprint !== now.judge?.fingerprint && !mendable.judge)
    differences.push("the judge has changed");
  return differences;
}
