import { fingerprint } from "../core/fingerprint.ts";
import type { SessionScript } from "../core/suite.ts";
import { TURN_VARIABLES } from "../core/target.ts";
import type { Layers } from "./defaults.ts";
import type { Mistakes } from "./mistakes.ts";
import { type Parts, type Use, usesOf } from "./parts.ts";
import { scriptShape } from "./scenario-schema.ts";
import { at, isSet } from "./written.ts";

/** What a turn's template may read besides the scenario's own variables. `message` is what it is about to become. */
export const SCRIPT_VARIABLES: readonly string[] = [
  ...TURN_VARIABLES.filter((name) => name !== "message"),
  "last_reply",
  "last_message",
  "transcript",
];

/** What a scenario sends. Its templates are left for the run to render. */
export interface Script {
  readonly sessions: readonly SessionScript[];
  readonly uses: readonly Use[];
  readonly identity: string;
}

/** Undefined when the scenario says nothing to the target. After a mistake, a script with no sessions. */
export function scriptOf(layers: Layers, parts: Parts, mistakes: Mistakes): Script | undefined {
  const forms = layers.map((layer) =>
    Object.keys(scriptShape)
      .map((key) => at(layer, key))
      .filter(isSet),
  );
  const [written, rival] = forms.find((found) => found.length > 0) ?? [];
  if (!written) return undefined;
  const key = written.path.at(-1);
  if (rival) mistakes.add(rival, `a scenario has "${String(key)}" or "${String(rival.path.at(-1))}", not both.`);
  const parsed = parts.parse<SessionScript["turns"]>(
    key === "prompt" ? scriptShape.prompt : scriptShape.turns,
    written,
  );
  return {
    sessions: parsed ? [{ turns: parsed.data }] : [],
    uses: usesOf(written, mistakes) ?? [],
    identity: fingerprint(parsed?.identity),
  };
}
