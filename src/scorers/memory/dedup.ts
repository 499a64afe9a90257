import { z } from "zod";
import { type Clusters, comparePartitions, type Partition, partitionOf } from "../../math/clustering.ts";
import { type Measurement, memoryScorer, oneOf } from "./block.ts";
import { markedPanel, panel, some } from "./panels.ts";
import { idSchema } from "./source.ts";

const clusters = z.array(z.array(idSchema));

export const dedup = memoryScorer({
  name: "dedup",
  payload: {
    key: "dedup",
    shape: "{ clusters: [[id]] }, or a list of clusters",
    schema: z
      .preprocess((value) => (Array.isArray(value) ? { clusters: value } : value), z.object({ clusters }))
      .transform((payload) => payload.clusters),
  },
  metrics: ["precision", "recall", "f1", "ari"],
  threshold: 0.6,
  fields: {
    golden_clusters: clusters.optional().describe("Lists of the ids that mean the same thing."),
    golden: clusters.optional(),
  },
  golden({ golden_clusters, golden }, refuse): Clusters<string> {
    const { clusters, contested } = partitionOf(oneOf({ golden_clusters, golden }, refuse) ?? []);
    const key = golden ? "golden" : "golden_clusters";
    if (clusters.length === 0) refuse(key, "list at least one cluster of ids");
    if (contested.length > 0) refuse(key, `an id belongs to one cluster, but several hold ${some(contested)}`);
    return clusters;
  },
  measure,
});

function measure(predictedClusters: Clusters<string>, goldenClusters: Clusters<string>): Measurement {
  const [predicted, golden] = [partitionOf(predictedClusters), partitionOf(goldenClusters)];
  const text = (cluster: readonly string[]): string => cluster.join(", ");
  const goldenPanel = markedPanel("Golden clusters", golden.clusters, isClusterOf(predicted), "missed", text);
  if (predicted.contested.length > 0) {
    return {
      metrics: {},
      breaches: { partition: `invalid partition: several clusters hold ${some(predicted.contested)}` },
      details: [panel("Predicted clusters", predictedClusters, (cluster) => ({ text: text(cluster) })), goldenPanel],
    };
  }
  return {
    metrics: comparePartitions(predicted, golden),
    details: [markedPanel("Predicted clusters", predicted.clusters, isClusterOf(golden), "extra", text), goldenPanel],
  };
}

/** Whether the other side groups exactly these ids. An id that it does not list stands alone there. */
function isClusterOf({ clusters, clusterOf }: Partition<string>): (cluster: readonly string[]) => boolean {
  return (cluster) => {
    const home = clusterOf.get(cluster[0] ?? "");
    if (home === undefined) return cluster.length === 1;
    return clusters[home]?.length === cluster.length && cluster.every((id) => clusterOf.get(id) === home);
  };
}
