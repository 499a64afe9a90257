import { basename, dirname, extname } from "node:path";
import { z } from "zod";
import { Fault, messageOf, UsageError } from "../core/errors.ts";
import { localFile } from "../core/files.ts";
import { isRecord } from "../core/json.ts";
import { interpreter, pythonFunction } from "../core/python.ts";
import type { Score } from "../core/score.ts";
import type { Check, ScoreContext } from "../core/scorer.ts";
import { quote } from "../core/text.ts";
import { repliesOf, type Transcript, toolUsesOf } from "../core/transcript.ts";
import { reaches } from "../math/average.ts";
import { importModule } from "../system/modules.ts";
import { connectPython, type PythonCall } from "../system/python.ts";
import type { CustomResult, ScoreFunction, ScorerDefinition } from "./define.ts";
import { chosen, nonBlank, settings, share } from "./schema.ts";

const DEFAULT_THRESHOLD = 0.8;
const TIME_LIMIT_SECONDS = 600;

interface Custom {
  readonly name: string;
  readonly gate: boolean;
  readonly judged: boolean;
  readonly threshold?: number;
  readonly config?: unknown;
  load(): Promise<ScorerDefinition>;
}

const definitionSchema = settings({
  name: nonBlank,
  score: z.custom<ScoreFunction>((score) => typeof score === "function", "expected a function"),
  usesJudge: z.boolean().optional(),
  threshold: share.optional(),
});

const panelItem = settings({
  text: z.string(),
  mark: z.enum(["hit", "missed", "extra", "forbidden"]).optional(),
  note: z.string().optional(),
});

const resultSchema = settings({
  score: share.optional(),
  passed: z.boolean().optional(),
  reason: z.string().optional(),
  metrics: z.record(z.string(), z.number()).optional(),
  weights: z.record(z.string(), z.number().nonnegative()).optional(),
  notes: z.record(z.string(), z.string()).optional(),
  hard_failures: z.array(z.string()).optional(),
  details: z.array(settings({ title: z.string(), items: z.array(panelItem) })).optional(),
}).refine(({ score, passed }) => (score ?? passed) !== undefined, "it has neither score nor passed");

const moduleShape = {
  module: localFile.describe("A JavaScript or TypeScript file whose default export grades a transcript."),
  name: nonBlank.optional(),
  config: z.unknown().optional().describe("Handed to the module as context.config."),
};

const scorerEntry = settings({
  ...moduleShape,
  threshold: share.optional(),
  judge: z.boolean().optional().describe("The module calls ask, so it runs last."),
});

export const moduleGateSchema = settings(moduleShape).transform((entry) => fromModule(entry, true));

const pythonShape = {
  python: pythonFunction.describe("A file and a function in it, as in checks.py:polite."),
  interpreter: interpreter.optional(),
  name: moduleShape.name,
  config: z.unknown().optional().describe("Handed to the function as config."),
};

const pythonEntry = settings({ ...pythonShape, threshold: share.optional() });

export const pythonGateSchema = settings(pythonShape).transform((entry) => fromPython(entry, true));

export const inlineGateSchema: z.ZodType<Check, ScorerDefinition> = definitionSchema
  .refine(({ usesJudge }) => !usesJudge, "gates run before the judge: list this one under scorers")
  .transform((definition) => fromDefinition(definition, true));

const moduleScorerSchema = scorerEntry.transform((entry) => fromModule(entry, false));
const pythonScorerSchema = pythonEntry.transform((entry) => fromPython(entry, false));
const inlineScorerSchema: z.ZodType<Check, ScorerDefinition> = definitionSchema.transform((definition) =>
  fromDefinition(definition, false),
);

/** One entry of a scenario's `scorers`. */
export const customScorerSchema = chosen(
  [moduleScorerSchema, pythonScorerSchema, inlineScorerSchema],
  (entry, context) => {
    if (typeof entry === "string") {
      context.addIssue({ code: "custom", message: `must be a map, such as { module: ${entry} }` });
      return undefined;
    }
    if (isInline(entry)) return inlineScorerSchema;
    return isRecord(entry) && "python" in entry ? pythonScorerSchema : moduleScorerSchema;
  },
);

export function isInline(entry: unknown): boolean {
  return isRecord(entry) && typeof entry.score === "function";
}

function fromDefinition(definition: ScorerDefinition, gate: boolean): Check {
  return checkOf({ name: definition.name, gate, judged: definition.usesJudge ?? false, load: async () => definition });
}

function fromModule(entry: z.output<typeof scorerEntry>, gate: boolean): Check {
  const { module, judge: judged = false, threshold, config } = entry;
  const name = entry.name ?? basename(module, extname(module));
  const load = async (): Promise<ScorerDefinition> => {
    const definition = await loadModule(module, judged);
    return { ...definition, name: entry.name ?? definition.name ?? name };
  };
  return checkOf({ name, gate, judged, threshold, config, load });
}

// Every row of a dataset has a check of its own for the same file.
const modules = new Map<string, Promise<Record<string, unknown>>>();

async function loadModule(path: string, judged: boolean): Promise<Omit<ScorerDefinition, "name"> & { name?: string }> {
  const loading = modules.get(path) ?? importModule(path);
  modules.set(path, loading);
  const exported = (await loading).default;
  if (typeof exported === "function") return { score: exported as ScoreFunction };
  const definition = definitionSchema.safeParse(exported).data;
  if (!definition) {
    throw new UsageError(`${path} must default-export a function or defineScorer({ name, score }).`);
  }
  if (definition.usesJudge && !judged) {
    throw new UsageError(`${path} uses the judge: list it under "scorers" with "judge: true".`);
  }
  return definition;
}

