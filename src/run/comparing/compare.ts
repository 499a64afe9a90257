import type { ComparisonJson } from "../../core/comparison.ts";
import { withStore } from "../../store/store.ts";
import { compareSides, comparisonExitCode } from "../../verdict/compare.ts";
import { isScorerMetric } from "../../verdict/samples.ts";
import { resolveSide, type Sources } from "./reference.ts";

/** Compares two runs or files by name. History is opened only for a side that is a stored run. */
export async function compareReferences(
  base: string,
  candidate: string,
  { folder, db, metric }: { readonly folder: string; readonly db?: string; readonly metric?: string },
): Promise<ComparisonJson> {
  const sources: Sources = {
    folder,
    metrics: isScorerMetric(metric),
    history: (work) => withStore({ db, folder, existing: true }, work),
  };
  const comparison = compareSides(await resolveSide(base, sources), await resolveSide(candidate, sources), metric);
  return { format: 1, exit_code: comparisonExitCode(comparison), comparison };
}
