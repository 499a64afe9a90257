import { append } from "../core/groups.ts";
import type { Plan, PlannedScenario, Result } from "../core/run.ts";
import { cellKey, type Outcome } from "../core/trial.ts";
import { median } from "../math/average.ts";

/** Two in three, rounded up, unless the scenario says otherwise. */
export function requiredSuccesses({ repeat, require }: Pick<PlannedScenario, "repeat" | "require">): number {
  return require === "all" ? repeat : (require ?? Math.ceil((2 * repeat) / 3));
}

/** A result for every scenario on every target, in the suite's order. */
export function resultsOf(plan: Plan, outcomes: readonly Outcome[]): Result[] {
  const cells = new Map<string, Outcome[]>();
  for (const outcome of outcomes) if (outcome.status !== "pending") append(cells, cellKey(outcome), outcome);
  return plan.scenarios.flatMap((scenario) =>
    plan.targets.map(({ name }) => {
      const trials = cells.get(cellKey({ scenario: scenario.id, target: name })) ?? [];
      trials.sort((a, b) => a.trial - b.trial);
      return resultOf(scenario, name, trials);
    }),
  );
}

function resultOf(scenario: PlannedScenario, target: string, trials: readonly Outcome[]): Result {
  const scores = trials.flatMap(({ score }) => score ?? []);
  const successes = trials.filter(({ success }) => success).length;
  const required = requiredSuccesses(scenario);
  const ended = (status: Result["status"]): Result => ({
    scenario: scenario.id,
    target,
    status,
    median: median(scores),
    requested: scenario.repeat,
    required,
    successes,
    trials,
  });

  if (trials.some(({ status }) => status === "error")) return ended("error");
  if (successes >= required) return ended("passed");
  if (scores.length - successes > scenario.repeat - required) return ended("failed");
  const skip = scenario.skip ?? trials.find(({ status }) => status === "skipped")?.reason;
  return skip ? { ...ended("skipped"), skip } : { ...ended("skipped"), skip: "not finished", unfinished: true };
}
