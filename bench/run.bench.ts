import type { Row } from "./support/harness.ts";
import { race } from "./support/workload.ts";

export default async function* (): AsyncGenerator<Row> {
  const one = await race({ cases: 1, runs: 9 });
  yield {
    workload: "1 case",
    ...one,
    goal: { text: "floor + 0.25 s", met: one.timing.seconds <= one.floor.seconds + 0.25 },
  };

  const gated = await race({ cases: 1000, runs: 5 });
  yield {
    workload: "1,000 cases, three text gates",
    ...gated,
    goal: { text: "4 × floor", met: gated.timing.seconds <= 4 * gated.floor.seconds },
  };

  const judged = await race({ cases: 1000, runs: 3, judged: true });
  yield {
    workload: "1,000 cases, 700 judge calls, 50 ms a call",
    ...judged,
    goal: { text: "1.4 × floor", met: judged.timing.seconds <= 1.4 * judged.floor.seconds },
  };
}
