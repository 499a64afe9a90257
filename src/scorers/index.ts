import type { Scorer } from "../core/scorer.ts";
import { rubric } from "./rubric/index.ts";
import { trajectory } from "./trajectory.ts";

export { customScorerSchema } from "./custom.ts";
export { gateSchema } from "./gates/index.ts";

/** The graded scorers, each under the scenario key that configures it. */
export const SCORERS = {
  rubric,
  trajectory,
} satisfies Record<string, Scorer<unknown>>;
