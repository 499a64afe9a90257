import type { Side, Unpaired } from "../core/comparison.ts";
import { fingerprint } from "../core/fingerprint.ts";
import type { Plan, PlannedScenario, RunSettings } from "../core/run.ts";
import { firstFew } from "../core/text.ts";
import { canDetect } from "../math/boundaries.ts";
import { seededRandom, shuffled } from "../math/random.ts";
import { type Match, matchTargets, pairScenarios } from "./pairing.ts";
import { inconclusive, powerless, REASONS, type Ruling, tooLittle } from "./reasons.ts";
import { identityOf, type Measured, metricFor, sampleOf } from "./samples.ts";
import { type Lane, SequentialTest } from "./sequential.ts";

/** How many trials of a scenario make a good baseline, and so the fixed design that the test stands in for. */
export const BASELINE_REPEATS = 5;

export interface TargetTest {
  readonly match: Match;
  readonly unpaired: readonly Unpaired[];
  readonly test: SequentialTest;
}

/** A run's sequential tests, one for each target that the baseline has. The schedule and the verdict share it. */
export interface BaselineTests {
  readonly baseline: Side;
  readonly metric: string;
  readonly notes: readonly string[];
  readonly byTarget: ReadonlyMap<string, TargetTest>;
  record(outcome: Measured): void;
}

/** Pairs a plan with its baseline. What cannot be compared is refused here, before any call. */
export function baselineTests(plan: Plan, baseline: Side, settings: RunSettings): BaselineTests {
  const metric = metricFor([baseline], settings.metric);
  const scenarios = new Map(plan.scenarios.map((scenario) => [scenario.id, scenario]));
  const rows = plan.targets.flatMap(({ name }) =>
    plan.scenarios.map((scenario) => ({ ...identityOf(scenario, name, plan.judge), samples: [] })),
  );
  const { matches, notes } = matchTargets(baseline, { name: "this run", rows });
  // The generator starts poorly from a small seed, so the seed is hashed.
  const seed = Number.parseInt(fingerprint(settings.seed ?? 0).slice(0, 8), 16);

  const byTarget = new Map<string, TargetTest>();
  for (const match of matches) {
    const { pairs, unpaired } = pairScenarios(match, metric, ({ scenario }) => setAside(scenarios.get(scenario)));
    const lanes = shuffled(pairs, seededRandom(seed)).map(({ baseline: recorded }) => {
      const wanted = settings.repeat ?? Math.max(BASELINE_REPEATS, scenarios.get(recorded.scenario)?.repeat ?? 1);
      return { recorded, repeats: Math.min(wanted, recorded.samples.length) };
    });
    byTarget.set(match.target, { match, unpaired, test: new SequentialTest(lanes, metric, matches.length) });
  }
  function record(outcome: Measured): void {
    if (outcome.status === "pending") return;
    const sample = sampleOf(outcome, scenarios.get(outcome.scenario)?.negative);
    byTarget.get(outcome.target)?.test.record(outcome.scenario, outcome.trial, sample);
  }
  return { baseline, metric, notes, byTarget, record };
}

/** The plan with its baseline. Paired scenarios take the fixed design's repeats, for estimates and progress. */
export function planAgainst(plan: Plan, baseline: Side, settings: RunSettings): Plan {
  const { byTarget } = baselineTests(plan, baseline, settings);
  const scenarios = plan.scenarios.map((scenario) => {
    const repeats = plan.targets.map(({ name }) => byTarget.get(name)?.test.laneOf(scenario.id)?.repeats ?? 0);
    return repeats.includes(0) ? scenario : { ...scenario, repeat: Math.max(...repeats) };
  });
  return { ...plan, scenarios, baseline };
}

function setAside(scenario: PlannedScenario | undefined): Unpaired["cause"] | undefined {
  if (scenario?.skip !== undefined) return "unmeasured";
  if (scenario?.require === "all") return "strict";
  return scenario?.fixture ? "fixture" : undefined;
}

/** The verdict of a test that has been given every stored outcome. */
export function verdictOf({ match, unpaired, test }: TargetTest, tests: number): Ruling {
  const { finding } = test;
  if (!finding) return inconclusive("The run ended before the verdict was settled.");
  const outcome = finding.look?.outcome;
  if (outcome === "worse") return { verdict: "regressed", reason: REASONS.regressed };
  if (finding.broken.length > 0)
    return { verdict: "regressed", reason: `Broken outright: ${namesOf(finding.broken)}.` };

  const held = unpaired.filter(({ cause }) => cause === "strict" || cause === "fixture").length;
  if (test.lanes.length === 0 && held === match.candidate.length) {
    return { verdict: "no_regression", reason: "Nothing was tested: every scenario is held to its own rule." };
  }
  const live = test.lanes.filter(({ lost }) => !lost);
  const little = tooLittle(match, live.length, held);
  if (little) return inconclusive(little);
  if (finding.lost.length * 10 > test.lanes.length) return inconclusive(`Lost to errors: ${namesOf(finding.lost)}.`);
  if (finding.doubtful.length > 0) {
    const names = namesOf(finding.doubtful);
    return inconclusive(`Used to pass and now always fails: ${names}. A baseline with more repeats would prove it.`);
  }
  if (outcome === "better") return { verdict: "improved", reason: REASONS.improved };
  if (!canDetect(live, tests)) return inconclusive(powerless(live));
  return { verdict: "no_regression", reason: REASONS.no_regression };
}

function namesOf(lanes: readonly Lane[]): string {
  return firstFew(lanes.map(({ recorded }) => recorded.scenario));
}
