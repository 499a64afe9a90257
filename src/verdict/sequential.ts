import type { Sample, Samples } from "../core/comparison.ts";
import { type Look, look, type Progress } from "../math/boundaries.ts";
import { LONGEST_STREAK, type Streaks, streaksFor } from "../math/streak.ts";
import { valuesOf } from "./difference.ts";
import { isFlaky, passes, valueIn } from "./samples.ts";

/** A scenario under test. */
export interface Lane extends Progress {
  readonly recorded: Samples;
  /** By trial, from 0, as they arrive. Null is a trial that measured nothing. */
  readonly arrived: (Sample | null | undefined)[];
  /** The samples that looks have counted, whose values are `candidate`. */
  readonly counted: Sample[];
  readonly candidate: number[];
  /** A trial measured nothing, so the scenario has left the test. */
  lost: boolean;
}

/** A scenario that used to pass and has not yet. It runs until it does, or has failed `streak` times. */
interface Suspect {
  readonly lane: Lane;
  readonly streak: number;
  /** What so many failures amount to. A `hint` counts only if nothing else shows the agent to be flaky. */
  readonly weight: "proof" | "doubt" | "hint";
}

export interface Finding {
  /** Nothing when every scenario was lost. */
  readonly look: Look | undefined;
  readonly broken: readonly Lane[];
  /** They never passed, but the baseline is too thin to rule out chance. */
  readonly doubtful: readonly Lane[];
  /** A trial that the test needed from them measured nothing. */
  readonly lost: readonly Lane[];
}

const BLOCKS = 4;
/** A baseline with fewer trials can never prove one scenario broken. */
export const THIN = 3;
const THIN_STREAK = 5;

/**
 * One target's sequential test. Trials are laid out round after round, and a look counts whole blocks of them in
 * that order. What it finds therefore depends on the outcomes alone, never on which came back first.
 */
export class SequentialTest {
  readonly lanes: readonly Lane[];
  readonly #byScenario: ReadonlyMap<string, Lane>;
  readonly #metric: string;
  readonly #tests: number;
  #block = 0;
  /** Places in the layout: all before the first are counted, and all before the second have arrived. */
  #counted = 0;
  #arrived = 0;
  #look: Look | undefined;
  /** Set once the looks are over. */
  #suspects: ReadonlyMap<Lane, Suspect> | undefined;
  /** A suspect passed after all, which shows the agent to be flaky. */
  #recovered = false;

  /** `scenarios` are in the order to run them, and `tests` is how many such tests share the run's false alarms. */
  constructor(scenarios: readonly { recorded: Samples; repeats: number }[], metric: string, tests: number) {
    this.lanes = scenarios.map(({ recorded, repeats }) => {
      const baseline = valuesOf(recorded, metric);
      return { recorded, repeats, baseline, candidate: [], arrived: [], counted: [], lost: false };
    });
    this.#byScenario = new Map(this.lanes.map((lane) => [lane.recorded.scenario, lane]));
    this.#metric = metric;
    this.#tests = tests;
    if (scenarios.length === 0) this.#suspects = new Map();
  }

  laneOf(scenario: string): Lane | undefined {
    return this.#byScenario.get(scenario);
  }

  /** The trial at a place in the layout. */
  at(place: number): { lane: Lane; trial: number } {
    return { lane: this.lanes[place % this.lanes.length] as Lane, trial: Math.floor(place / this.lanes.length) + 1 };
  }

  /** The place before which every trial is needed for the next look, or nothing once the looks are over. */
  get needed(): number | undefined {
    return this.#suspects ? undefined : Math.ceil((this.lanes.length * (this.#block + 1)) / BLOCKS);
  }

  /** The trial that a suspect needs next, if it is unsettled. */
  rerunOf(lane: Lane): number | undefined {
    const suspect = this.#suspects?.get(lane);
    return suspect && this.#matters(suspect) && awaited(suspect) === undefined ? leadingFailures(lane) + 1 : undefined;
  }

  /** What the looks counted of a scenario, and its reruns if it had any. */
  seenOf(lane: Lane): Sample[] {
    const streak = this.#suspects?.get(lane)?.streak ?? 0;
    const trials = Math.max(lane.counted.length, Math.min(leadingFailures(lane) + 1, streak));
    return lane.arrived.slice(0, trials).flatMap((sample) => sample ?? []);
  }

