import type { Plan, Schedule } from "../../core/run.ts";
import { cellKey, type Slot } from "../../core/trial.ts";

/**
 * Every repeat of every scenario, round by round. Targets advance through the scenarios together, so a run that is
 * cut short is still a fair comparison. An error or an unavailable input ends that scenario's repeats.
 */
export function fixedRepeats(plan: Plan): Schedule {
  const ended = new Set<string>();

  function* slots(): Generator<Slot, undefined> {
    let due = plan.scenarios.filter(({ skip }) => skip === undefined);
    for (let trial = 1; due.length > 0; trial++) {
      for (const scenario of due) {
        for (const target of plan.targets) {
          const slot = { scenario: scenario.id, target: target.name, trial };
          if (!ended.has(cellKey(slot))) yield slot;
        }
      }
      due = due.filter(({ repeat }) => repeat > trial);
    }
  }

  const remaining = slots();
  return {
    next: () => remaining.next().value,
    record(outcome) {
      if (outcome.score === null) ended.add(cellKey(outcome));
    },
  };
}
