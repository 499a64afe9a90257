import { EMPTY_BILL, NO_SPEND } from "../../src/core/spend.ts";
import { reportOf } from "../../src/verdict/report.ts";

const ENDINGS = {
  p: { status: "passed", success: true, score: 1 },
  f: { status: "failed", success: false, score: 0, cause: "contains", reason: "no" },
  e: { status: "error", success: false, score: null, reason: "down", error: { kind: "target", message: "down" } },
};

/**
 * A finished run, from each target's scenarios and their trials: `p` passed, `f` failed and `e` is an error.
 * `adjust` returns changes to a trial's outcome, with `cost` short for what its target spent.
 */
export function reportFrom(targets: Record<string, Record<string, string>>, adjust = (_) => ({}), settings = {}) {
  const outcomes = Object.entries(targets).flatMap(([target, scenarios]) =>
    Object.entries(scenarios).flatMap(([scenario, trials]) =>
      [...trials].map((ending, index) => {
        const blank = { partial: false, cause: null, reason: null, error: null, latency_ms: null, spend: EMPTY_BILL };
        const outcome = { scenario, target, trial: index + 1, ...blank, ...ENDINGS[ending] };
        const { cost, ...changes } = adjust(outcome);
        const spend =
          cost === undefined ? EMPTY_BILL : { ...EMPTY_BILL, target: { ...NO_SPEND, calls: 1, cost_usd: cost } };
        return { ...outcome, ...changes, spend };
      }),
    ),
  );
  const plan = {
    scenarios: Object.entries(Object.values(targets)[0]).map(([id, trials]) => {
      return { id, input: id, checks: id, repeat: trials.length };
    }),
    targets: Object.keys(targets).map((name) => ({ name, kind: "module", fingerprint: name })),
    notes: [],
  };
  const time = "2026-01-01T00:00:00.000Z";
  const run = { id: "r1", started_at: time, finished_at: time, folder: ".", settings, stop: null, running: false };
  return reportOf(run, plan, outcomes);
}

export const scenariosOf = (size: number, trials: (index: number) => string): Record<string, string> =>
  Object.fromEntries(Array.from({ length: size }, (_, index) => [`s${index}`, trials(index)]));
