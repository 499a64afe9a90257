import type { Report } from "../core/run.ts";
import type { SuiteLoader } from "../run/reload.ts";
import type { RunContext } from "../run/run.ts";
import type { Store } from "../store/store.ts";
import { loadSuite } from "../suite/load.ts";
import { progressLine } from "./progress.ts";
import type { ReportFlags } from "./report.ts";
import { checkReportFiles } from "./report-files.ts";

/** Loads a stored run's suite, and sees that the reports can be written before anything is called. */
export function loaderFor(flags: ReportFlags): SuiteLoader {
  return async (selection, folder) => {
    const suite = await loadSuite(selection, { folder });
    checkReportFiles(flags, suite.files);
    return suite;
  };
}

/** Shows progress, and turns the first Ctrl-C into an orderly stop. The second ends the process at once. */
export async function watched(store: Store, work: (context: RunContext) => Promise<Report>): Promise<Report> {
  const interrupt = new AbortController();
  const onSignal = (): void => (interrupt.signal.aborted ? process.exit(130) : interrupt.abort());
  const { stop, ...listeners } = progressLine();
  process.on("SIGINT", onSignal).on("SIGTERM", onSignal).on("SIGHUP", onSignal);
  try {
    return await work({ store, folder: process.cwd(), signal: interrupt.signal, ...listeners });
  } finally {
    stop();
    process.off("SIGINT", onSignal).off("SIGTERM", onSignal).off("SIGHUP", onSignal);
  }
}
