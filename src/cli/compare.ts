import { comparisonSummary } from "../report/comparison.ts";
import { comparisonJunit } from "../report/junit.ts";
import { comparisonMarkdown } from "../report/markdown.ts";
import { resolveSide, type Sources } from "../run/reference.ts";
import { withStore } from "../store/store.ts";
import { compareSides, comparisonExitCode } from "../verdict/compare.ts";
import { isScorerMetric } from "../verdict/samples.ts";
import { type HistoryFlags, print, printJson } from "./output.ts";
import { checkReportFiles, type FileFlags, writeReportFiles } from "./report-files.ts";

export async function compare(
  base: string,
  candidate: string,
  flags: HistoryFlags & FileFlags & { metric?: string },
): Promise<number> {
  checkReportFiles(flags, [base, candidate]);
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
  const render = async (format: string): Promise<string> =>
    format === "junit" ? comparisonJunit(comparison) : comparisonMarkdown(comparison);
  await writeReportFiles(flags, render, true);
  return exit_code;
}
