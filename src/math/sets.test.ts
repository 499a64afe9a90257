import fc from "fast-check";
import { expect, test } from "vitest";
import { jaccard, setMetrics } from "./sets.ts";

test.each([
  ["abxy", "ab", { precision: 0.5, recall: 1, f1: 2 / 3 }],
  ["aaa", "ab", { precision: 1, recall: 0.5, f1: 2 / 3 }],
  ["", "a", { precision: 0, recall: 0, f1: 0 }],
  ["a", "", { precision: 0, recall: 1, f1: 0 }],
  ["", "", { precision: 1, recall: 1, f1: 1 }],
])("observing %j when %j was expected", (observed, expected, metrics) => {
  expect(setMetrics(observed, expected)).toEqual(metrics);
});

test("the Jaccard index is bounded, symmetric, 1 for equal sets, and F1 / (2 − F1)", () => {
  const items = fc.array(fc.nat(10));
  const holds = (a, b) => {
    const { f1 } = setMetrics(a, b);
    expect(jaccard(a, b)).toBeCloseTo(f1 / (2 - f1), 12);
    expect(jaccard(a, b)).toBe(jaccard(b.toReversed(), a));
    expect(f1 >= 0 && f1 <= 1).toBe(true);
    expect(jaccard(a, [...a, ...a])).toBe(1);
  };
  fc.assert(fc.property(items, items, holds), { seed: 4 });
});
