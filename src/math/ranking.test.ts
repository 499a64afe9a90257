import fc from "fast-check";
import { expect, test } from "vitest";
import oracle from "../../test/oracles/ranking.json";
import { rankingMetrics } from "./ranking.ts";

const seed = { seed: 4 };
const ids = fc.array(fc.nat(15), { maxLength: 20 });
const cutoff = fc.integer({ min: 1, max: 25 });

test("agrees with trec_eval", () => {
  expect(oracle.cases).toHaveLength(150);
  for (const { returned, golden, k, expected } of oracle.cases) {
    const metrics = rankingMetrics(returned, golden, k);
    for (const [name, value] of Object.entries(expected)) expect(Math.abs(metrics[name] - value)).toBeLessThan(1e-9);
  }
});

test("discounts a hit by its rank", () => {
  expect(rankingMetrics(["a", "x", "b"], ["a", "b"], 3).ndcg_at_k).toBeCloseTo(0.9197, 4);
});

test("cuts off at the longer list by default", () => {
  expect(rankingMetrics(["a"], ["a", "b"]).precision_at_k).toBe(0.5);
  expect(rankingMetrics(["x", "y", "z", "a"], ["a"])).toMatchObject({ precision_at_k: 0.25, recall_at_k: 1 });
});

test.each([0, -1, 1.5, Number.NaN])("refuses a cut-off of %s", (k) => {
  expect(() => rankingMetrics(["a"], ["a"], k)).toThrow(RangeError);
});

test("every metric lies between 0 and 1, repeats or not", () => {
  const bounded = (returned, golden, k) =>
    Object.values(rankingMetrics(returned, golden, k)).every((value) => value >= 0 && value <= 1);
  fc.assert(fc.property(ids, ids, cutoff, bounded), seed);
});

test("neither the ids' names nor the golden list's order matters", () => {
  const rename = (id) => `doc-${99 - id}`;
  const unchanged = (returned, golden, k) => {
    const renamed = rankingMetrics(returned.map(rename), golden.map(rename).reverse(), k);
    expect(renamed).toEqual(rankingMetrics(returned, golden, k));
  };
  fc.assert(fc.property(ids, ids, cutoff, unchanged), seed);
});

test("the golden list in any order scores 1", () => {
  const perfect = (golden) => {
    expect(Object.values(rankingMetrics(golden.toSorted(), golden))).toEqual([1, 1, 1, 1]);
  };
  fc.assert(fc.property(fc.uniqueArray(fc.nat(), { minLength: 1 }), perfect), seed);
});

test("a miss at the top never helps", () => {
  const noBetter = (returned, golden, k) => {
    const before = rankingMetrics(returned, golden, k);
    return Object.entries(rankingMetrics([-1, ...returned], golden, k)).every(([name, value]) => value <= before[name]);
  };
  fc.assert(fc.property(ids, ids, cutoff, noBetter), seed);
});
