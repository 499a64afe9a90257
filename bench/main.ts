// `npm run bench [name...]` prints a Markdown table, and exits 1 when a goal is missed.
import { readdirSync } from "node:fs";
import { cpus } from "node:os";
import { packageFile } from "../src/system/package.ts";
import type { Row } from "./support/harness.ts";

const SUFFIX = ".bench.ts";
const COLUMNS = { Workload: 48, Seconds: 7, "CPU s": 6, "Peak MB": 7, "Floor s": 7, "× floor": 7, Goal: 36 };

function print(cells: readonly string[]): void {
  const padded = Object.values(COLUMNS).map((width, column) => (cells[column] ?? "").padEnd(width));
  console.log(`| ${padded.join(" | ")} |`);
}

function cellsOf({ workload, timing, floor, goal }: Row): string[] {
  return [
    workload,
    timing.seconds.toFixed(2),
    timing.cpuSeconds.toFixed(2),
    timing.peakMb.toFixed(0),
    floor ? floor.seconds.toFixed(2) : "",
    floor ? (timing.seconds / floor.seconds).toFixed(2) : "",
    goal ? `${goal.met ? "met" : "MISSED"}: ${goal.text}` : "",
  ];
}

const known = readdirSync(packageFile("bench"))
  .filter((file) => file.endsWith(SUFFIX))
  .map((file) => file.slice(0, -SUFFIX.length));
const asked = process.argv.slice(2);
const unknown = asked.find((name) => !known.includes(name));
if (unknown) {
  console.error(`There is no benchmark "${unknown}". Choose from: ${known.join(", ")}.`);
  process.exit(2);
}

console.log(`Node ${process.version}, ${cpus().length} × ${cpus()[0]?.model}\n`);
print(Object.keys(COLUMNS));
print(Object.values(COLUMNS).map((width) => "-".repeat(width)));
for (const name of asked.length > 0 ? asked : known) {
  const benchmark: { default: () => AsyncIterable<Row> } = await import(packageFile("bench", name + SUFFIX));
  for await (const row of benchmark.default()) {
    print(cellsOf(row));
    if (row.goal?.met === false) process.exitCode = 1;
  }
}