const pythonCalls = new Map<string, Promise<PythonCall>>();

function fromPython(entry: z.output<typeof pythonEntry>, gate: boolean): Check {
  const { python, name = python.name, threshold, config } = entry;
  const key = JSON.stringify([python, entry.interpreter]);
  const load = async (): Promise<ScorerDefinition> => {
    const connecting = pythonCalls.get(key) ?? connectPython(entry, { cwd: dirname(python.file) });
    pythonCalls.set(key, connecting);
    const call = await connecting;
    const score: ScoreFunction = (transcript, { reply, replies, tools, workspace, signal }) =>
      call({ reply, replies, tools, transcript, config, workspace }, signal) as Promise<CustomResult>;
    return { name, score };
  };
  return checkOf({ name, gate, judged: false, threshold, load });
}

function checkOf(custom: Custom): Check {
  const { name, judged } = custom;
  return {
    name,
    needs: judged ? ["judge", "reply"] : ["reply"],
    judge: undefined,
    async prepare() {
      await custom.load();
    },
    async score(transcript, context) {
      if (judged && context.judging === "off") return null;
      const definition = await custom.load();
      const named = { ...custom, name: definition.name };
      if (judged && context.judging === "blocked") {
        return { scorer: named.name, score: 0, passed: false, reason: "not judged, because an earlier check failed" };
      }
      const returned = await callScorer(named, definition.score, transcript, context);
      const threshold = custom.threshold ?? definition.threshold ?? (custom.gate ? 1 : DEFAULT_THRESHOLD);
      return scoreOf(named, returned, threshold);
    },
  };
}

/** The user's code may ignore its signal, so the wait for it ends on the signal too. */
async function callScorer(
  { name, judged, config }: Custom,
  score: ScoreFunction,
  transcript: Transcript,
  context: ScoreContext,
): Promise<unknown> {
  const refuse = (): never => {
    throw new Fault("permanent", `The scorer "${name}" called ask. List it under "scorers" with "judge: true".`);
  };
  const controller = new AbortController();
  const { signal } = controller;
  const interrupt = (): void => controller.abort(context.signal.reason);
  const giveUp = (): void =>
    controller.abort(new Fault("permanent", `The scorer "${name}" gave no result in ${TIME_LIMIT_SECONDS} s.`));
  const replies = repliesOf(transcript);
  const given = { reply: replies.at(-1) ?? "", replies, tools: toolUsesOf(transcript), config, signal };
  context.signal.throwIfAborted();
  context.signal.addEventListener("abort", interrupt);
  const timer = setTimeout(giveUp, TIME_LIMIT_SECONDS * 1000);
  try {
    return await Promise.race([
      // A copy, so that a scorer which sorts or edits the events cannot change what others grade.
      score(structuredClone(transcript), {
        ...given,
        get workspace() {
          if (context.workspace || transcript.diff === undefined) return context.workspace;
          throw new Fault("permanent", `${name} cannot be evaluated again: it reads the workspace, which is gone.`);
        },
        ask: judged ? context.ask : refuse,
      }),
      new Promise((_, reject) => signal.addEventListener("abort", () => reject(signal.reason))),
    ]);
  } catch (error) {
    if (error instanceof Fault || signal.aborted) throw error;
    throw new Fault("permanent", `The scorer "${name}" threw: ${messageOf(error)}${cluesTo(error, config)}`, {
      cause: error,
    });
  } finally {
    clearTimeout(timer);
    context.signal.removeEventListener("abort", interrupt);
  }
}

/** Where it was thrown. A TypeError most often comes of expecting another tool's arguments. */
function cluesTo(error: unknown, config: unknown): string {
  if (!(error instanceof Error)) return "";
  const place = /^ +at .*[/\\]([^/\\]+\.[cm]?[jt]s:\d+):\d+/m.exec(error.stack ?? "")?.[1];
  const unset = config === undefined ? ", and its entry sets no config" : "";
  const called = error instanceof TypeError ? `. It is called with (transcript, { reply, config, … })${unset}.` : "";
  return `${place ? ` (${place})` : ""}${called}`;
}

function scoreOf({ name, gate }: Custom, returned: unknown, threshold: number): Score {
  const written = isRecord(returned) ? returned : { [typeof returned === "number" ? "score" : "passed"]: returned };
  const { data, error } = resultSchema.safeParse(written);
  if (!data) {
    const [issue] = error.issues;
    const seen = typeof returned === "number" || returned === undefined ? String(returned) : quote(returned);
    const advice = isRecord(returned)
      ? [...(issue?.path ?? []), issue?.message].join(": ")
      : "expected true, false, a number from 0 to 1, or { score, passed, reason }";
    throw new Fault("permanent", `The scorer "${name}" returned ${seen}: ${advice}`);
  }
  const score = data.score ?? Number(data.passed);
  const byThreshold = data.passed === undefined;
  const passed = (data.passed ?? reaches(score, threshold)) && !data.hard_failures?.length;
  const reason = data.reason ?? (passed ? undefined : reasonOf(data, threshold));
  if (gate) return { ...data, scorer: name, score: Number(passed), passed, gate, reason };
  return { ...data, scorer: name, score, passed, reason, threshold: byThreshold ? threshold : undefined };
}

function reasonOf({ score, passed, hard_failures }: z.output<typeof resultSchema>, threshold: number): string {
  if (hard_failures?.length) return `hard failure: ${hard_failures.join(", ")}`;
  return passed === false ? "the check returned false" : `expected a score of at least ${threshold}, saw ${score}`;
}
