import fc from "fast-check";
import { expect, test } from "vitest";
import { lcsLength, orderSimilarity } from "./sequence.ts";

const items = fc.array(fc.nat(3), { maxLength: 8 });

function byDefinition(a, b) {
  if (a.length === 0 || b.length === 0) return 0;
  if (a[0] === b[0]) return 1 + byDefinition(a.slice(1), b.slice(1));
  return Math.max(byDefinition(a.slice(1), b), byDefinition(a, b.slice(1)));
}

test("finds the textbook subsequence", () => {
  expect(lcsLength([..."ABCBDAB"], [..."BDCAB"])).toBe(4);
  expect(orderSimilarity([..."ABCBDAB"], [..."BDCAB"])).toBe(4 / 7);
});

test("agrees with the recursive definition", () => {
  fc.assert(
    fc.property(items, items, (a, b) => lcsLength(a, b) === byDefinition(a, b)),
    { seed: 4, numRuns: 500 },
  );
});

test("similarity is symmetric, and 1 only for equal sequences", () => {
  const holds = (a, b) => {
    expect(orderSimilarity(a, b)).toBe(orderSimilarity(b, a));
    expect(orderSimilarity(a, b) === 1).toBe(a.join() === b.join());
    expect(orderSimilarity(a, a)).toBe(1);
  };
  fc.assert(fc.property(items, items, holds), { seed: 4 });
});
