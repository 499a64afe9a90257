import type { Scorer } from "../core/scorer.ts";
import { dedup } from "./memory/dedup.ts";
import { demotion } from "./memory/demotion.ts";
import { procedure } from "./memory/procedure.ts";
import { retrieval } from "./memory/retrieval.ts";
import { rubric } from "./rubric/index.ts";
import { trajectory } from "./trajectory.ts";

/** The graded scorers, each under the scenario key that configures it. */
export const SCORERS = {
  retrieval,
  demotion,
  procedure,
  dedup,
  rubric,
  trajectory,
} satisfies Record<string, Scorer<unknown>>;
