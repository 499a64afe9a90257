import { CORE_SCHEMA, EVENT_ID, getScalarValue, loadAll, mergeTag, parseEvents, YAMLException } from "js-yaml";
import { UsageError } from "../core/errors.ts";
import type { Mistakes } from "./mistakes.ts";
import type { Path, Written } from "./written.ts";

export const DEEPEST = 100;
const OPTIONS = { schema: CORE_SCHEMA.withTags(mergeTag), maxDepth: DEEPEST, maxTotalMergeKeys: 2_000_000 };

/** Parses a suite file. Lines cost a second pass, so they are only worked out when a mistake asks for one. */
export function parseYaml(text: string, name: string, folder: string, mistakes: Mistakes): Written {
  let outline: Outline | undefined;
  const outlined = (): Outline => (outline ??= outlineOf(text));
  let documents: unknown[];
  try {
    documents = loadAll(text, OPTIONS);
  } catch (error) {
    if (!(error instanceof YAMLException && error.reason.includes("duplicated"))) throw malformed(error, text, name);
    for (const { key, line, first } of outlined().repeats) {
      mistakes.add(undefined, `${name}:${line}: the key "${key}" is already set on line ${first}. Keep one of them.`);
    }
    if (outlined().repeats.length === 0) throw malformed(error, text, name);
    documents = loadDespiteRepeats(text, name);
  }
  const [value, ...others] = documents.filter((document) => document !== null);
  if (value === undefined) throw new UsageError(`${name}: the file is empty.`);
  if (others.length > 0) throw new UsageError(`${name}: a suite file is one YAML document. Split it at each "---".`);
  return { value, path: [], source: { name, folder, lineOf: (path) => lineIn(outlined().root, path) } };
}

function loadDespiteRepeats(text: string, name: string): unknown[] {
  try {
    return loadAll(text, { ...OPTIONS, json: true });
  } catch (error) {
    throw malformed(error, text, name);
  }
}

const CURES: readonly [sign: RegExp, cure: string][] = [
  [
    /(^\s*-|:|[[,])\s*\{[{%]/,
    'YAML reads a value that starts with { as a map. Put the template in quotes: "{{ name }}".',
  ],
  [/[[{][^"']*(\$\{|\{\{)/, "Inside [ ] or { }, put a value that holds ${…} or {{ … }} in quotes."],
  [/^ *\t/, "Indent with spaces, not tabs."],
  [/"[^"]*\\[^"\\nt]/, "Put text with backslashes, such as a pattern, in single quotes."],
  [/^[\s-]*\w+: [^"'[{]*: /, 'Put text that holds ": " in quotes.'],
];

function malformed(error: unknown, text: string, name: string): unknown {
  if (!(error instanceof YAMLException)) return error;
  const index = error.mark?.line ?? 0;
  const line = text.split(/\r\n?|\n/)[index]?.slice(0, 500) ?? "";
  const cure = CURES.find(([sign]) => sign.test(line))?.[1];
  return new UsageError(`${name}:${index + 1}: this is not valid YAML (${error.reason}).${cure ? ` ${cure}` : ""}`);
}

interface Spot {
  readonly line: number;
  readonly parts?: ReadonlyMap<string, Spot> | undefined;
}

interface Outline {
  readonly root: Spot;
  readonly repeats: readonly { key: string; line: number; first: number }[];
}

function outlineOf(text: string): Outline {
  const events = parseEvents(text, OPTIONS);
  const anchors = new Map<string, Spot>();
  const repeats: { key: string; line: number; first: number }[] = [];
  let next = 1;
  let line = 1;
  let counted = 0;

  const lineAt = (offset: number): number => {
    for (; counted < offset; counted++) if (text[counted] === "\n") line++;
    return line;
  };

  const read = (): Spot & { readonly text?: string } => {
    const event = events[next++];
    if (!event || event.type === EVENT_ID.POP || event.type === EVENT_ID.DOCUMENT) return { line };
    const anchor = text.slice(event.anchorStart, event.anchorEnd);
    if (event.type === EVENT_ID.ALIAS) return { line: lineAt(event.anchorStart), parts: anchors.get(anchor)?.parts };
    if (event.type === EVENT_ID.SCALAR) return { line: lineAt(event.valueStart), text: getScalarValue(text, event) };
    const parts = new Map<string, Spot>();
    const spot = { line: lineAt(event.start), parts };
    while (next < events.length && events[next]?.type !== EVENT_ID.POP) {
      const first = read();
      if (event.type === EVENT_ID.SEQUENCE) parts.set(String(parts.size), first);
      else addField(parts, first.text ?? "", { line: first.line, parts: read().parts });
    }
    next++;
    anchors.set(anchor, spot);
    return spot;
  };

  const addField = (parts: Map<string, Spot>, key: string, field: Spot): void => {
    const earlier = parts.get(key);
    if (earlier && key !== "<<") repeats.push({ key, line: field.line, first: earlier.line });
    parts.set(key, field);
  };

  return { root: read(), repeats };
}

/** The line of the deepest part of the path that the file has. */
function lineIn(spot: Spot, [key, ...rest]: Path): number {
  const part = key === undefined ? undefined : partOf(spot, String(key));
  return part ? lineIn(part, rest) : spot.line;
}

function partOf({ parts }: Spot, key: string): Spot | undefined {
  const merged = parts?.get("<<");
  if (parts?.has(key) || !merged) return parts?.get(key);
  const maps = merged.parts?.has("0") ? [...merged.parts.values()] : [merged];
  return maps.map((map) => partOf(map, key)).find((part) => part !== undefined);
}
