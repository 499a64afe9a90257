import { extname } from "node:path";
import { UsageError } from "../core/errors.ts";
import { isRecord } from "../core/json.ts";
import { count, quote } from "../core/text.ts";
import { jsonAt, readText } from "./text-file.ts";

export interface Row {
  /** Where it starts. In a JSON list, its place in the list. */
  readonly line: number;
  /** From CSV and TSV, always strings. */
  readonly cells: Readonly<Record<string, unknown>>;
}

export interface Table {
  /** A CSV header as `columnName` spells it. JSON keys as they are. */
  readonly columns: readonly string[];
  readonly rows: readonly Row[];
  /** Such as `faq.csv:12`, for a message. */
  placeOf(row: Row): string;
}

export interface TableOptions {
  /** What to call the file in a message. */
  readonly name?: string;
  /** Columns that the caller hopes for. They tell the header from a title above it. */
  readonly wanted?: readonly string[];
}

const MOST_MEGABYTES = 256;
const MOST_FAULTS = 10;
const HEADER_WITHIN = 20;

/** Reads a CSV, TSV, JSON or JSONL file. A `UsageError` names each faulty line. */
export async function readTable(path: string, { name = path, wanted = [] }: TableOptions = {}): Promise<Table> {
  const format = extname(path).toLowerCase();
  if (![".csv", ".tsv", ".json", ".jsonl", ".ndjson"].includes(format)) {
    throw new UsageError(`${name}: a table must be a .csv, .tsv, .json or .jsonl file.`);
  }
  const text = readText(path, name, MOST_MEGABYTES);
  if (text.trim() === "") throw new UsageError(`${name}: the file is empty.`);
  if (format === ".json") return fromJson(text, name);
  if (!format.endsWith("sv")) return fromJsonLines(text, name);
  return fromDelimited(text, name, format === ".tsv" ? ["\t", ",", ";"] : [",", ";", "\t", "|"], wanted);
}

/** ` Expected Answer` is `expected_answer`. */
export function columnName(header: string): string {
  const words = header.trim().toLowerCase();
  return words.replace(/[\s-]+/g, "_");
}

/** A table of values that are already parsed. Each must be an object. */
export function tableOf(items: readonly { line: number; cells: unknown }[], placeOf: Table["placeOf"]): Table {
  const columns = new Set<string>();
  const faults: string[] = [];
  for (const { line, cells } of items) {
    if (isRecord(cells)) for (const key of Object.keys(cells)) columns.add(key);
    else faults.push(`${placeOf({ line, cells: {} })}: a row must be an object, not ${quote(cells, 40)}.`);
  }
  refuse(faults);
  return { columns: [...columns], rows: items as readonly Row[], placeOf };
}

function refuse(faults: readonly string[]): void {
  if (faults.length === 0) return;
  const more = faults.length > MOST_FAULTS ? ` ${count(faults.length - MOST_FAULTS, "more line")} like it.` : "";
  throw new UsageError(faults.slice(0, MOST_FAULTS).join("\n") + more);
}

function fromJson(text: string, name: string): Table {
  const list = text.trimStart().startsWith("{") ? undefined : jsonAt(text, name);
  if (!Array.isArray(list)) {
    throw new UsageError(`${name}: the file must hold a list of objects. If it has one on each line, name it .jsonl.`);
  }
  const items = list.map((cells, index) => ({ line: index + 1, cells }));
  return tableOf(items, ({ line }) => `${name}, item ${line}`);
}

function fromJsonLines(text: string, name: string): Table {
  if (text.trimStart().startsWith("[")) {
    throw new UsageError(`${name}: the file must hold an object on each line. If it is one list, name it .json.`);
  }
  const items = text
    .split("\n")
    .flatMap((json, index) => (json.trim() ? [{ line: index + 1, cells: jsonAt(json, name, index + 1) }] : []));
  return tableOf(items, ({ line }) => `${name}:${line}`);
}

/** A record of a delimited file that is not blank. */
interface Line {
  readonly line: number;
  readonly values: readonly string[];
  readonly misquoted: boolean;
}

type Papa = typeof import("papaparse");

