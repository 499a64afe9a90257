import type { Scorer } from "../core/scorer.ts";
import { rubric } from "./rubric/index.ts";

export { customScorerSchema } from "./custom.ts";
export { gateSchema } from "./gates/index.ts";

/** The graded scorers, each under the scenario key that configures it. */
export const SCORERS = {
  rubric,
} satisfies Record<string, Scorer<unknown>>;
