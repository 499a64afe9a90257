import fc from "fast-check";
import { expect, test } from "vitest";
import { maximumMatching } from "./matching.ts";

function bruteForce([first, ...rest], taken = []) {
  if (!first) return 0;
  const options = first.filter((right) => !taken.includes(right));
  return Math.max(bruteForce(rest, taken), ...options.map((right) => 1 + bruteForce(rest, [...taken, right])));
}

test("pairs one to one, among the candidates, as many as an exhaustive search", () => {
  const graphs = fc.array(fc.uniqueArray(fc.nat(5), { maxLength: 4 }), { maxLength: 6 });
  const property = fc.property(graphs, (candidates) => {
    const partners = maximumMatching(candidates);
    const paired = partners.filter((right) => right !== undefined);
    expect(new Set(paired).size).toBe(paired.length);
    expect(partners.every((right, left) => right === undefined || candidates[left].includes(right))).toBe(true);
    expect(paired.length).toBe(bruteForce(candidates));
  });
  fc.assert(property, { seed: 1, numRuns: 300 });
});

test("follows a chain of swaps longer than the call stack", () => {
  const chain = Array.from({ length: 50_000 }, (_, i) => [i, i + 1]);
  expect(maximumMatching([...chain, [0]])).not.toContain(undefined);
});
