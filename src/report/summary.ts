import type { Estimate, Report, Result, ResultStatus, RunStatus } from "../core/run.ts";
import { PAYERS } from "../core/spend.ts";
import { count, dollars, duration, grouped } from "../core/text.ts";
import { cellKey, isFinal } from "../core/trial.ts";
import { comparisonDetail, savingSentence } from "./comparison.ts";
import { caveats, headline } from "./headline.ts";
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
export function summary(report: Report, command: (words: string) => string): string {
  const { plan, status, comparison, saving } = report;
  return paragraphs(
    problems(report, command),
    plan.estimate ? estimate(plan.estimate) : comparison ? comparisonDetail(comparison) : grid(report),
    status !== "planned" && spending(report),
    saving && savingSentence(saving),
    caveats(report)
      .map((note) => `${paint.yellow("note")} ${oneLine(note)}`)
      .join("\n"),
    [verdict(report), nextStep(report, command)].filter(Boolean).join("\n"),
  );
}

/** A paired scenario's failure is news only when it is part of a regression. Those come worst first. */
function regressions({ results, comparison }: Report): Result[] {
  if (comparison?.verdict !== "regressed") return [];
  const failed = new Map(
    results.filter(({ status }) => status === "failed").map((result) => [cellKey(result), result]),
  );
  return comparison.targets.flatMap(({ target, verdict, moved }) => {
    const worse =
      verdict === "regressed" ? moved.filter(({ difference }) => difference < 0).slice(0, SHOWN_REGRESSIONS) : [];
    return worse.flatMap(({ scenario }) => failed.get(cellKey({ scenario, target })) ?? []);
  });
}

function problems(report: Report, command: (words: string) => string): string {
  const { run, plan, results } = report;
  const troubled = [
    ...regressions(report),
    ...results.filter(({ status, paired }) => status === "failed" && !paired),
    ...results.filter(({ status }) => status === "error"),
  ];
  const blocks = troubled.slice(0, SHOWN_PROBLEMS).map((result) => {
    const several = plan.targets.length > 1;
    const title = paint.bold(oneLine(result.scenario)) + (several ? ` on ${oneLine(result.target)}` : "");
    const tally =
      result.requested > 1 && !result.paired
        ? paint.dim(`  ${result.successes} of ${result.requested} passed, ${result.required} needed`)
        : "";
    const reasons = result.trials.flatMap(({ error, reason }) =>
      error ? `${error.kind} error: ${error.message}` : (reason ?? []),
    );
    const look = `report ${run.id} --scenario ${shellWord(result.scenario)}${several ? ` --target ${shellWord(result.target)}` : ""}`;
    const lines = [...[...new Set(reasons)].slice(0, 3).map((reason) => oneLine(reason)), paint.dim(command(look))];
    return `${MARKS[result.status]} ${title}${tally}\n${indent(lines.join("\n"), 2)}`;
  });
  const hidden = troubled.length - blocks.length;
  return paragraphs(
    ...blocks,
    hidden > 0 && paint.dim(`… and ${grouped(hidden)} more: ${command(`report ${run.id} --json`)}`),
  );
}

/** Scenarios by targets. A big run shows only the rows that need a look, and a wide one only its totals. */
function grid({ plan, results }: Report): string {
  const width = plan.targets.length;
  const totals = plan.targets.map((_, column) => {
    const own = results.filter((_, index) => index % width === column);
    return `${grouped(own.filter(({ status }) => status === "passed").length)} of ${grouped(own.length)}`;
  });
  const names = plan.targets.map(({ name }) => oneLine(name, 60));
  if (width > SHOWN_COLUMNS)
    return table([["Target", "Passed"], ...names.map((name, column) => [name, totals[column] ?? ""])]);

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
  return table([
    ["Scenario", ...names],
    ...shown,
    ...(hidden > 0 && shown.length > 0 ? [[paint.dim(`… ${grouped(hidden)} more`)]] : []),
    ...(hidden > 0 || width > 1 ? [[paint.bold("Passed"), ...totals]] : []),
  ]);
}

function cell({ status, successes, trials, median }: Result): string {
  if (status === "skipped") return `${MARKS.skipped} ${paint.dim("skipped")}`;
  if (status === "error") return `${MARKS.error} error`;
  return `${MARKS[status]} ${successes}/${trials.length}  ${paint.dim(median?.toFixed(2) ?? "")}`;
}

function spending({ plan, totals }: Report): string | false {
  const rows = PAYERS.flatMap((payer) => {
    const { calls, input_tokens, output_tokens, cost_usd, latency_ms } = totals.spend[payer];
    if (payer === "target" ? plan.scenarios.every(({ fixture }) => fixture) : calls === 0) return [];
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
  return (
    rows.length > 0 && table([["Spend", "Calls", "Tokens in", "Tokens out", "Cost", "Latency"], ...rows], [1, 2, 3, 4])
  );
}

function estimate({ target_calls, judge_calls, target_cost_usd, judge_cost_usd, assumes }: Estimate): string {
  const rows = [
    ["Estimate", "Calls", "Cost"],
    ["target", grouped(target_calls), dollars(target_cost_usd)],
    ["judge", grouped(judge_calls), dollars(judge_cost_usd)],
  ];
  return `${table(rows, [1, 2])}\n${paint.dim(`Costs assume ${assumes}.`)}`;
}

function verdict(report: Report): string {
  const { run, status, totals } = report;
  const metered = PAYERS.some((payer) => totals.spend[payer].calls > 0);
  const facts = [
    status !== "planned" && count(totals.trials, "trial"),
    metered && dollars(totals.cost_usd),
    `run ${run.id}`,
  ];
  const word = paint.bold(statusWord(status).replace(status, status.toUpperCase()));
  return `${word}  ${oneLine(headline(report))}  ${paint.dim(facts.filter(Boolean).join(" · "))}`;
}

function nextStep({ run, status, results }: Report, command: (words: string) => string): string | false {
  if (status === "running" || status === "planned") return false;
  const resumable =
    run.stop ||
    results.some(({ unfinished, trials, status }) => unfinished || (status === "error" && !trials.every(isFinal)));
  const cap = run.stop?.cause === "budget" ? " --max-cost-usd <more>" : "";
  return Boolean(resumable) && `To finish it: ${command(`resume ${run.id}${cap}`)}`;
}
