import { comparisonSummary } from "../report/comparison.ts";
import { resolveSide, type Sources } from "../run/reference.ts";
import { withStore } from "../store/store.ts";
import { compareSides, comparisonExitCode } from "../verdict/compare.ts";
import { isScorerMetric } from "../verdict/samples.ts";
import { type HistoryFlags, print, printJson } from "./output.ts";

export async function compare(
  base: string,
  candidate: string,
  flags: HistoryFlags & { metric?: string },
): Promise<number> {
  const sources: Sources = {
    folder: process.cwd(),
    metrics: isScorerMetric(flags.metric),
    history: (work) => withStore({ ...flags, existing: true }, work),
  };
  const comparison = compareSides(
    await resolveSide(base, sources),
    await resolveSide(candidate, sources),
    flags.metric,
  );
  const exit_code = comparisonExitCode(comparison);
  await (flags.json ? printJson({ format: 1, exit_code, comparison }) : print(comparisonSummary(comparison)));
  return exit_code;
}
