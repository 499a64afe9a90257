import fc from "fast-check";
import { expect, test } from "vitest";
import oracle from "../../test/oracles/clustering.json";
import { align, clusteringMetrics, sharedClusters } from "./clustering.ts";

const seed = { seed: 4 };
const clustersOf = (labels) => [0, 1, 2, 3, 4].map((label) => [...labels.keys()].filter((i) => labels[i] === label));
const clusters = fc.array(fc.nat(4), { maxLength: 20 }).map(clustersOf);
const letters = (text) => text.split(" ").map((cluster) => [...cluster]);

test("agrees with scikit-learn", () => {
  expect(oracle.cases).toHaveLength(150);
  for (const { predicted, golden, expected } of oracle.cases) {
    const metrics = clusteringMetrics(predicted, golden);
    for (const [name, value] of Object.entries(expected)) expect(Math.abs(metrics[name] - value)).toBeLessThan(1e-9);
  }
});

test("a grouping worse than chance has a negative index", () => {
  expect(clusteringMetrics(letters("ac bd"), letters("ab cd"))).toEqual({ precision: 0, recall: 0, f1: 0, ari: -0.5 });
});

test("an item that one side leaves out stands alone there", () => {
  expect(clusteringMetrics(letters("abx"), letters("ab cd"))).toEqual(
    clusteringMetrics(letters("abx c d"), letters("ab cd x")),
  );
});

test("an item may repeat within a cluster, but not across clusters", () => {
  expect(clusteringMetrics(letters("aab c"), letters("ab c")).ari).toBe(1);
  expect(() => clusteringMetrics(letters("ab bc"), letters("ab c"))).toThrow("b is in more than one cluster");
});

test("metrics stay within their bounds, and swapping sides swaps precision and recall", () => {
  const holds = (a, b) => {
    const { precision, recall, f1, ari } = clusteringMetrics(a, b);
    for (const value of [precision, recall, f1]) expect(value >= 0 && value <= 1).toBe(true);
    expect(ari >= -0.5 && ari <= 1).toBe(true);
    expect(clusteringMetrics(b, a)).toEqual({ precision: recall, recall: precision, f1, ari });
  };
  fc.assert(fc.property(clusters, clusters, holds), seed);
});

test("neither names nor order matter, and equal groupings score 1", () => {
  const rename = (side) => side.map((cluster) => cluster.map((item) => `m${item}`));
  const reorder = (side) => side.map((cluster) => cluster.toReversed()).reverse();
  const holds = (a, b) => {
    expect(clusteringMetrics(reorder(rename(a)), rename(b))).toEqual(clusteringMetrics(a, b));
    expect(clusteringMetrics(reorder(a), a)).toEqual({ precision: 1, recall: 1, f1: 1, ari: 1 });
  };
  fc.assert(fc.property(clusters, clusters, holds), seed);
});

test("a cluster is shared exactly when the other side has it too, or leaves its one item out", () => {
  const isIn = (other) => (cluster) =>
    other.some((items) => items.join() === cluster.join()) ||
    (cluster.length === 1 && !other.flat().includes(cluster[0]));
  const small = fc
    .array(fc.nat(4), { maxLength: 6 })
    .map((labels) => clustersOf(labels).filter((items) => items.length));
  const holds = (a, b) => {
    expect(sharedClusters(align(a, b))).toEqual({ predicted: a.map(isIn(b)), golden: b.map(isIn(a)) });
  };
  fc.assert(fc.property(small, small, holds), { ...seed, numRuns: 500 });
});
