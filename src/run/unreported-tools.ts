import type { Run } from "../core/run.ts";
import type { Suite } from "../core/suite.ts";
import { failedToMeasure, type Outcome } from "../core/trial.ts";
import type { Store } from "../store/store.ts";
import { checksOf } from "./steps/grade.ts";

const ADVICE =
  "A function or a program should reply with `{ text, tool_calls }`, not bare text. " +
  "For a server, correct the `tool_calls` path, or set `tool_calls_optional: true` if it is right.";

/**
 * "It called no tool" is only evidence from a target that would have said so. Many leave the list out when it is empty,
 * so one trial cannot tell. When no trial of a run has it, what passed on its absence becomes an error.
 */
export async function voidUnreportedTools(run: Run, suite: Suite, { trials }: Store): Promise<void> {
  const readers = new Map<string, string>();
  for (const scenario of suite.scenarios) {
    const reader = checksOf(scenario).find(({ needs }) => needs.includes("tools"));
    if (reader) readers.set(scenario.id, reader.name);
  }
  if (readers.size === 0) return;

  const outcomes = await trials.outcomes(run.id);
  const relying = outcomes.filter(({ scenario, success }) => success && readers.has(scenario));
  // A run that grades a few of another's transcripts has all of them for witnesses.
  const witness = run.settings.rescores ?? run.id;
  const witnesses = witness === run.id ? outcomes : await trials.outcomes(witness);

  async function reportsTools(name: string): Promise<boolean> {
    for (const slot of witnesses.filter(({ target }) => target === name)) {
      const trial = await trials.get(witness, slot);
      if (trial?.complete && trial.transcript.events.length > 0 && !trial.transcript.tools_unreported) return true;
    }
    return false;
  }

  async function voided(slot: Outcome): Promise<void> {
    const trial = await trials.get(run.id, slot);
    const message = `${readers.get(slot.scenario)} could not have seen a tool call, since no reply in this run reported its calls. ${ADVICE}`;
    if (trial) await trials.save(run.id, { ...trial, ...failedToMeasure("target", message), complete: false });
  }

  for (const name of new Set(relying.map(({ target }) => target))) {
    if (await reportsTools(name)) continue;
    for (const slot of relying.filter(({ target }) => target === name)) await voided(slot);
  }
}
