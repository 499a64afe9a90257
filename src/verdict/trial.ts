import type { Score } from "../core/score.ts";
import type { Scenario } from "../core/suite.ts";
import type { Outcome } from "../core/trial.ts";
import { mean, reaches } from "../math/average.ts";

export type TrialVerdict = Pick<Outcome, "status" | "success" | "score" | "cause" | "reason">;

/** A failed gate or a hard failure settles the trial, so a judge would be paid for nothing. */
export function blocksJudge(score: Score): boolean {
  return !score.passed && (score.gate === true || (score.hard_failures?.length ?? 0) > 0);
}

/** `scores` come in the order that they ran, so the first failure is the one to name. */
export function trialVerdict(scores: readonly Score[], expect: Scenario["expect"]): TrialVerdict {
  const failures = scores.filter((score) => !score.passed);
  const [first] = failures;
  const status = first ? "failed" : "passed";
  const score = mean(scores.filter(({ gate }) => !gate).map(({ score }) => score)) ?? (first ? 0 : 1);
  if (expect ? failures.some((failure) => failsAs(failure, expect.fail)) : !first) {
    return { status, score, success: true, cause: null, reason: null };
  }
  const seen = first ? `${first.scorer}: ${first.reason ?? `scored ${first.score.toFixed(2)}`}` : "it passed";
  if (!expect)
    return { status, score, success: false, cause: first?.failure_mode ?? first?.scorer ?? null, reason: seen };
  const wanted = expect.fail === true ? "a failure" : `a failure on ${expect.fail}`;
  return {
    status,
    score,
    success: false,
    cause: "expect",
    reason: `expected ${wanted}, but ${first ? "saw " : ""}${seen}`,
  };
}

function failsAs(failure: Score, way: string | true): boolean {
  // Missing evidence shows nothing about how the agent fails.
  if (failure.source === "missing") return false;
  if (way === true || way === failure.scorer || way === failure.failure_mode) return true;
  const name = way.startsWith(`${failure.scorer}.`) ? way.slice(failure.scorer.length + 1) : way;
  if (failure.hard_failures?.includes(name)) return true;
  const metric = failure.metrics?.[name];
  return metric !== undefined && !reaches(metric, failure.threshold ?? 1);
}
