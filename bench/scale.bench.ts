import type { Row } from "./support/harness.ts";
import { race } from "./support/workload.ts";

export default async function* (): AsyncGenerator<Row> {
  const large = await race({ cases: 10_000, runs: 3 });
  yield {
    workload: "10,000 cases",
    ...large,
    goal: {
      text: "4.5 × floor, 250 MB",
      met: large.timing.seconds <= 4.5 * large.floor.seconds && large.timing.peakMb <= 250,
    },
  };

  const huge = await race({ cases: 100_000, runs: 1 });
  yield {
    workload: "100,000 cases",
    ...huge,
    goal: {
      text: "10 × 10,000 cases, 400 MB",
      met: huge.timing.seconds <= 10 * large.timing.seconds && huge.timing.peakMb <= 400,
    },
  };
}
