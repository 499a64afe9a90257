import { sum } from "./average.ts";
import { variance } from "./intervals.ts";

/** One scenario's trial values on each side. */
export interface Stratum {
  readonly baseline: readonly number[];
  readonly candidate: readonly number[];
}

export interface Shortfall {
  /** How far the candidate's total falls below its share of the pooled total. */
  readonly amount: number;
  /** The variance of that amount when nothing has changed. */
  readonly variance: number;
  /** The Mantel–Haenszel statistic: positive when the candidate is worse, and 0 when no value varies. */
  readonly z: number;
}

/** Compares the sides within each scenario, so that hard and easy scenarios add no noise, and sums the evidence. */
export function shortfall(strata: readonly Stratum[]): Shortfall {
  let amount = 0;
  let spread = 0;
  for (const { baseline, candidate } of strata) {
    const pooled = baseline.concat(candidate);
    const noise = variance(pooled);
    if (noise === 0) continue;
    amount += (candidate.length * sum(pooled)) / pooled.length - sum(candidate);
    spread += (candidate.length * baseline.length * noise) / pooled.length;
  }
  // Values that differ only by floating-point rounding have not varied.
  return { amount, variance: spread, z: spread < 1e-18 ? 0 : amount / Math.sqrt(spread) };
}
