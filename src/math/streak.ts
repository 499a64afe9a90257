/** The chance, across a whole suite, of calling an unchanged scenario broken. */
const FALSE_ALARMS = 0.005;

/** No scenario is run more often than this to settle whether it broke. */
export const LONGEST_STREAK = 30;

/** The failures in a row that prove a scenario broken, by how it did in the baseline. */
export interface Streaks {
  /** When it always passed. It may be longer than `LONGEST_STREAK`. */
  readonly perfect: number;
  /** When it failed once. Undefined when the chance of a false alarm leaves no room to check those too. */
  readonly nearPerfect: number | undefined;
}

const RATES = Array.from({ length: 199 }, (_, i) => (i + 1) / 200);

/** Each streak is the shortest that is rare enough at whichever true pass rate makes it likeliest. */
export function streaksFor(trials: number, scenarios: number): Streaks {
  const allowed = FALSE_ALARMS / scenarios;
  const perfectThenFails = (rate: number, streak: number): number => rate ** trials * (1 - rate) ** streak;
  let perfect = 1;
  while (perfect <= LONGEST_STREAK && perfectThenFails(trials / (trials + perfect), perfect) > allowed) perfect++;

  const either = (rate: number, streak: number): number =>
    perfectThenFails(rate, perfect) + trials * rate ** (trials - 1) * (1 - rate) ** (streak + 1);
  for (let streak = perfect; streak <= LONGEST_STREAK && trials >= 5; streak++) {
    if (RATES.every((rate) => either(rate, streak) <= allowed)) return { perfect, nearPerfect: streak };
  }
  return { perfect, nearPerfect: undefined };
}
