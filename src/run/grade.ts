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
    const score = draft.checked.get(check) ?? (await scoreOf(check, scores, draft, grader));
    if (score) scores.push(score);
  }
  draft.scores = scores;
}

/** Runs a checkpoint's free gates while the conversation waits, and says whether it may go on. */
export async function passesCheckpoint(draft: Draft, gates: readonly Check[], grader: Grader): Promise<boolean> {
  let passed = true;
  for (const gate of gates.filter((gate) => !pays(gate))) {
    const score = await scoreOf(gate, [], draft, grader);
    if (score) draft.checked.set(gate, score);
    passed &&= score?.passed ?? true;
  }
  return passed;
}

async function scoreOf(check: Check, earlier: readonly Score[], draft: Draft, grader: Grader): Promise<Score | null> {
  try {
    return await check.score(draft.transcript, contextFor(check, earlier, draft, grader));
  } catch (error) {
    throw blame("infrastructure", error);
  }
}

const refuse: Ask = () => Promise.reject(new Fault("permanent", "a scorer asked the judge when it may not"));

function contextFor(check: Check, scores: readonly Score[], draft: Draft, grader: Grader): ScoreContext {
  const { signal } = grader;
  const judge = pays(check) ? grader.judgeFor(check) : undefined;
  const judging = judge === undefined ? "off" : scores.some(blocksJudge) ? "blocked" : "on";
  const ask: Ask =
    judge && judging === "on"
      ? (question) => draft.billed("judge", (onUsage) => judge.ask(question, { signal, onUsage }))
      : refuse;
  const observe = () => Promise.reject(new Fault("permanent", "this trial has no workspace"));
  return { workspace: undefined, observe, model: undefined, ask, judge: judge?.name, judging, signal };
}
