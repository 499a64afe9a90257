import type { Score } from "../../core/score.ts";
import type { Check } from "../../core/scorer.ts";
import { addSpend, type Bill, EMPTY_BILL, NO_SPEND, type Payer, spendOf } from "../../core/spend.ts";
import type { Transcript, Usage } from "../../core/transcript.ts";
import type { Outcome, Slot, Trial, TrialError } from "../../core/trial.ts";
import type { Observe } from "../../core/workspace.ts";

export type Ending = Partial<Outcome> & Pick<Outcome, "status">;

/** What the conversation and the checks may do with a trial's workspace. */
export interface TrialFolder {
  /** Undefined once it is gone. */
  readonly folder: string | undefined;
  readonly observe: Observe;
  /** Fixes what the next checks will see. */
  freeze(): Promise<void>;
}

/** A trial while it runs. Whatever ends it, the draft holds all that was said and spent until then. */
export class Draft {
  readonly slot: Slot;
  transcript: Transcript;
  complete: boolean;
  scores: readonly Score[];
  /** The scores of the checkpoints that this attempt has reached. */
  readonly checked = new Map<Check, Score>();
  /** Set for a scenario that has one, even when this trial's folder is long gone. */
  workspace: TrialFolder | undefined;
  cleanup_error: string | undefined;
  #discarded: readonly TrialError[];
  #bill: Bill;

  /** An earlier try's spend always carries over, and so does its conversation if that was finished. */
  constructor(slot: Slot, earlier: Trial | undefined) {
    const kept = earlier?.complete ? earlier : undefined;
    this.slot = slot;
    this.transcript = kept?.transcript ?? { events: [] };
    this.complete = kept !== undefined;
    this.scores = kept?.scores ?? [];
    this.#discarded = [...(earlier?.discarded ?? []), ...(earlier?.error ? [earlier.error] : [])];
    this.cleanup_error = earlier?.cleanup_error;
    this.#bill = earlier?.spend ?? EMPTY_BILL;
  }

  charge(payer: Payer, usage: Usage): void {
    this.#bill = { ...this.#bill, [payer]: addSpend(this.#bill[payer], spendOf(usage)) };
  }

  waited(payer: Payer, latency_ms: number): void {
    this.#bill = { ...this.#bill, [payer]: addSpend(this.#bill[payer], { ...NO_SPEND, latency_ms }) };
  }

  /** Charges a model's work to a payer. An answer from the cache costs neither money nor time. */
  async billed<T>(payer: Payer, work: (onUsage: (usage: Usage) => void) => Promise<T>): Promise<T> {
    const [started, before] = [performance.now(), this.#bill[payer]];
    try {
      return await work((usage) => this.charge(payer, usage));
    } finally {
      if (this.#bill[payer] !== before) this.waited(payer, Math.round(performance.now() - started));
    }
  }

  discard(error: TrialError): void {
    this.#discarded = [...this.#discarded, error];
    this.transcript = { events: [] };
    this.scores = [];
    this.checked.clear();
  }

  outcome(ending: Ending): Outcome {
    const { scenario, target, trial } = this.slot;
    // A literal that opens with a spread and then adds keys gets a shape of its own in V8, which slows every reader.
    return {
      scenario,
      target,
      trial,
      success: false,
      score: null,
      partial: false,
      cause: null,
      reason: null,
      error: null,
      cleanup_error: this.cleanup_error,
      latency_ms: this.transcript.latency_ms ?? null,
      spend: this.#bill,
      ...ending,
    };
  }

  trial(outcome: Outcome): Trial {
    const { transcript, complete, scores } = this;
    return { transcript, complete, scores, discarded: this.#discarded, ...outcome };
  }
}

/** Stands for a trial of which nothing is stored. */
export function blankTrial(slot: Slot): Trial {
  const draft = new Draft(slot, undefined);
  return draft.trial(draft.outcome({ status: "pending" }));
}
