import type { Stop } from "../core/run.ts";
import { dollars } from "../core/text.ts";
import { reaches } from "../math/average.ts";

export interface Spending {
  /** Null once a call has had no known price. */
  readonly cost_usd: number | null;
  readonly finished: number;
  readonly running: number;
}

/**
 * Whether another trial may start under the cap. Trials in flight are reckoned at the mean cost so far, so a run
 * overshoots by about one trial whatever its concurrency.
 */
export function admit(cap: number | undefined, { cost_usd, finished, running }: Spending): "start" | "wait" | Stop {
  if (cap === undefined) return "start";
  if (cost_usd === null) {
    return { cause: "budget", message: "A call had no known cost, so the spend cap cannot be kept. Set its `price`." };
  }
  if (reaches(cost_usd, cap)) {
    return { cause: "budget", message: `Spent ${dollars(cost_usd)}, which reaches the cap of ${dollars(cap)}.` };
  }
  if (running === 0) return "start";
  return finished === 0 || reaches(cost_usd * (1 + running / finished), cap) ? "wait" : "start";
}
