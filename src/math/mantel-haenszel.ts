import { sum } from "./average.ts";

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
    const size = baseline.length + candidate.length;
    if (candidate.length === 0 || baseline.length === 0) continue;
    const centre = (sum(baseline) + sum(candidate)) / size;
    const noise = (squaresAbout(centre, baseline) + squaresAbout(centre, candidate)) / (size - 1);
    // Values that differ only by floating-point rounding have not varied.
    if (noise < 1e-20) continue;
    amount += candidate.length * centre - sum(candidate);
    spread += (candidate.length * baseline.length * noise) / size;
  }
  return { amount, variance: spread, z: spread === 0 ? 0 : amount / Math.sqrt(spread) };
}

function squaresAbout(centre: number, values: readonly number[]): number {
  let total = 0;
  for (const value of values) total += (value - centre) ** 2;
  return total;
}
