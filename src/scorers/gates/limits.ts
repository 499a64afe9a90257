import { z } from "zod";
import type { Need } from "../../core/scorer.ts";
import { addSpend, NO_SPEND, type Spend, spendOf } from "../../core/spend.ts";
import { count, grouped } from "../../core/text.ts";
import { repliesOf, type Transcript, toolUsesOf } from "../../core/transcript.ts";
import { reaches } from "../../math/average.ts";
import { type Gate, gate } from "./gate.ts";

interface Limit {
  readonly value: z.ZodNumber;
  readonly needs: Need;
  /** The amount, or why it is not known. An unknown amount never passes. */
  measure(transcript: Transcript): number | string;
  show(amount: number): string;
}

function limit<Key extends string>(key: Key, { value, needs, measure, show }: Limit): Gate<Record<Key, number>> {
  return gate(key, {
    value,
    needs: [needs],
    failure(most, transcript) {
      const amount = measure(transcript);
      if (typeof amount === "string") return `expected at most ${show(most)}, but ${amount}`;
      return reaches(most, amount) ? undefined : `expected at most ${show(most)}, saw ${show(amount)}`;
    },
  });
}

function fromUsage(read: (spend: Spend) => number | string): Limit["measure"] {
  return ({ events }) => {
    const spend = events.reduce(
      (sum, event) => (event.type === "usage" ? addSpend(sum, spendOf(event)) : sum),
      NO_SPEND,
    );
    return spend.calls === 0 ? "the target reported no usage" : read(spend);
  };
}

export const maxTurns = limit("max_turns", {
  value: z.int().positive(),
  needs: "reply",
  measure: (transcript) => repliesOf(transcript).length || "there was no reply",
  show: (turns) => count(turns, "turn"),
});

export const maxToolCalls = limit("max_tool_calls", {
  value: z.int().nonnegative(),
  needs: "tools",
  measure: (transcript) => toolUsesOf(transcript).length,
  show: (calls) => count(calls, "tool call"),
});

export const maxTokens = limit("max_tokens", {
  value: z.int().positive(),
  needs: "usage",
  measure: fromUsage((spend) => spend.input_tokens + spend.output_tokens),
  show: (tokens) => count(tokens, "token"),
});

export const maxCost = limit("max_cost_usd", {
  value: z.number().nonnegative(),
  needs: "usage",
  measure: fromUsage((spend) => spend.cost_usd ?? "the cost is unknown: give the target a price"),
  // Rounded to cents, a cost just over its limit would look equal to it.
  show: (cost) => `$${cost.toFixed(9).replace(/\.?0+$/, "")}`,
});

export const maxLatency = limit("max_latency_ms", {
  value: z.number().positive(),
  needs: "reply",
  measure: ({ latency_ms }) => latency_ms ?? "no latency was recorded",
  show: (ms) => `${grouped(Math.ceil(ms))} ms`,
});
