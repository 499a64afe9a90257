import { expect, test } from "vitest";
import { toolUsesOf } from "./transcript.ts";

test("a result goes to the latest of 250,000 unanswered calls that share its id", () => {
  const calls = Array.from({ length: 250_000 }, (_, args) => ({ type: "tool_call", id: "", name: "f", args }));
  const uses = toolUsesOf({ events: [...calls, { type: "tool_result", id: "", output: "x", error: false }] });
  expect(uses.filter(({ result }) => result).map(({ call }) => call.args)).toEqual([249_999]);
});
