import type { Tally } from "./intervals.ts";

/** pass^k: the chance that k of these trials, drawn without replacement, all pass. It needs at least k trials. */
export function passHatK({ successes, trials }: Tally, k: number): number {
  if (successes < k) return 0;
  let chance = 1;
  for (let drawn = 0; drawn < k; drawn++) chance *= (successes - drawn) / (trials - drawn);
  return chance;
}

/** pass@k: the chance that at least one of the k passes. */
export function passAtK({ successes, trials }: Tally, k: number): number {
  return 1 - passHatK({ successes: trials - successes, trials }, k);
}
