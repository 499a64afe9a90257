import { canonicalJson } from "../core/json.ts";
import type { Check } from "../core/scorer.ts";
import type { Environment } from "./environment.ts";
import type { Mistakes } from "./mistakes.ts";
import { type ModelSetting, modelSetting } from "./models.ts";
import type { Entry } from "./scenarios.ts";
import type { Written } from "./written.ts";

export interface Judged {
  /** With `${VARIABLES}` filled in wherever a scorer names a judge of its own. */
  readonly entries: readonly Entry[];
  readonly own: readonly ModelSetting[];
  /** The first scorer that needs the suite's judge. */
  readonly needed: Written | undefined;
}

/** Finds out which judges some scenarios need. */
export function withJudges(entries: readonly Entry[], env: Environment, mistakes: Mistakes): Judged {
  const own = new Map<string, ModelSetting>();
  let needed: Written | undefined;

  const resolve = (check: Check, written: Written): Check => {
    if (!check.judge) {
      if (check.needs.includes("judge")) needed ??= written;
      return check;
    }
    const key = canonicalJson(check.judge);
    const place = { ...written, value: check.judge, path: [...written.path, "judge"] };
    const setting = own.get(key) ?? modelSetting(place, env, mistakes);
    own.set(key, setting);
    return { ...check, judge: setting.spec ?? check.judge };
  };

  const resolved = entries.map((entry) => {
    const { outline } = entry;
    if (outline.scorers.length === 0) return entry;
    const scenarios = entry.scenarios.map((scenario) => {
      const scorers = scenario.scorers.map((check, index) =>
        resolve(check, (outline.scorers[index] ?? outline).written),
      );
      return scorers.some(({ judge }) => judge) ? { ...scenario, scorers } : scenario;
    });
    return { ...entry, scenarios };
  });
  return { entries: resolved, own: [...own.values()], needed };
}
