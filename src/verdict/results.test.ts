import { expect, test } from "vitest";
import { requiredSuccesses, resultsOf } from "./results.ts";

test("two in three, rounded up", () => {
  expect([1, 2, 3, 4, 5, 6, 10].map((repeat) => requiredSuccesses({ repeat }))).toEqual([1, 2, 2, 3, 4, 4, 7]);
});

function resultOf(repeat, scores) {
  const outcomes = scores.map((score, index) => {
    const status = score === null ? "error" : score >= 0.8 ? "passed" : "failed";
    return { scenario: "s", target: "t", trial: index + 1, status, success: status === "passed", score };
  });
  return resultsOf({ scenarios: [{ id: "s", repeat }], targets: [{ name: "t" }] }, outcomes)[0];
}

test.each([
  [3, [0.79, 0.8, 0.9], "passed", 0.8],
  [3, [0.45, 0.9, 0.9], "passed", 0.9],
  [2, [0.45, 0.9], "failed", 0.675],
  [3, [0.9, 0.9, null], "error", 0.9],
  [3, [0.1, 0.3], "failed", 0.2],
  [3, [0.9, 0.1], "skipped", 0.5],
])("%i requested, scores %j: %s with median %d", (repeat, scores, status, median) => {
  expect(resultOf(repeat, scores)).toMatchObject({ status, median: expect.closeTo(median), requested: repeat });
});
