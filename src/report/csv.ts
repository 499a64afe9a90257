import type { Report } from "../core/run.ts";
import { costOf, isMetered } from "../core/spend.ts";
import { printable } from "../core/text.ts";
import type { Outcome } from "../core/trial.ts";

type Cell = string | number | boolean | null;

// A spreadsheet runs a cell that starts like a formula, and in some countries it starts a cell at a semicolon.
const FORMULA = '(?= *(?:" *)?[=+@＝＋＠－-])';
const UNGUARDED = new RegExp(`(^|[;\\t\\n])${FORMULA}`, "g");
const GUARDED = new RegExp(`(^|[;\\t\\n])'${FORMULA}`, "g");

/** What follows the run, scenario and target. A figure that was not measured is blank, never 0. */
const COLUMNS: Readonly<Record<string, (trial: Outcome) => Cell>> = {
  trial: ({ trial }) => trial,
  status: ({ status }) => status,
  success: ({ score, success }) => (score === null ? null : success),
  score: ({ score }) => score,
  cause: ({ cause }) => cause,
  reason: ({ reason }) => reason,
  latency_ms: ({ latency_ms }) => latency_ms,
  input_tokens: ({ spend: { target } }) => (target.calls > 0 ? target.input_tokens : null),
  output_tokens: ({ spend: { target } }) => (target.calls > 0 ? target.output_tokens : null),
  cost_usd: ({ spend }) => (isMetered(spend) ? costOf(spend) : null),
};

/** A row for each trial, and one for each scenario that had none. */
export function runCsv({ run, results }: Report): string {
  const rows = results.flatMap(({ scenario, target, trials, skip = null }) => {
    const unrun: Record<string, Cell> = { trial: 1, status: "skipped", reason: skip };
    const cells =
      trials.length > 0
        ? trials.map((trial) => Object.values(COLUMNS).map((read) => read(trial)))
        : [Object.keys(COLUMNS).map((name) => unrun[name] ?? null)];
    return cells.map((rest) => [run.id, scenario, target, ...rest].map(field).join(","));
  });
  return [["run", "scenario", "target", ...Object.keys(COLUMNS)].join(","), ...rows].join("\n");
}

function field(cell: Cell): string {
  if (typeof cell !== "string") return String(cell ?? "");
  const text = printable(cell).replace(UNGUARDED, "$1'");
  return /[",;\t\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}

/** A cell of our own CSV, less the apostrophes that keep a spreadsheet from running it. */
export function unguarded(cell: string): string {
  return cell.replace(GUARDED, "$1");
}
