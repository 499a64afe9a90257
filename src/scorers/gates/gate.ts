import type { z } from "zod";
import type { Score } from "../../core/score.ts";
import { bindScorer, type Check, type Need, type Scorer } from "../../core/scorer.ts";
import type { Transcript } from "../../core/transcript.ts";
import { settings } from "../schema.ts";

/** One kind of gate: the key that picks it, and the schema that turns an entry into a check. */
export interface Gate<Entry> {
  readonly key: string;
  readonly schema: z.ZodType<Check, Entry>;
}

export type NoOptions = Record<never, never>;
export type EntryOf<Key extends string, Value extends z.ZodType, Options extends z.ZodRawShape> = Record<
  Key,
  z.input<Value>
> & { [Option in keyof Options]?: z.input<Options[Option]> };

interface Definition<Value extends z.ZodType, Options extends z.ZodRawShape> {
  readonly value: Value;
  /** Keys that may stand beside the gate's own. */
  readonly options?: Options;
  readonly needs: readonly Need[];
  /** What was expected and what was seen, or undefined when the gate passes. */
  failure(value: z.output<Value>, transcript: Transcript, options: z.output<z.ZodObject<Options>>): string | undefined;
}

export function gate<Key extends string, Value extends z.ZodType, Options extends z.ZodRawShape = NoOptions>(
  key: Key,
  { value, options, needs, failure }: Definition<Value, Options>,
): Gate<EntryOf<Key, Value, Options>> {
  type Config = Record<Key, z.output<Value>> & z.output<z.ZodObject<Options>>;
  const schema = settings({ [key]: value, ...options }) as z.ZodType as z.ZodType<Config, EntryOf<Key, Value, Options>>;
  const pass: Score = { scorer: key, score: 1, passed: true, gate: true };
  const scorer: Scorer<Config> = {
    schema,
    needs: () => needs,
    score(config, transcript) {
      const reason = failure(config[key], transcript, config);
      return reason === undefined ? pass : { ...pass, score: 0, passed: false, reason };
    },
  };
  return { key, schema: schema.transform((config) => bindScorer(key, scorer, config)) };
}
