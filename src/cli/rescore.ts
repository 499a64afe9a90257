import { rescoreRun } from "../run/rescore.ts";
import { withStore } from "../store/store.ts";
import { loaderFor, runAndPresent } from "./conduct.ts";
import { reserveStdout } from "./output.ts";
import type { RunFlags } from "./run.ts";

export async function rescore(reference: string, flags: RunFlags & { readonly suite?: string[] }): Promise<number> {
  reserveStdout();
  const { suite: paths, scenario: scenarios, tag: tags, label, concurrency, maxCostUsd, minPassRate } = flags;
  const changes = { paths, scenarios, tags, label, concurrency, maxCostUsd, minPassRate, noJudge: !flags.judge };
  return withStore({ ...flags, existing: true }, (store) =>
    runAndPresent(store, flags, (context) => rescoreRun(reference, changes, loaderFor(flags), context)),
  );
}
