import type { Plan, Schedule } from "../core/run.ts";
import type { Slot } from "../core/trial.ts";
import type { BaselineTests } from "../verdict/baseline.ts";
import type { Lane, SequentialTest } from "../verdict/sequential.ts";
import { fixedRepeats } from "./schedule.ts";

/** Runs paired scenarios until their test is settled, and all others for their full repeats. */
export function sequentialSchedule(plan: Plan, tests: BaselineTests, concurrency: number): Schedule {
  const feeds = [...tests.byTarget].map(([target, { test }]) => feedOf(test, target, concurrency));
  const ordinary = fixedRepeats(plan);
  const isTested = ({ scenario, target }: Slot): boolean =>
    tests.byTarget.get(target)?.test.laneOf(scenario) !== undefined;
  let turn = 0;

  return {
    next() {
      for (let tried = 0; tried < feeds.length; tried++) {
        const slot = feeds[turn++ % feeds.length]?.();
        if (slot) return slot;
      }
      // These run whatever the tests find, so they fill the waits for a look.
      let slot = ordinary.next();
      while (slot && isTested(slot)) slot = ordinary.next();
      return slot;
    },
    record(outcome) {
      tests.record(outcome);
      if (!isTested(outcome)) ordinary.record(outcome);
    },
  };
}

function feedOf(test: SequentialTest, target: string, concurrency: number): () => Slot | undefined {
  const size = test.lanes.length;
  // Running past the next look keeps workers busy while it waits on a slow trial. If that look is the last, those
  // trials are wasted, so there are few of them. No pass is possible before the first round ends, so that is free.
  const ahead = Math.min(concurrency - 1, Math.max(8, Math.ceil(size / 6)));
  const offered = new Map<Lane, number>();
  let place = 0;

  function offer({ lane, trial }: { lane: Lane; trial: number }): Slot {
    offered.set(lane, trial);
    return { scenario: lane.recorded.scenario, target, trial };
  }

  return () => {
    const { needed } = test;
    if (needed === undefined) {
      const rerun = test.reruns.find(({ lane, trial }) => trial > (offered.get(lane) ?? 0));
      return rerun && offer(rerun);
    }
    while (place < Math.max(needed + ahead, concurrency > 1 ? size : 0)) {
      const due = test.at(place++);
      if (!due.lane.lost) return offer(due);
    }
    return undefined;
  };
}
