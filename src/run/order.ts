import { type Bill, EMPTY_BILL, PAYERS, type Spend } from "../core/spend.ts";
import { isFinal, type Trial } from "../core/trial.ts";
import type { Hold } from "../store/orders.ts";
import type { Store } from "../store/store.ts";
import { Draft } from "./draft.ts";
import type { Crew } from "./local.ts";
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

/** Runs the trial of an order that has just been taken, from wherever an earlier holder left it. */
export async function fulfil(job: TrialJob, turn: Turn, takes: number, fulfilment: Fulfilment): Promise<void> {
  const { store, crew, worker, quitting } = fulfilment;
  const { run, slot } = job;
  const earlier = await store.trials.get(run, slot);
  if (earlier && isFinal(earlier)) return store.orders.finish(turn, undefined);
  const save = fencedSave(job, turn, earlier?.spend ?? EMPTY_BILL, store);
  if (takes > MOST_TAKES) {
    const message = `${MOST_TAKES} workers in a row died or stalled while they had this trial`;
    const draft = new Draft(slot, earlier);
    const error = { kind: "infrastructure", message } as const;
    await save(draft.trial(draft.outcome({ status: "error", cause: "infrastructure error", reason: message, error })));
    return store.orders.finish(turn, undefined);
  }
  const execute = crew.executor(run, turn.stop.signal, {
    get: async () => earlier,
    save: (_run, trial) => save(trial),
  });
  const { outcome, fatal } = await execute(slot, true);
  if (outcome.status === "pending" && quitting.aborted) return;
  await store.orders.finish(turn, fatal === undefined ? undefined : `On worker ${worker}: ${fatal}`);
  // The run does this too, but not before this worker has taken its next job.
  if (fatal !== undefined) await store.orders.recall(run, false);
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
    const blank = new Draft(slot, undefined);
    await store.orders.forfeit(run, turn, blank.trial(blank.outcome({ status: "pending" })), beyond);
  };
}

function less(all: Spend, part: Spend): Spend {
  return {
    calls: all.calls - part.calls,
    input_tokens: all.input_tokens - part.input_tokens,
    output_tokens: all.output_tokens - part.output_tokens,
    cost_usd: all.cost_usd === null ? null : all.cost_usd - (part.cost_usd ?? 0),
    latency_ms: all.latency_ms - part.latency_ms,
  };
}
