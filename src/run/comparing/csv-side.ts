import type { Sample, Side } from "../../core/comparison.ts";
import { UsageError } from "../../core/errors.ts";
import { asText, quote } from "../../core/text.ts";
import { cellKey } from "../../core/trial.ts";
import { unguarded } from "../../report/csv.ts";
import { type Row, readTable } from "../../system/table.ts";

const COLUMNS = { scenario: ["scenario", "task"], target: ["target", "system"], trial: ["trial"], score: ["score"] };
/** What `--csv` writes besides. */
const OUR_COLUMNS = ["run", "status", "success", "cause"];
const WORDS = new Map(Object.entries({ true: 1, pass: 1, passed: 1, false: 0, fail: 0, failed: 0 }));

/** Outcomes from another tool, a row for each trial. A blank score is a trial that errored. */
export async function csvSide(path: string, name: string): Promise<Side> {
  const { columns, rows, placeOf } = await readTable(path, {
    name,
    wanted: [...Object.values(COLUMNS).flat(), ...OUR_COLUMNS],
  });
  const ours = OUR_COLUMNS.every((column) => columns.includes(column));
  const columnOf = (field: keyof typeof COLUMNS): string => COLUMNS[field].find((it) => columns.includes(it)) ?? "";
  const missing = (["scenario", "trial", "score"] as const).find((field) => !columnOf(field));
  if (missing) {
    throw new UsageError(
      `${name} has no "${missing}" column, only ${columns.join(", ")}. It needs scenario, trial, score and optionally target.`,
    );
  }
  const read = (row: Row, field: keyof typeof COLUMNS): string => {
    const text = unguarded(asText(row.cells[columnOf(field)] ?? "").trim());
    if (text === "" && field !== "score") throw new UsageError(`${placeOf(row)}: the ${field} is blank.`);
    return text;
  };

  const cells = new Map<string, { scenario: string; target: string; trials: Map<string, number | null> }>();
  for (const row of rows) {
    if (ours && row.cells.status === "skipped") continue;
    const slot = { scenario: read(row, "scenario"), target: columnOf("target") ? read(row, "target") : "default" };
    const cell = cells.get(cellKey(slot)) ?? { ...slot, trials: new Map() };
    cells.set(cellKey(slot), cell);
    const trial = read(row, "trial");
    if (cell.trials.has(trial)) {
      throw new UsageError(
        `${placeOf(row)}: trial ${trial} of ${quote(slot.scenario)} appears twice. Several agents need a target column.`,
      );
    }
    const score = scoreOf(read(row, "score"), placeOf(row));
    cell.trials.set(trial, ours ? ourScore(row, score) : score);
  }

  const sampled = [...cells.values()].map(({ trials, ...slot }) => {
    const samples = [...trials.values()].flatMap((score): Sample[] =>
      score === null ? [] : [{ success: score > 0, score }],
    );
    return { ...slot, samples, errors: trials.size - samples.length };
  });
  refuseLookalikes(new Set(sampled.map(({ target }) => target)), name);
  const graded = sampled.some(({ samples }) => samples.some(({ score }) => !Number.isInteger(score)));
  return { name, rows: sampled, only: graded ? "score" : "pass" };
}

/** As a stored run's trial counts: a timeout is a failure, and a negative scenario scores by failing as expected. */
function ourScore({ cells: { status, success, cause } }: Row, score: number | null): number | null {
  if (cause === "resource error" || cause === "expect") return 0;
  return status === "failed" && /^true$/i.test(asText(success)) ? 1 : score;
}

/** "GPT" beside "gpt" would quietly split one target's trials in two. */
function refuseLookalikes(targets: ReadonlySet<string>, name: string): void {
  const spellings = new Map<string, string>();
  for (const target of targets) {
    const plain = target.normalize("NFKC").toLowerCase();
    const other = spellings.get(plain);
    if (other)
      throw new UsageError(
        `${name}: the targets ${quote(other)} and ${quote(target)} look like one. Spell them alike.`,
      );
    spellings.set(plain, target);
  }
}

function scoreOf(text: string, place: string): number | null {
  if (text === "") return null;
  // No score reaches a thousand, so a comma can only be a decimal one.
  const [, digits, percent] = /^(\d*[.,]?\d+(?:e[+-]?\d+)?)\s*(%)?$/i.exec(text) ?? [];
  const score = WORDS.get(text.toLowerCase()) ?? Number(digits?.replace(",", ".")) / (percent ? 100 : 1);
  if (score <= 1) return score;
  throw new UsageError(
    `${place}: the score ${quote(text, 40)} is not a number from 0 to 1, a percentage, or pass or fail.`,
  );
}
