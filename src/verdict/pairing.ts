import type { Samples, Side, Unpaired, UnpairedCause } from "../core/comparison.ts";
import { UsageError } from "../core/errors.ts";
import { append } from "../core/groups.ts";
import { measures } from "./samples.ts";

export interface Pair {
  readonly baseline: Samples;
  readonly candidate: Samples;
}

/** One target's scenarios on both sides. */
export interface Match {
  readonly baselineTarget: string;
  readonly target: string;
  readonly baseline: readonly Samples[];
  readonly candidate: readonly Samples[];
}

export function rowsByTarget(rows: readonly Samples[]): Map<string, Samples[]> {
  const targets = new Map<string, Samples[]>();
  for (const row of rows) append(targets, row.target, row);
  return targets;
}

/** Targets pair by name, or the sole target with the sole target. The notes name those left over. */
export function matchTargets(baseline: Side, candidate: Side): { matches: Match[]; notes: string[] } {
  const before = rowsByTarget(baseline.rows);
  const after = rowsByTarget(candidate.rows);
  const [sole] = before.size === 1 && after.size === 1 ? before.keys() : [];
  const matches = [...after].flatMap(([target, rows]) => {
    const recorded = before.get(sole ?? target);
    return recorded ? [{ baselineTarget: sole ?? target, target, baseline: recorded, candidate: rows }] : [];
  });
  const names = (targets: Iterable<string>): string => [...targets].join(", ") || "none";
  if (matches.length === 0) {
    throw new UsageError(
      `${baseline.name} (${names(before.keys())}) and ${candidate.name} (${names(after.keys())}) share no target. ` +
        "Pick one on each side, with :NAME after a run or a file.",
    );
  }
  const alone = (side: Side, own: typeof before, other: typeof before): string[] => {
    const left = sole === undefined ? [...own.keys()].filter((name) => !other.has(name)) : [];
    return left.length === 0 ? [] : [`Only in ${side.name}, so not compared: ${names(left)}.`];
  };
  return { matches, notes: [...alone(baseline, before, after), ...alone(candidate, after, before)] };
}

/** Why two records of a scenario do not measure the same thing, if they do not. */
export function mismatch(baseline: Samples, candidate: Omit<Samples, "samples">): UnpairedCause | undefined {
  if (Boolean(baseline.partial) !== Boolean(candidate.partial)) return "partial";
  if (baseline.input === undefined || candidate.input === undefined) return undefined;
  if (baseline.input !== candidate.input) return "edited";
  if (baseline.checks !== candidate.checks) return "checks_changed";
  return baseline.judge === candidate.judge ? undefined : "judge_changed";
}

/** Why a scenario's trials give nothing to test, if they do not. */
export function shortOf(row: Samples, metric: string): UnpairedCause | undefined {
  if (measures(row, metric)) return undefined;
  return row.errors ? "errors" : "unmeasured";
}

/** Every scenario of either side ends up in one of the two lists. `excluded` may set a candidate aside. */
export function pairScenarios(
  match: Match,
  metric: string,
  excluded: (candidate: Samples) => UnpairedCause | undefined,
): { pairs: Pair[]; unpaired: Unpaired[] } {
  const waiting = new Map(match.baseline.map((row) => [row.scenario, row]));
  const pairs: Pair[] = [];
  const unpaired: Unpaired[] = [];
  for (const candidate of match.candidate) {
    const { scenario } = candidate;
    const baseline = waiting.get(scenario);
    waiting.delete(scenario);
    const cause = baseline && (mismatch(baseline, candidate) ?? excluded(candidate) ?? shortOf(baseline, metric));
    if (baseline && !cause) pairs.push({ baseline, candidate });
    else unpaired.push({ scenario, cause: cause ?? "added" });
  }
  for (const scenario of waiting.keys()) unpaired.push({ scenario, cause: "removed" });
  return { pairs, unpaired };
}