async function fromDelimited(text: string, name: string, usual: string[], wanted: readonly string[]): Promise<Table> {
  const { default: papa } = await import("papaparse");
  const declared = /^"?sep=(.)"?[,;\t]*(?=[\r\n])/i.exec(text);
  const body = text.slice(declared?.[0].length ?? 0);
  const known = new Set(wanted.map(columnName));
  const guesses = (declared?.[1] ? [declared[1]] : usual).map((delimiter) => ({
    delimiter,
    ...findHeader(split(papa, body, delimiter, HEADER_WITHIN), known),
  }));
  const { delimiter, index } = guesses.reduce((best, guess) =>
    (guess.matches - best.matches || guess.width - best.width) > 0 ? guess : best,
  );
  const [header, ...lines] = split(papa, body, delimiter, Infinity).slice(index);
  if (!header) throw new UsageError(`${name}: the file has no header row.`);
  const columns = header.values.map(columnName);
  const twice = new Set(columns.filter((column, at) => column !== "" && columns.indexOf(column) < at));
  refuse([
    ...[...twice].map((column) => `${name}:${header.line}: the column "${column}" appears twice. Rename one.`),
    ...[header, ...lines].flatMap((line) => {
      const fault = faultOf(line, columns, delimiter);
      return fault ? [`${name}:${line.line}: ${fault}`] : [];
    }),
  ]);
  // Someone who types `q, a` puts the same space in every row, and does not mean it as data.
  const spaced = header.values.slice(1).every((value) => value.startsWith(" "));
  const cell = (value = "", at = 0): string => (spaced && at > 0 ? value.replace(/^ /, "") : value);
  const named = [...columns.entries()].filter(([, column]) => column !== "");
  return {
    columns: named.map(([, column]) => column),
    rows: lines.map(({ line, values }) => ({
      line,
      cells: Object.fromEntries(named.map(([at, column]) => [column, cell(values[at], at)])),
    })),
    placeOf: ({ line }) => `${name}:${line}`,
  };
}

function split(papa: Papa, text: string, delimiter: string, most: number): Line[] {
  const newline = text.includes("\n") ? "\n" : "\r";
  const lines: Line[] = [];
  let line = 1;
  papa.parse<string[]>(text, {
    delimiter,
    newline,
    fastMode: false,
    step({ data: values, errors }, parser) {
      // Splitting at LF and dropping the CR reads a file that mixes both endings.
      values.push(values.pop()?.replace(/\r$/, "") ?? "");
      if (widthOf(values) > 0) lines.push({ line, values, misquoted: errors.length > 0 });
      line += 1;
      for (const value of values) if (value.includes(newline)) line += value.split(newline).length - 1;
      if (lines.length >= most) parser.abort();
    },
  });
  return lines;
}

function widthOf(values: readonly string[]): number {
  return values.reduce((width, value) => width + (value.trim() === "" ? 0 : 1), 0);
}

/** The header is the line that names the most wanted columns, and otherwise the first that looks like one. */
function findHeader(lines: Line[], wanted: Set<string>): { index: number; matches: number; width: number } {
  const widths = lines.map(({ values }) => widthOf(values));
  const firstWide = widths.findIndex((width) => width > 1);
  const wide = lines.slice(firstWide).every(({ values }) => values.length > 1) && firstWide < lines.length - 1;
  const usual = wide ? Math.max(firstWide, 0) : 0;
  let best = { index: usual, matches: 0, width: widths[usual] ?? 0 };
  for (const [index, { values }] of lines.entries()) {
    const matches = values.filter((value) => wanted.has(columnName(value))).length;
    const width = widths[index] ?? 0;
    // A row of data may hold a column's name by chance, but a title is narrower than the header.
    const underTitles = widths.slice(0, index).every((above) => above === 1 || above < width);
    if (matches > best.matches && (underTitles || matches > 1)) best = { index, matches, width };
  }
  return best;
}

function faultOf({ values, misquoted }: Line, columns: readonly string[], delimiter: string): string | undefined {
  if (misquoted) return 'a quoted cell is not closed properly. Inside quotes, write " as "".';
  if (values.length !== columns.length) {
    const cure = values.length > columns.length ? ` Put quotes around a cell that holds ${quote(delimiter)}.` : "";
    return `this row has ${count(values.length, "cell")}, but the header has ${columns.length}.${cure}`;
  }
  // A first column without a name is a data frame's row numbers.
  const stray = values.findIndex((value, at) => at > 0 && columns[at] === "" && value.trim() !== "");
  return stray < 0 ? undefined : `${quote(values[stray], 40)} is in column ${stray + 1}, which has no name.`;
}