  /** Nothing until the test is settled. */
  get finding(): Finding | undefined {
    if (!this.#suspects) return undefined;
    const suspects = [...this.#suspects.values()].filter((suspect) => this.#matters(suspect));
    if (suspects.some((suspect) => awaited(suspect) === undefined)) return undefined;
    const failing = suspects.filter((suspect) => awaited(suspect)?.success === false);
    const cutShort = suspects.filter((suspect) => awaited(suspect) === null);
    return {
      look: this.#look,
      broken: failing.filter(({ weight }) => weight === "proof").map(({ lane }) => lane),
      doubtful: failing.filter(({ weight }) => weight !== "proof").map(({ lane }) => lane),
      lost: [...this.lanes.filter(({ lost }) => lost), ...cutShort.map(({ lane }) => lane)],
    };
  }

  record(scenario: string, trial: number, sample: Sample | undefined): void {
    const lane = this.#byScenario.get(scenario);
    if (lane === undefined) return;
    lane.arrived[trial - 1] = sample ?? null;
    for (let end = this.needed; end !== undefined && this.#hasArrived(end); end = this.needed) this.#lookAt(end);
    this.#noteRecovery(this.#suspects?.get(lane));
  }

  #noteRecovery(suspect: Suspect | undefined): void {
    if (suspect && awaited(suspect)?.success) this.#recovered = true;
  }

  #matters({ weight }: Suspect): boolean {
    return weight !== "hint" || !this.#recovered;
  }

  #hasArrived(end: number): boolean {
    for (; this.#arrived < end; this.#arrived++) {
      const { lane, trial } = this.at(this.#arrived);
      if (!lane.lost && lane.arrived[trial - 1] === undefined) return false;
    }
    return true;
  }

  #lookAt(end: number): void {
    this.#block++;
    for (; this.#counted < end; this.#counted++) {
      const { lane, trial } = this.at(this.#counted);
      const sample = lane.arrived[trial - 1];
      if (sample && !lane.lost) {
        lane.counted.push(sample);
        lane.candidate.push(valueIn(sample, this.#metric));
      } else lane.lost = true;
    }
    const live = this.lanes.filter((lane) => !lane.lost);
    this.#look = live.length > 0 ? look(live, this.#tests) : undefined;
    if (this.#look && !this.#look.outcome) return;
    const suspects = this.#look?.outcome === "worse" ? [] : suspectsAmong(live, this.lanes.length * this.#tests);
    this.#suspects = new Map(suspects.map((suspect) => [suspect.lane, suspect]));
    for (const suspect of suspects) this.#noteRecovery(suspect);
  }
}

function leadingFailures({ arrived }: Lane): number {
  let failures = 0;
  while (arrived[failures]?.success === false) failures++;
  return failures;
}

/** The trial that ends a suspect's failures, or the one that completes its streak. */
function awaited({ lane, streak }: Suspect): Sample | null | undefined {
  return lane.arrived[Math.min(leadingFailures(lane), streak - 1)];
}

/** One broken scenario barely moves a suite's mean, so those that have not passed yet get a check of their own. */
function suspectsAmong(lanes: readonly Lane[], scenarios: number): Suspect[] {
  const flaky = lanes.some(({ recorded, counted }) => isFlaky(recorded) || isFlaky({ samples: counted }));
  const streaks = new Map<number, Streaks>();
  return lanes.flatMap((lane): Suspect[] => {
    const trials = lane.baseline.length;
    const failed = trials - passes(lane.recorded);
    if (failed > 1 || passes({ samples: lane.counted }) > 0) return [];
    if (trials < THIN) return failed > 0 || flaky ? [] : [{ lane, streak: THIN_STREAK, weight: "hint" }];
    const { perfect, nearPerfect } = streaks.get(trials) ?? streaksFor(trials, scenarios);
    streaks.set(trials, { perfect, nearPerfect });
    const streak = failed === 0 ? perfect : nearPerfect;
    if (streak === undefined) return [];
    return [{ lane, streak: Math.min(streak, LONGEST_STREAK), weight: streak > LONGEST_STREAK ? "doubt" : "proof" }];
  });
}
