import { messageOf } from "../../core/errors.ts";
import { type Bill, EMPTY_BILL, PAYERS, type Spend } from "../../core/spend.ts";
import { failedToMeasure, isFinal, type Trial } from "../../core/trial.ts";
import type { Hold } from "../../store/orders.ts";
import type { Store } from "../../store/store.ts";
import type { Crew, Executed } from "../crew.ts";
import { blankTrial, Draft } from "../steps/draft.ts";
import type { TrialJob } from "./queue.ts";

/** A trial that brings down every worker that takes it must not go round for ever. */
const MOST_TAKES = 4;

/** A worker's hold on an order, and the way to stop the trial. */
export interface Turn extends Hold {
  readonly stop: AbortController;
}

export interface Fulfilment {
  readonly store: Store;
  readonly crew: Crew;
  readonly worker: string;
  /** The worker is shutting down, so another must finish what it stops. */
  readonly quitting: AbortSignal;
}

/** Runs the trial of an order that has just been taken, and ends the order unless another worker must carry on. */
export async function fulfil(job: TrialJob, turn: Turn, takes: number, fulfilment: Fulfilment): Promise<void> {
  const { store, worker, quitting } = fulfilment;
  // A trial that cannot be stored ends the run. Handed on, it would be paid for and lost again.
  const { outcome, fatal } = await carryOut(job, turn, takes, fulfilment).catch((error: unknown) => ({
    outcome: undefined,
    fatal: messageOf(error),
  }));
  if (outcome?.status === "pending" && quitting.aborted) return;
  await store.orders.finish(turn, fatal === undefined ? undefined : `On worker ${worker}: ${fatal}`);
  // The run does this too, but not before this worker has taken its next job.
  if (fatal !== undefined) await store.orders.recall(job.run, false);
}

/** From wherever an earlier holder left the trial. */
async function carryOut(job: TrialJob, turn: Turn, takes: number, { store, crew }: Fulfilment): Promise<Executed> {
  const { run, slot } = job;
  const earlier = await store.trials.get(run, slot);
  if (earlier && isFinal(earlier)) return { outcome: earlier };
  const save = fencedSave(job, turn, earlier?.spend ?? EMPTY_BILL, store);
  if (takes > MOST_TAKES) {
    const message = `${MOST_TAKES} workers in a row died or stalled while they had this trial`;
    const draft = new Draft(slot, earlier);
    const outcome = draft.outcome(failedToMeasure("infrastructure", message));
    await save(draft.trial(outcome));
    return { outcome };
  }
  const trials = { get: async () => earlier, save: (_run: string, trial: Trial) => save(trial) };
  return crew.executor(run, turn.stop.signal, trials)(slot, true);
}

/** Once the order has passed to another, the trial stops, and only what it has spent is recorded. */
function fencedSave(
  { run, slot }: TrialJob,
  turn: Turn,
  inherited: Bill,
  store: Store,
): (trial: Trial) => Promise<void> {
  let stored = inherited;
  return async (trial) => {
    if (await store.orders.save(run, turn, trial)) {
      stored = trial.spend;
      return;
    }
    turn.stop.abort();
    const beyond = { ...EMPTY_BILL };
    for (const payer of PAYERS) beyond[payer] = less(trial.spend[payer], stored[payer]);
    if (PAYERS.every((payer) => beyond[payer].calls === 0)) return;
    await store.orders.forfeit(run, turn, blankTrial(slot), beyond);
  };
}

/** What is left of `all` without `part`. */
function less(all: Spend, part: Spend): Spend {
  return {
    calls: all.calls - part.calls,
    input_tokens: all.input_tokens - part.input_tokens,
    output_tokens: all.output_tokens - part.output_tokens,
    cost_usd: all.cost_usd === null ? null : all.cost_usd - (part.cost_usd ?? 0),
    latency_ms: all.latency_ms - part.latency_ms,
  };
}
