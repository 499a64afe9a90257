// What both ways of comparing, by fixed repeats and against a baseline, give as grounds for a verdict.

import type { TargetComparison, Verdict } from "../core/comparison.ts";
import { count } from "../core/text.ts";
import { sum } from "../math/average.ts";
import type { Stratum } from "../math/mantel-haenszel.ts";
import type { Match } from "./pairing.ts";

export type Ruling = Pick<TargetComparison, "verdict" | "reason">;

export const REASONS = {
  regressed: "The candidate is worse by more than chance explains.",
  improved: "The candidate is better by more than chance explains.",
  no_regression: "No drop beyond what chance explains.",
} as const;

/** Why what paired is too little to vouch for the candidate, if it is. `held` scenarios are measured another way. */
export function tooLittle(match: Match, paired: number, held = 0): string | undefined {
  const possible = Math.min(match.baseline.length, match.candidate.length) - held;
  if (paired === 0) return "No scenario could be paired, so nothing was compared.";
  if (paired * 2 < possible) return `Only ${paired} of ${count(possible, "scenario")} could be paired.`;
  const errors = sum(match.candidate.map((row) => row.errors ?? 0));
  const trials = errors + sum(match.candidate.map((row) => row.samples.length));
  return errors * 10 > trials ? `${errors} of the candidate's ${count(trials, "trial")} ended in errors.` : undefined;
}

/** Why even a candidate that failed every trial would not have been caught. */
export function powerless(strata: readonly Stratum[]): string {
  return strata.every(({ baseline }) => sum(baseline) === 0)
    ? "The baseline failed every trial, so no drop could show."
    : "Too few trials to show a drop: failing every one could still be chance. Add scenarios or repeats.";
}

export function gravest(targets: readonly { readonly verdict: Verdict }[]): Verdict {
  const order = ["regressed", "inconclusive", "improved"] as const;
  return order.find((verdict) => targets.some((target) => target.verdict === verdict)) ?? "no_regression";
}

export function inconclusive(reason: string): Ruling {
  return { verdict: "inconclusive", reason };
}
