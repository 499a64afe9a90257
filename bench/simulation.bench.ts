// How often the sequential test is wrong, and how many runs it takes. The counts are seeded, so only the times vary.
import { percent } from "../src/core/text.ts";
import type { Row } from "./support/harness.ts";
import { type Design, type Rates, simulate } from "./support/simulation.ts";

const REPLICATES = Number(process.env.BENCH_REPLICATES ?? 10_000);
/** 5%, and two standard errors of the simulation itself. */
const MOST_ALARMS = 0.05 + 2 * Math.sqrt((0.05 * 0.95) / REPLICATES);

function row(workload: string, design: Design, met?: (rates: Rates) => boolean): Row {
  const [start, cpu] = [performance.now(), process.cpuUsage()];
  const rates = simulate(design, REPLICATES);
  const timing = {
    seconds: (performance.now() - start) / 1000,
    cpuSeconds: process.cpuUsage(cpu).user / 1e6,
    peakMb: process.resourceUsage().maxRSS / 1024,
  };
  const text = `${percent(rates.regressed, 1)} regressed, ${percent(rates.inconclusive, 1)} inconclusive, ${rates.runs.toFixed(0)} runs`;
  const name = `${design.scenarios} ${design.graded ? "graded" : "pass/fail"}, ${workload}`;
  return met ? { workload: name, timing, goal: { text, met: met(rates) } } : { workload: `${name}: ${text}`, timing };
}

const calm = ({ regressed }: Rates): boolean => regressed <= MOST_ALARMS;

export default async function* (): AsyncGenerator<Row> {
  for (const graded of [false, true]) {
    for (const scenarios of [5, 20, 100, 500]) {
      const hundred = scenarios === 100;
      yield row("unchanged", { scenarios, graded }, (rates) => calm(rates) && (!hundred || rates.runs <= 220));
      yield row(
        "10-point drop",
        { scenarios, graded, drop: 0.1 },
        hundred ? (rates) => rates.regressed >= 0.97 : undefined,
      );
    }
  }
  yield row("5-point drop", { scenarios: 100, drop: 0.05 });
  yield row("one scenario broken", { scenarios: 100, breaks: true }, (rates) => rates.regressed === 1);
  yield row("unchanged, 97% pass rate", { scenarios: 100, beta: [3, 0.1] }, calm);
  yield row("unchanged, 3-trial baseline", { scenarios: 100, baselineTrials: 3 }, calm);
  yield row("unchanged, 1-trial baseline", { scenarios: 100, baselineTrials: 1 }, calm);
  yield row("unchanged, three targets", { scenarios: 20, targets: 3 }, calm);
  for (const scenarios of [5, 20, 100]) yield row("unchanged, fixed repeats", { scenarios, fixed: true }, calm);
  for (const drop of [0.05, 0.1])
    yield row(`${drop * 100}-point drop, fixed repeats`, { scenarios: 100, fixed: true, drop });
}
