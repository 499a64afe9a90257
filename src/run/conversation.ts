import { randomUUID } from "node:crypto";
import type { Scenario, TargetSpec } from "../core/suite.ts";
import type { Target } from "../core/target.ts";
import { render } from "../core/template.ts";
import type { Message, TranscriptEvent } from "../core/transcript.ts";
import { costAt } from "../models/prices.ts";
import { blame } from "./blame.ts";
import { startClock } from "./clock.ts";
import type { Draft } from "./draft.ts";

export interface Contestant {
  readonly spec: TargetSpec;
  readonly target: Target;
}

/** Plays a scenario's turns to a target, and leaves the transcript in the draft even when it breaks off. */
export async function converse(
  draft: Draft,
  scenario: Scenario,
  { spec, target }: Contestant,
  run: AbortSignal,
): Promise<void> {
  const clock = startClock(scenario.timeout_seconds, run);
  const ids = { scenario: scenario.id, trial: draft.slot.trial, user_id: randomUUID(), session_id: randomUUID() };
  const vars = { ...scenario.vars, ...spec.vars, ...ids, model: spec.model };
  const events: TranscriptEvent[] = [];
  const messages: Message[] = [];
  // What a recorded log spent, in money and in time, is no part of this run.
  const live = spec.kind !== "traces";
  let raw: unknown;
  let latency_ms = 0;

  function record(event: TranscriptEvent): void {
    if (event.type === "usage" && live) {
      if (event.cost_usd === null && spec.price && !spec.calls)
        event = { ...event, cost_usd: costAt(spec.price, event) };
      draft.charge("target", event);
    }
    if (event.type === "message") messages.push({ role: event.role, text: event.text });
    events.push(event);
  }

  try {
    if (spec.system !== undefined) record({ type: "message", role: "system", text: render(spec.system, vars) });
    const { signal, offTheClock } = clock;
    const session = await target.open({
      ...ids,
      fresh: false,
      workspace: undefined,
      vars: scenario.vars,
      signal,
      offTheClock,
      record,
    });
    try {
      for (const turn of scenario.sessions.flatMap(({ turns }) => turns)) {
        const message = render(turn.content, vars);
        record({ type: "message", role: "user", text: message });
        const sent = clock.read();
        const reply = await session.send({ message, messages: [...messages], attachments: [], date: undefined });
        if (reply.text !== undefined) record({ type: "message", role: "assistant", text: reply.text });
        raw = reply.raw;
        latency_ms += clock.read() - sent;
      }
    } finally {
      await session.close();
    }
  } catch (error) {
    throw blame("target", clock.signal.aborted ? clock.signal.reason : error);
  } finally {
    clock.stop();
    latency_ms = Math.round(latency_ms * 10) / 10;
    draft.waited("target", latency_ms);
    draft.transcript = { events: [...events], raw, latency_ms: live ? latency_ms : undefined };
  }
}
