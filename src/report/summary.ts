import type { Estimate, Report, Result, ResultStatus, RunStatus } from "../core/run.ts";
import { PAYERS } from "../core/spend.ts";
import type { Statistics } from "../core/statistics.ts";
import { dollars, duration, grouped } from "../core/text.ts";
import { isFinal } from "../core/trial.ts";
import { comparisonDetail, savingSentence } from "./comparison.ts";
import { caveats, headline, runFacts } from "./headline.ts";
import { reasonsOf, shortfallOf, troubledResults } from "./problems.ts";
import { reviewTables } from "./review.ts";
import { findings, targetRows } from "./statistics.ts";
import { indent, oneLine, paint, paragraphs, shellWord, table } from "./terminal.ts";

const SHOWN_PROBLEMS = 10;
const SHOWN_REGRESSIONS = 3;
const SHOWN_ROWS = 30;
const SHOWN_COLUMNS = 6;

export const MARKS: Record<ResultStatus, string> = {
  passed: paint.green("✓"),
  failed: paint.red("✗"),
  error: paint.yellow("!"),
  skipped: paint.dim("-"),
};

export function statusWord(status: RunStatus): string {
  const colour = { passed: paint.green, failed: paint.red, planned: paint.cyan, running: paint.cyan }[status as string];
  return (colour ?? paint.yellow)(status);
}

/** A run for the terminal: what went wrong first, and the verdict last. `command` is how to call us on this history. */
export function summary(report: Report, statistics: Statistics, command: (words: string) => string): string {
  const { status, saving, review } = report;
  return paragraphs(
    problems(report, command),
    ...(review ? reviewTables(review).map(numbers) : results(report, statistics)),
    status !== "planned" && table(spendingRows(report), [1, 2, 3, 4]),
    saving && savingSentence(saving),
    [...caveats(report), ...statistics.notes].map((note) => `${paint.yellow("note")} ${oneLine(note)}`).join("\n"),
    [verdict(report), nextStep(report, command)].filter(Boolean).join("\n"),
  );
}

function results(report: Report, statistics: Statistics): string[] {
  const { plan, comparison } = report;
  return [
    plan.estimate ? estimate(plan.estimate) : comparison ? comparisonDetail(comparison) : table(gridRows(report)),
    table(targetRows(statistics)),
    figures(report, statistics),
  ];
}

/** Every column but the first holds numbers. */
function numbers(rows: readonly string[][]): string {
  return table(rows, [...(rows[0] ?? []).keys()].slice(1));
}

function figures(report: Report, statistics: Statistics): string {
  const lines = findings(statistics, report);
  const width = Math.max(...lines.map(([topic]) => topic.length));
  return lines.map(([topic, text]) => `${paint.dim(topic.padEnd(width))}  ${text}`).join("\n");
}

function problems(report: Report, command: (words: string) => string): string {
  const { run, plan } = report;
  const troubled = troubledResults(report, SHOWN_REGRESSIONS);
  const blocks = troubled.slice(0, SHOWN_PROBLEMS).map((result) => {
    const several = plan.targets.length > 1;
    const title = paint.bold(oneLine(result.scenario)) + (several ? ` on ${oneLine(result.target)}` : "");
    const shortfall = shortfallOf(result);
    const tally = shortfall ? paint.dim(`  ${shortfall}`) : "";
    const look = `report ${run.id} --scenario ${shellWord(result.scenario)}${several ? ` --target ${shellWord(result.target)}` : ""}`;
    const lines = [
      ...reasonsOf(result)
        .slice(0, 3)
        .map((reason) => oneLine(reason)),
      paint.dim(command(look)),
    ];
    return `${MARKS[result.status]} ${title}${tally}\n${indent(lines.join("\n"), 2)}`;
  });
  const hidden = troubled.length - blocks.length;
  return paragraphs(
    ...blocks,
    hidden > 0 && paint.dim(`… and ${grouped(hidden)} more: ${command(`report ${run.id} --json`)}`),
  );
}

