import { f1 } from "./sets.ts";

export type Clusters<T> = readonly (readonly T[])[];

/** Precision, recall and F1 are over pairs of items. `ari`, the Adjusted Rand Index, is 0 by chance and can be less. */
export type ClusteringMetrics = Readonly<Record<"precision" | "recall" | "f1" | "ari", number>>;

export interface Partition<T> {
  /** Each item once, and no cluster empty. */
  readonly clusters: Clusters<T>;
  readonly clusterOf: ReadonlyMap<T, number>;
  /** Items that were listed in more than one cluster. With any, this was no partition. */
  readonly contested: readonly T[];
}

export function partitionOf<T>(listed: Clusters<T>): Partition<T> {
  const clusters: T[][] = [];
  const clusterOf = new Map<T, number>();
  const contested = new Set<T>();
  for (const items of listed) {
    const cluster = items.filter((item) => {
      const home = clusterOf.get(item);
      if (home === undefined) clusterOf.set(item, clusters.length);
      else if (home !== clusters.length) contested.add(item);
      return home === undefined;
    });
    if (cluster.length > 0) clusters.push(cluster);
  }
  return { clusters, clusterOf, contested: [...contested] };
}

/** An item that only one side lists stands alone on the other. Throws when an item is in two clusters of one side. */
export function clusteringMetrics<T>(predicted: Clusters<T>, golden: Clusters<T>): ClusteringMetrics {
  const [guess, truth] = [partitionOf(predicted), partitionOf(golden)];
  const contested = [...guess.contested, ...truth.contested];
  if (contested.length > 0) throw new RangeError(`${String(contested[0])} is in more than one cluster`);
  return comparePartitions(guess, truth);
}

export function comparePartitions<T>(predicted: Partition<T>, golden: Partition<T>): ClusteringMetrics {
  const { both, unlisted } = crossTabulate(predicted, golden);
  const onlyPredicted = pairsWithin(predicted.clusters) - both;
  const onlyGolden = pairsWithin(golden.clusters) - both;
  const neither = pairs(golden.clusterOf.size + unlisted) - both - onlyPredicted - onlyGolden;
  const precision = onlyPredicted === 0 ? 1 : both / (both + onlyPredicted);
  const recall = onlyGolden === 0 ? 1 : both / (both + onlyGolden);
  // Unlike the textbook form, this one subtracts no two nearly equal numbers when almost all pairs agree.
  const spread = (both + onlyGolden) * (onlyGolden + neither) + (both + onlyPredicted) * (onlyPredicted + neither);
  const ari = spread === 0 ? 1 : (2 * (both * neither - onlyGolden * onlyPredicted)) / spread;
  return { precision, recall, f1: f1(precision, recall), ari };
}

/** Walks the contingency table a row at a time, counting the pairs that both sides join and the items `golden` lacks. */
function crossTabulate<T>(predicted: Partition<T>, golden: Partition<T>): { both: number; unlisted: number } {
  let [both, unlisted] = [0, 0];
  for (const cluster of predicted.clusters) {
    const row = new Map<number, number>();
    for (const item of cluster) {
      const column = golden.clusterOf.get(item);
      if (column === undefined) unlisted++;
      else row.set(column, (row.get(column) ?? 0) + 1);
    }
    for (const cell of row.values()) both += pairs(cell);
  }
  return { both, unlisted };
}

function pairsWithin<T>(clusters: Clusters<T>): number {
  return clusters.reduce((total, cluster) => total + pairs(cluster.length), 0);
}

function pairs(items: number): number {
  return (items * (items - 1)) / 2;
}
