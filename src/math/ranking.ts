import { sum } from "./average.ts";

export type RankingMetrics = Readonly<Record<"precision_at_k" | "recall_at_k" | "mrr" | "ndcg_at_k", number>>;

/**
 * Grades a ranked list of ids as trec_eval does, with binary relevance. A repeated id is relevant only the first
 * time. Without `k`, the cut-off is the longer of the two lists.
 */
export function rankingMetrics<T>(returned: readonly T[], golden: Iterable<T>, k?: number): RankingMetrics {
  const unfound = new Set(golden);
  const total = unfound.size;
  const finds = returned.map((id) => Number(unfound.delete(id)));
  return metricsOfFinds(finds, total, k ?? defaultCutoff(returned.length, total));
}

export function defaultCutoff(returned: number, golden: number): number {
  return Math.max(returned, golden, 1);
}

/** `finds` holds, for each rank, how many of the `golden` entries were first found there. */
export function metricsOfFinds(finds: readonly number[], golden: number, k: number): RankingMetrics {
  if (!Number.isInteger(k) || k < 1) throw new RangeError(`k must be a whole number from 1 up, not ${k}`);
  const top = finds.slice(0, k);
  const ranks = top.flatMap((found, index) => (found > 0 ? [index + 1] : []));
  const idealRanks = Array.from({ length: Math.min(k, golden) }, (_, index) => index + 1);
  const [first] = ranks;
  if (first === undefined) return { precision_at_k: 0, recall_at_k: 0, mrr: 0, ndcg_at_k: 0 };
  return {
    precision_at_k: ranks.length / k,
    recall_at_k: sum(top) / golden,
    mrr: 1 / first,
    ndcg_at_k: discountedGain(ranks) / discountedGain(idealRanks),
  };
}

function discountedGain(ranks: readonly number[]): number {
  return sum(ranks.map((rank) => 1 / Math.log2(rank + 1)));
}