/** Scenarios by targets. A big run shows only the rows that need a look, and a wide one only its totals. */
export function gridRows({ plan, results }: Report): string[][] {
  const width = plan.targets.length;
  const totals = plan.targets.map((_, column) => {
    const own = results.filter((_, index) => index % width === column);
    return `${grouped(own.filter(({ status }) => status === "passed").length)} of ${grouped(own.length)}`;
  });
  const names = plan.targets.map(({ name }) => oneLine(name, 60));
  if (width > SHOWN_COLUMNS)
    return [["Target", "Passed"], ...names.map((name, column) => [name, totals[column] ?? ""])];

  const rows = plan.scenarios.map((scenario, row) => ({
    scenario,
    cells: results.slice(row * width, (row + 1) * width),
  }));
  const notable =
    rows.length <= SHOWN_ROWS
      ? rows
      : rows.filter(({ cells }) => cells.some(({ status }) => status === "failed" || status === "error"));
  const shown = notable.slice(0, SHOWN_ROWS).map(({ scenario, cells }) => {
    const labels = [
      scenario.negative && "expects failure",
      scenario.fixture && "fixture",
      scenario.partial && !scenario.skip && "partial",
    ];
    return [oneLine(scenario.id, 60), ...cells.map(cell), paint.dim(labels.filter(Boolean).join(", "))];
  });
  const hidden = rows.length - shown.length;
  return [
    ["Scenario", ...names],
    ...shown,
    ...(hidden > 0 && shown.length > 0 ? [[paint.dim(`… ${grouped(hidden)} more`)]] : []),
    ...(hidden > 0 || width > 1 ? [[paint.bold("Passed"), ...totals]] : []),
  ];
}

function cell({ status, successes, trials, median }: Result): string {
  if (status === "skipped") return `${MARKS.skipped} ${paint.dim("skipped")}`;
  if (status === "error") return `${MARKS.error} error`;
  return `${MARKS[status]} ${successes}/${trials.length}  ${paint.dim(median?.toFixed(2) ?? "")}`;
}

export function spendingRows({ plan, totals }: Report): string[][] {
  const uncalled =
    plan.scenarios.every(({ fixture }) => fixture) || plan.targets.every(({ kind }) => kind === "findings");
  const rows = PAYERS.flatMap((payer) => {
    const { calls, input_tokens, output_tokens, cost_usd, latency_ms } = totals.spend[payer];
    if (payer === "target" ? uncalled : calls === 0) return [];
    const time = payer === "target" ? totals.mean_latency_ms : latency_ms / calls;
    const latency = time === null ? "" : `${duration(time)} a ${payer === "target" ? "trial" : "call"}`;
    if (calls === 0) return [[payer, "-", "-", "-", "not reported", latency]];
    return [
      [
        payer,
        grouped(calls),
        grouped(input_tokens),
        grouped(output_tokens),
        cost_usd === null ? "unknown" : dollars(cost_usd),
        latency,
      ],
    ];
  });
  return rows.length > 0 ? [["Spend", "Calls", "Tokens in", "Tokens out", "Cost", "Latency"], ...rows] : [];
}

export function estimateRows({ target_calls, judge_calls, target_cost_usd, judge_cost_usd }: Estimate): string[][] {
  return [
    ["Estimate", "Calls", "Cost"],
    ["target", grouped(target_calls), dollars(target_cost_usd)],
    ["judge", grouped(judge_calls), dollars(judge_cost_usd)],
  ];
}

function estimate(planned: Estimate): string {
  return `${table(estimateRows(planned), [1, 2])}\n${paint.dim(`Costs assume ${planned.assumes}.`)}`;
}

function verdict(report: Report): string {
  const { status } = report;
  const word = paint.bold(statusWord(status).replace(status, status.toUpperCase()));
  return `${word}  ${oneLine(headline(report))}  ${paint.dim(runFacts(report))}`;
}

function nextStep({ run, status, results }: Report, command: (words: string) => string): string | false {
  if (status === "running" || status === "planned") return false;
  const resumable =
    run.stop ||
    results.some(({ unfinished, trials, status }) => unfinished || (status === "error" && !trials.every(isFinal)));
  const cap = run.stop?.cause === "budget" ? " --max-cost-usd <more>" : "";
  return Boolean(resumable) && `To finish it: ${command(`resume ${run.id}${cap}`)}`;
}
