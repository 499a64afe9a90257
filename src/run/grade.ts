import { Fault } from "../core/errors.ts";
import type { Score } from "../core/score.ts";
import type { Ask, Check, ScoreContext } from "../core/scorer.ts";
import type { Scenario } from "../core/suite.ts";
import { blocksJudge } from "../verdict/trial.ts";
import type { Judge } from "./ask.ts";
import { blame } from "./blame.ts";
import type { Draft } from "./draft.ts";

export interface Grader {
  /** Undefined under `--no-judge`. */
  judgeFor(check: Check): Judge | undefined;
  readonly signal: AbortSignal;
}

export function checksOf(scenario: Scenario): Check[] {
  return [...scenario.gates, ...scenario.scorers];
}

export function pays(check: Check): boolean {
  return check.needs.includes("judge");
}

/** Adds the checks' scores to the draft: all of them, or none when one could not measure. */
export async function grade(draft: Draft, checks: readonly Check[], grader: Grader): Promise<void> {
  const scores = [...draft.scores];
  for (const check of checks) {
    try {
      const score = await check.score(draft.transcript, contextFor(check, scores, draft, grader));
      if (score) scores.push(score);
    } catch (error) {
      throw blame("infrastructure", error);
    }
  }
  draft.scores = scores;
}

const refuse: Ask = () => Promise.reject(new Fault("permanent", "a scorer asked the judge when it may not"));

function contextFor(check: Check, scores: readonly Score[], draft: Draft, grader: Grader): ScoreContext {
  const { signal } = grader;
  const judge = pays(check) ? grader.judgeFor(check) : undefined;
  const judging = judge === undefined ? "off" : scores.some(blocksJudge) ? "blocked" : "on";
  const ask = judge && judging === "on" ? billed(judge, draft, signal) : refuse;
  return { workspace: undefined, ask, judge: judge?.name, judging, signal };
}

function billed(judge: Judge, draft: Draft, signal: AbortSignal): Ask {
  return async (question) => {
    const started = performance.now();
    let called = false;
    try {
      return await judge.ask(question, {
        signal,
        onUsage(usage) {
          called = true;
          draft.charge("judge", usage);
        },
      });
    } finally {
      if (called) draft.waited("judge", Math.round(performance.now() - started));
    }
  };
}
